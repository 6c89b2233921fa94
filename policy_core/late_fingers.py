"""Keeps the hand at its grasp while fingers that respond late are closing."""

from __future__ import annotations

from policy_core.geometry.pose import Pose

# Seconds. Training draws delays of up to 0.3 s, and a Franka Hand may take a second.
_TRAINED_DELAY, _LONGEST_WAIT = 0.5, 3.0
_STEADY_SECONDS = 0.25  # The Hand reports its gap ten times a second.
# Metres.
_STROKE = 0.002  # By which the gap shrinks once the fingers have begun to move.
_GAP_NOISE = 0.0005


class LateFingers:
    """From one command to close. A policy that gets no response would lift its empty hand, or
    press on the object."""

    def __init__(self, time: float, grip: Pose, gap: float) -> None:
        self._began, self._grip, self._open_gap = time, grip, gap
        self._steady_since, self._steady_gap = time, gap
        self._is_late = self._is_over = False

    def pose_to_keep(self, time: float, gap: float) -> Pose | None:
        """The grip's pose at the command, from when the fingers are late until they are shut."""
        if abs(gap - self._steady_gap) > _GAP_NOISE:
            self._steady_since, self._steady_gap = time, gap
        is_steady, seconds = time - self._steady_since > _STEADY_SECONDS, time - self._began
        have_answered = gap < self._open_gap - _STROKE and (is_steady or not self._is_late)
        self._is_over |= have_answered or seconds > _LONGEST_WAIT
        self._is_late |= seconds > _TRAINED_DELAY
        return self._grip if self._is_late and not self._is_over else None
