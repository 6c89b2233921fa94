"""What networks with a concept filter are told beside the images and the past actions."""

from __future__ import annotations

import numpy as np

from policy_core.runtime.observation import RobotState

UNKNOWN_GAP = -1.0
_DIVERGED_METRES, _DIVERGED_DECISIONS = 0.04, 2  # Sooner than the watchdog would stop the arm.


def finger_gap(robot: RobotState | None) -> float:
    return UNKNOWN_GAP if robot is None else max(robot.finger_gap, 0.0)


class FilterInputs:
    """For one episode."""

    def __init__(self, concepts: int) -> None:
        self._concepts, self._gap = np.zeros((concepts, 3), "f4"), UNKNOWN_GAP
        self._diverged = 0
        self.is_idle = False
        """Between episodes, when a person may move the objects."""

    def given(self, robot: RobotState | None) -> dict[str, np.ndarray]:
        gaps = np.array([finger_gap(robot), self._gap], "f4")
        return {"earlier_concepts": self._concepts, "finger_gaps": gaps}

    def remember(
        self, concepts: np.ndarray, measured: np.ndarray, robot: RobotState | None
    ) -> None:
        """Of a frame that chose an action.

        A filter loses a hand that moves otherwise than it was told, as on the way home, and an
        object that someone moves. It then takes every frame for an outlier, and has to start again.
        """
        errors = np.linalg.norm(concepts - measured, axis=1)
        is_far = bool((errors.max() if self.is_idle else errors[0]) > _DIVERGED_METRES)
        self._diverged = (self._diverged + 1) * is_far
        is_lost = self._diverged >= _DIVERGED_DECISIONS
        self._concepts = np.zeros_like(concepts) if is_lost else concepts
        self._gap = finger_gap(robot)
