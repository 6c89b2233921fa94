"""What networks with a concept filter are told beside the images and the past actions."""

from __future__ import annotations

import numpy as np

from policy_core.runtime.observation import RobotState

UNKNOWN_GAP = -1.0


def finger_gap(robot: RobotState | None) -> float:
    return UNKNOWN_GAP if robot is None else max(robot.finger_gap, 0.0)


class FilterInputs:
    """For one episode."""

    def __init__(self, concepts: int) -> None:
        self._concepts, self._gap = np.zeros((concepts, 3), "f4"), UNKNOWN_GAP

    def given(self, robot: RobotState | None) -> dict[str, np.ndarray]:
        gaps = np.array([finger_gap(robot), self._gap], "f4")
        return {"earlier_concepts": self._concepts, "finger_gaps": gaps}

    def remember(self, concepts: np.ndarray, robot: RobotState | None) -> None:
        """Of a frame that chose an action."""
        self._concepts, self._gap = concepts, finger_gap(robot)
