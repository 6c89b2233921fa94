"""Pick as a `Policy`: it takes the operator's points, and runs one pipeline for each request."""

from __future__ import annotations

import numpy as np

from policy_core.errors import InputError
from policy_core.io.cell import Cell
from policy_core.pick.config import PickConfig
from policy_core.pick.pipeline import PickPipeline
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
    answers_held_steps = False
    config = PickConfig()
    pipeline: PickPipeline | None
    """From a request's first frame."""

    @staticmethod
    def check_cell(spec: PolicySpec, cell: Cell) -> None:
        """It goes by the table and the target, wherever the base and the workspace are."""
        check_free_camera(cell)

    def use_cell(self, cell: Cell) -> None:
        self.config = self.config.in_cell(cell)
        super().use_cell(cell)

    def _begin(self, target: np.ndarray | None, place: np.ndarray | None) -> CallChecks:
        self.pipeline, self._target, self._place, frame = None, None, None, self._caller
        for name, point in {"target": target, "place": place}.items():
            above = None if point is None else point[2] - self.config.table_height
            if above is not None and not _POINT_HEIGHTS[0] < above < _POINT_HEIGHTS[1]:
                raise InputError(
                    f"{name} has z = {above + frame.table_z:.3g}, and the table's top is at z = "
                    f"{frame.table_z:.3g}. Give metres in {frame.name}, not in {frame.other}"
                )
        self._target, self._place = target, place
        told = None if target is None else frame.in_base.inverse().apply(target)
        return GraspingChecks(self.spec, self._hand, frame, told)

    def _respond(self, observation: Observation) -> PolicyOutput:
        if self._target is None:
            raise InputError("this checkpoint needs a target: call reset(target=(x, y, z)) first")
        frame = observation.calibrated()
        if self.pipeline is None:
            self.pipeline = PickPipeline(self._target, self._place, frame.robot, self.config)
        return self.pipeline.step(frame, self._infer)

    def _acted(self, free_action: np.ndarray) -> None:
        if self.pipeline is not None:
            self.pipeline.acted(free_action)
