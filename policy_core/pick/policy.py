"""Pick as a `Policy`: it takes the operator's points, and runs one pipeline for each request."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from policy_core.errors import InputError
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.pick.attempt import Load
from policy_core.pick.config import PickConfig
from policy_core.pick.doubts import doubt_for
from policy_core.pick.execute.fingers import Narrowing
from policy_core.pick.grasp.search import LearnedGrasps
from policy_core.pick.output import Presenter
from policy_core.pick.pipeline import PickPipeline
from policy_core.pick.planning import Stages, Submit, at_once, in_background
from policy_core.pick.request import Place, Request, Target
from policy_core.pick.segment.learned import LearnedSegmenter
from policy_core.pick.terms import ActorInput, Phase
from policy_core.pick.top_down.stages import TopDownStages
from policy_core.runtime.cell_fit import check_free_camera
from policy_core.runtime.checks.episode import CallChecks, GraspingChecks
from policy_core.runtime.observation import Observation
from policy_core.runtime.output import PolicyOutput
from policy_core.runtime.policy import Policy
from policy_core.spec import PolicySpec

_POINT_HEIGHTS = (-0.1, 0.5)  # Metres above the table. Any other point is in a wrong frame.


class PickPolicy(Policy):
    """Picks the object at `target`, and lifts it or sets it down at `place`."""

    needs = ("target", "intrinsics", "camera_pose", "robot")
    needs_filled_depth = False  # It knows a clear object by its holes.
    measures_table = True
    episode_seconds = 60.0  # For a second look, a second try and a place.
    answers_held_steps = False
    config = PickConfig()
    pipeline: PickPipeline | None = None
    """From a request's first frame."""
    load: Load | None = None
    """The last object that it lifted, which the target `HELD` means."""
    _checks: GraspingChecks
    _proven_camera: bytes | None = None
    _narrowing = Narrowing.BY_STROKES
    _submit: Submit = staticmethod(at_once)

    @staticmethod
    def check_cell(spec: PolicySpec, cell: Cell) -> None:
        """It goes by the table and the target, wherever the base and the workspace are."""
        check_free_camera(cell)

    @staticmethod
    def home(spec: PolicySpec, cell: Cell) -> Pose:
        """It can start from anywhere, so a low workspace only lowers its home."""
        home, top = (
            Policy.home(spec, cell),
            cell.workspace.high[2] - PickPolicy.config.plan.under_ceiling,
        )
        return Pose(np.minimum(home.position, (np.inf, np.inf, top)), home.rotation)

    def use_cell(self, cell: Cell) -> None:
        # Behind the safety filter an action only opens or shuts the fingers.
        self.config, self._narrowing = self.config.in_cell(cell), Narrowing.BY_WIDTH
        super().use_cell(cell)

    def plan_in_background(self) -> None:
        self._submit = in_background()

    def turn_from(self, home: Pose) -> None:
        """For an arm that limits the hand's turn from this pose, wherever an episode starts."""
        self.config = replace(self.config, home=home)

    def reset(self, target: Target | None = None, place: Place | None = None) -> None:
        """`target` is a point on the object, words for it, or "anything". `place` is a point or a
        `Region`."""
        self._request = Request()  # One that is refused leaves none behind.
        super().reset()
        request = Request.of(target, place)
        super().reset(request.target_point, request.place_point)
        self._request = request.carried_by(self._caller.in_base)

    def _stages(self) -> Stages:
        def act(told: ActorInput) -> np.ndarray:
            return self._call("actor", inputs=told.packed()[None])["action"][0]

        segment = LearnedSegmenter(self._call, self.config.segment)
        return Stages(segment, LearnedGrasps(self._call, self.config.grasp), act)

    def _begin(self, target: np.ndarray | None, place: np.ndarray | None) -> CallChecks:
        if self.pipeline is not None:
            self.pipeline.close()
        self.pipeline, frame = None, self._caller
        for name, point in {"target": target, "place": place}.items():
            above = None if point is None else point[2] - self.config.table_height
            if above is not None and not _POINT_HEIGHTS[0] < above < _POINT_HEIGHTS[1]:
                raise InputError(
                    f"{name} has z = {above + frame.table_z:.3g}, and the table's top is at z = "
                    f"{frame.table_z:.3g}. Give metres in {frame.name}, not in {frame.other}"
                )
        told = None if target is None else frame.in_base.inverse().apply(target)
        return GraspingChecks(self.spec, self._hand, frame, told, self._proven_camera)

    def _respond(self, observation: Observation) -> PolicyOutput:
        if self._request.target is None:
            raise InputError("this checkpoint needs a target: call reset(target=(x, y, z)) first")
        frame, config = observation.calibrated(), self.config
        if self.pipeline is None:
            if config.workspace is None and self.spec.mounting is not None:
                config = replace(config, max_turn=self.spec.mounting.max_turn)
            stages = replace(self._stages(), submit=self._submit)
            request, size = self._request, self.spec.image_size
            self.pipeline = PickPipeline(request, self.load, frame, stages, self._narrowing, config)
            self._presenter = Presenter(self.pipeline, request.place_point, size)
        reason = self.pipeline.step(frame)
        attempt = self.pipeline.attempt
        if attempt is not None and attempt.phase is not Phase.REACHING:
            self.load = attempt.load
            self._proven_camera = self._checks.camera_key if self.load else self._proven_camera
        self._narrowing = self.pipeline.executor.fingers.narrowing
        output = self._presenter.output(self.pipeline.executor.action())
        return output.doubted(doubt_for(reason, config) if reason else None)

    def _acted(self, free_action: np.ndarray) -> None:
        if self.pipeline is not None:
            self.pipeline.executor.acted(free_action)


class TopDownPickPolicy(PickPolicy):
    """For the first release's checkpoints."""

    def _stages(self) -> Stages:
        parts = TopDownStages(self._run_alone, self.config)
        return Stages(parts.segment, parts.find_grasps, parts.act)
