"""How one attempt at a grasp stands, as the arm's own state tells it."""

from __future__ import annotations

import enum
from collections import deque

import numpy as np

from policy_core.observation import RobotState
from policy_core.pick.terms import WIDEST

_EMPTY_GAP = 0.005
_STEADY_LOOKS = 4
_STALLED_LOOKS = 7
_BLOCKED_LOOKS = 15


class Stage(enum.Enum):
    REACHING = enum.auto()
    HOLDING = enum.auto()
    MISSED = enum.auto()
    RELEASED = enum.auto()


class Attempt:
    """It is told each decision's state and action, ten times a second."""

    def __init__(self) -> None:
        self.stage, self.is_shut, self.was_dropped = Stage.REACHING, False, False
        self._gaps: deque[float] = deque(maxlen=_STEADY_LOOKS)
        self._heights: deque[float] = deque(maxlen=_BLOCKED_LOOKS)
        self._is_descending = False

    def acted(self, action: np.ndarray) -> None:
        self._is_descending = action[2] < -0.02
        self.is_shut = action[6] > 0 if action[6] else self.is_shut

    def feel(self, robot: RobotState, is_at_place: bool) -> None:
        if not self.is_shut:
            self._gaps.clear()
        if not self._is_descending:
            self._heights.clear()
        self._gaps.append(robot.finger_gap)
        self._heights.append(robot.grip_pose.position[2])
        is_empty = self.is_shut and robot.finger_gap < _EMPTY_GAP
        if self.stage == Stage.REACHING:
            # A real hand may take a second to start shutting, so a steady gap must be narrower.
            is_steady = len(self._gaps) == _STEADY_LOOKS and np.ptp(self._gaps) < 0.001
            if is_empty or (self._has_stood(_BLOCKED_LOOKS) and not self.is_shut):
                self.stage = Stage.MISSED
            elif is_steady and robot.finger_gap < WIDEST + 0.001:
                self.stage = Stage.HOLDING
        elif self.stage == Stage.HOLDING:
            if is_at_place and not self.is_shut:
                self.stage = Stage.RELEASED
            elif is_empty or robot.finger_gap > WIDEST + 0.002:
                self.stage, self.was_dropped = Stage.MISSED, True

    @property
    def has_landed(self) -> bool:
        """It is told to go down and does not: it is at the filter's floor, or on something."""
        return self._has_stood(_STALLED_LOOKS)

    def _has_stood(self, looks: int) -> bool:
        return len(self._heights) >= looks and np.ptp(list(self._heights)[-looks:]) < 0.001
