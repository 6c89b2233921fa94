"""A policy that knows its own task, and the view of it from where the training camera stood."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from policy_core.errors import InputError
from policy_core.goal import Goal
from policy_core.io.cell import Cell
from policy_core.io.validation import validate
from policy_core.runtime.cell_fit import check_fixed_camera, check_mounting
from policy_core.runtime.checks.episode import CallChecks
from policy_core.runtime.filter_inputs import FilterInputs
from policy_core.runtime.observation import Observation
from policy_core.runtime.output import PolicyOutput
from policy_core.runtime.plausibility import KeypointPlausibility
from policy_core.runtime.policy import Policy
from policy_core.runtime.preprocessing import Frame, painted, remapped
from policy_core.runtime.progress import ProgressConfig, ProgressMonitor
from policy_core.safety import ARM_ACTIONS
from policy_core.spec import CONTROL_HZ, PolicySpec

Paint = Callable[[np.ndarray], np.ndarray]


class TaskPolicy(Policy):
    """Its networks read the training camera's picture, and their concepts are in the coordinates
    of the scene that they were trained in. Another view overrides `view`."""

    progress_config = ProgressConfig()

    @staticmethod
    def check_cell(spec: PolicySpec, cell: Cell) -> None:
        check_fixed_camera(spec, cell)
        check_mounting(spec, cell)

    def view(self, observation: Observation) -> tuple[Frame, Paint]:
        """The training camera's picture, and the way back into the frame's own pixels."""
        camera, trained = self.spec.camera, self.spec.tolerance
        if observation.camera_pose is not None:
            metres, degrees = observation.camera_pose.distance_to(self._world @ camera.optical_pose)
            if not trained.allows_camera(metres, degrees):
                raise InputError(
                    f"camera_pose is {metres * 1000:.0f} mm and {degrees:.1f} degrees from the "
                    f"checkpoint's camera, which was trained for {trained.camera_metres * 1000:.0f}"
                    f" mm and {trained.camera_degrees:.1f} degrees"
                )
        lens = camera.intrinsics(self.spec.image_size)
        paint = partial(painted, training=lens, live=observation.intrinsics or lens)
        return remapped(observation, lens), paint

    @cached_property
    def _plausibility(self) -> KeypointPlausibility | None:
        thresholds = self.training.get("reaches")  # Checkpoints store them under this key.
        return KeypointPlausibility(self.spec, thresholds, self.goal) if thresholds else None

    def end(self) -> None:
        self._progress: ProgressMonitor | None = None
        self._filter_inputs.is_idle = True

    @cached_property
    def goal(self) -> Goal | None:
        """The checkpoint's, if it has one and predicts the concepts that the goal names."""
        if (stored := self.training.get("goal")) is None:
            return None
        goal = validate(Goal, stored, "the checkpoint has a damaged goal")
        return goal if goal.concepts <= set(self.spec.concepts) else None

    @property
    def reads_robot(self) -> bool:
        """The finger gap shows a slip, and informs a concept filter's actor."""
        return super().reads_robot or self.goal is not None or self.spec.architecture.has_filter

    def _begin(self, target: np.ndarray | None, place: np.ndarray | None) -> CallChecks:
        if self._plausibility is not None:
            self._plausibility.reset()
        self._filter_inputs: FilterInputs = FilterInputs(len(self.spec.concepts))
        period = self.spec.architecture.action_repeat / CONTROL_HZ
        self._progress = (
            ProgressMonitor(self.goal, period, self.progress_config) if self.goal else None
        )
        camera = self._caller.in_base.inverse() @ self._world @ self.spec.camera.optical_pose
        return CallChecks(self.spec, self._hand, self._caller, camera)

    def _respond(self, observation: Observation) -> PolicyOutput:
        frame, paint = self.view(observation)
        has_filter, robot = self.spec.architecture.has_filter, observation.robot
        answer = self._infer(frame, **self._filter_inputs.given(robot) if has_filter else {})
        mask, positions = answer["mask"], answer["concepts"]
        if has_filter and self.decides_next:
            self._filter_inputs.remember(positions, answer["measured"], robot)
        concepts = dict(zip(self.spec.concepts, self._world.apply(positions), strict=True))
        output = PolicyOutput(answer["action"], mask, concepts, frame, paint=paint)
        output = replace(output, measured=answer.get("measured"))
        output = self._with_progress(output, positions, robot.finger_gap if robot else None)
        if self._plausibility is None or output.is_done:
            return output
        doubt = self._plausibility.doubt(positions, mask, frame.depth_mm, self.decides_next)
        return output.doubted(doubt)

    def _with_progress(
        self, output: PolicyOutput, positions: np.ndarray, finger_gap: float | None = None
    ) -> PolicyOutput:
        if (progress := self._progress) is None:
            return output
        if self.decides_next:
            is_closing = bool(output.action[ARM_ACTIONS - 1] > 0)
            progress.see(
                dict(zip(self.spec.concepts, positions, strict=True)), is_closing, finger_gap
            )
        return replace(output, is_done=progress.is_done).doubted(progress.doubt)
