"""The phase of one attempt at a pick, as the arm's own state tells it."""

from __future__ import annotations

import enum
from collections import deque

import numpy as np

from policy_core.geometry.hand import Hand
from policy_core.pick.config import ExecuteConfig
from policy_core.reasons import Reason
from policy_core.runtime.observation import RobotState


class Phase(enum.Enum):
    REACHING = enum.auto()
    HOLDING = enum.auto()
    RELEASING = enum.auto()
    """The fingers have been told to open at the place, and are not yet open."""
    MISSED = enum.auto()
    RELEASED = enum.auto()

    @property
    def is_holding(self) -> bool:
        return self in (Phase.HOLDING, Phase.RELEASING)

    @property
    def is_retreating(self) -> bool:
        return self in (Phase.MISSED, Phase.RELEASED)


class PickStateMachine:
    """It is told each decision's state and action, ten times a second."""

    def __init__(self, hand: Hand, config: ExecuteConfig) -> None:
        self._config = config
        self.phase, self.is_shut, self.was_dropped = Phase.REACHING, False, False
        self._hand, self._is_descending, self._is_in_the_air = hand, False, False
        self._gaps: deque[float] = deque(maxlen=config.steady_frames)
        self._heights: deque[float] = deque(maxlen=config.blocked_frames)
        self._frames_since_command = self._unsure_frames = 0
        self._gap_before, self._grasp_height = hand.opening, 0.0

    def acted(self, action: np.ndarray) -> None:
        self._is_descending = action[2] < -0.02
        if action[6] and (action[6] > 0) != self.is_shut:
            self.is_shut, self._frames_since_command = not self.is_shut, 0
            self._gap_before = self._gaps[-1] if self._gaps else self._gap_before
            self._gaps.clear()

    def update(self, robot: RobotState, is_at_place: bool) -> None:
        config = self._config
        gap, height = robot.finger_gap, robot.grip_pose.position[2]
        if not self._is_descending:
            self._heights.clear()
        self._gaps.append(gap)
        self._heights.append(height)
        self._frames_since_command += 1
        if self.phase == Phase.REACHING:
            self.phase, self._grasp_height = self._after_reaching(gap), height
        elif self.phase == Phase.HOLDING:
            self._is_in_the_air |= height > self._grasp_height + config.off_support
            self.phase = self._after_holding(gap, is_at_place)
            self.was_dropped = self.phase == Phase.MISSED
        elif self.phase == Phase.RELEASING:
            has_widened = gap > self._gap_before + config.stroke
            if has_widened and (gap > self._hand.opening - config.nearly_open or self._is_steady):
                self.phase = Phase.RELEASED
            elif not (has_widened or is_at_place):
                self.phase = Phase.HOLDING

    @property
    def has_landed(self) -> bool:
        """It is told to go down and does not: it is at the filter's floor, or on something."""
        return self._has_stood(self._config.stalled_frames)

    @property
    def holds_firmly(self) -> bool:
        is_holding = self.phase == Phase.HOLDING and self.is_shut
        return is_holding and self._is_steady and not self._unsure_frames

    @property
    def failure(self) -> Reason | None:
        # The gap no longer fits an object, and does not show that the fingers are empty.
        if self.phase == Phase.HOLDING and self._unsure_frames >= self._config.slipped_frames:
            return Reason.SLIPPED
        is_late = self._frames_since_command > self._config.release_frames
        return Reason.NOT_RELEASED if self.phase == Phase.RELEASING and is_late else None

    def _after_reaching(self, gap: float) -> Phase:
        config = self._config
        if not self.is_shut:
            return Phase.MISSED if self._has_stood(config.blocked_frames) else Phase.REACHING
        if gap < config.empty_gap or self._frames_since_command > config.stroke_frames:
            return Phase.MISSED
        has_moved = (
            gap < self._gap_before - config.stroke or self._frames_since_command > config.hand_delay
        )
        is_held = has_moved and self._is_steady and gap < self._hand.widest_object + 0.001
        return Phase.HOLDING if is_held else Phase.REACHING

    def _after_holding(self, gap: float, is_at_place: bool) -> Phase:
        config = self._config
        if is_at_place and not self.is_shut:
            return Phase.RELEASING
        is_wide = gap > self._hand.opening - config.stroke / 2
        self._unsure_frames = (self._unsure_frames + 1) * (is_wide or gap < config.empty_gap)
        # A miss opens the fingers, so in the air it takes proof that they hold nothing.
        is_empty = (is_wide and not self.is_shut) or (
            len(self._gaps) == config.steady_frames and max(self._gaps) < config.touching_gap
        )
        has_missed = self._unsure_frames and (is_empty or not self._is_in_the_air)
        return Phase.MISSED if has_missed else Phase.HOLDING

    @property
    def _is_steady(self) -> bool:
        return len(self._gaps) == self._config.steady_frames and bool(
            np.ptp(self._gaps) < self._config.steady
        )

    def _has_stood(self, frames: int) -> bool:
        return (
            len(self._heights) >= frames
            and np.ptp(list(self._heights)[-frames:]) < self._config.steady
        )
