"""How one attempt at a grasp stands, as the arm's own state tells it."""

from __future__ import annotations

import enum
from collections import deque

import numpy as np

from policy_core.hand_shape import FRANKA_HAND, Hand
from policy_core.observation import RobotState

_EMPTY_GAP = 0.005
_TOUCHING_GAP = 0.002  # Metres. A wider gap may still pinch the wall of a cup.
_STROKE = 0.002  # Metres by which the gap changes once the fingers have begun to move.
_OFF_SUPPORT = 0.005  # Metres that the hand rises before the object counts as in the air.
_NEARLY_OPEN = 0.003
_STEADY_LOOKS = 4
_STALLED_LOOKS = 7
_BLOCKED_LOOKS = 15
_HAND_DELAY = 15  # Frames. A real hand may take a second to respond.
_SLIPPED_FRAMES = 8
_STROKE_FRAMES = 50  # A delay and a whole stroke, twice over.
_RELEASE_FRAMES = 100  # The arm may first feel its way down to the support.


class Stage(enum.Enum):
    REACHING = enum.auto()
    HOLDING = enum.auto()
    RELEASING = enum.auto()
    """The fingers have been told to open at the place, and are not yet open."""
    MISSED = enum.auto()
    RELEASED = enum.auto()


class Attempt:
    """It is told each decision's state and action, ten times a second."""

    def __init__(self, hand: Hand = FRANKA_HAND) -> None:
        self.stage, self.is_shut, self.was_dropped = Stage.REACHING, False, False
        self._hand, self._is_descending, self._is_in_the_air = hand, False, False
        self._gaps: deque[float] = deque(maxlen=_STEADY_LOOKS)
        self._heights: deque[float] = deque(maxlen=_BLOCKED_LOOKS)
        self._frames_since_command = self._unsure_frames = 0
        self._gap_before, self._grasp_height = hand.opening, 0.0

    def acted(self, action: np.ndarray) -> None:
        self._is_descending = action[2] < -0.02
        if action[6] and (action[6] > 0) != self.is_shut:
            self.is_shut, self._frames_since_command = not self.is_shut, 0
            self._gap_before = self._gaps[-1] if self._gaps else self._gap_before
            self._gaps.clear()

    def feel(self, robot: RobotState, is_at_place: bool) -> None:
        gap, height = robot.finger_gap, robot.grip_pose.position[2]
        if not self._is_descending:
            self._heights.clear()
        self._gaps.append(gap)
        self._heights.append(height)
        self._frames_since_command += 1
        if self.stage == Stage.REACHING:
            self.stage, self._grasp_height = self._after_reaching(gap), height
        elif self.stage == Stage.HOLDING:
            self._is_in_the_air |= height > self._grasp_height + _OFF_SUPPORT
            self.stage = self._after_holding(gap, is_at_place)
            self.was_dropped = self.stage == Stage.MISSED
        elif self.stage == Stage.RELEASING:
            has_widened = gap > self._gap_before + _STROKE
            if has_widened and (gap > self._hand.opening - _NEARLY_OPEN or self._is_steady):
                self.stage = Stage.RELEASED
            elif not (has_widened or is_at_place):
                self.stage = Stage.HOLDING

    @property
    def has_landed(self) -> bool:
        """It is told to go down and does not: it is at the filter's floor, or on something."""
        return self._has_stood(_STALLED_LOOKS)

    @property
    def holds_firmly(self) -> bool:
        is_holding = self.stage == Stage.HOLDING and self.is_shut
        return is_holding and self._is_steady and not self._unsure_frames

    @property
    def has_slipped(self) -> bool:
        """The gap no longer fits an object, and does not show that the fingers are empty."""
        return self.stage == Stage.HOLDING and self._unsure_frames >= _SLIPPED_FRAMES

    @property
    def is_stuck_shut(self) -> bool:
        return self.stage == Stage.RELEASING and self._frames_since_command > _RELEASE_FRAMES

    def _after_reaching(self, gap: float) -> Stage:
        if not self.is_shut:
            return Stage.MISSED if self._has_stood(_BLOCKED_LOOKS) else Stage.REACHING
        if gap < _EMPTY_GAP or self._frames_since_command > _STROKE_FRAMES:
            return Stage.MISSED
        has_moved = gap < self._gap_before - _STROKE or self._frames_since_command > _HAND_DELAY
        is_held = has_moved and self._is_steady and gap < self._hand.widest_object + 0.001
        return Stage.HOLDING if is_held else Stage.REACHING

    def _after_holding(self, gap: float, is_at_place: bool) -> Stage:
        if is_at_place and not self.is_shut:
            return Stage.RELEASING
        is_wide = gap > self._hand.opening - _STROKE / 2
        self._unsure_frames = (self._unsure_frames + 1) * (is_wide or gap < _EMPTY_GAP)
        # A miss opens the fingers, so in the air it takes proof that they hold nothing.
        is_empty = (is_wide and not self.is_shut) or (
            len(self._gaps) == _STEADY_LOOKS and max(self._gaps) < _TOUCHING_GAP
        )
        has_missed = self._unsure_frames and (is_empty or not self._is_in_the_air)
        return Stage.MISSED if has_missed else Stage.HOLDING

    @property
    def _is_steady(self) -> bool:
        return len(self._gaps) == _STEADY_LOOKS and bool(np.ptp(self._gaps) < 0.001)

    def _has_stood(self, looks: int) -> bool:
        return len(self._heights) >= looks and np.ptp(list(self._heights)[-looks:]) < 0.001
