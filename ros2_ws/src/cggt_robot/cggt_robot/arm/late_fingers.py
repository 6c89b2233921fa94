"""Keeps the hand at its grasp while fingers that respond late are closing."""

from __future__ import annotations

from cggt_robot.arm.driver import ArmState
from policy_core.geometry.pose import Pose

# Seconds. Training draws delays of up to 0.3 s, and a Franka Hand may take a second.
_TRAINED_DELAY, _LONGEST_WAIT = 0.5, 3.0
_STROKE = 0.002  # Metres by which the gap shrinks once the fingers have begun to move.


class LateFingers:
    """A policy that gets no response would lift its empty hand, or press on the object."""

    def __init__(self) -> None:
        self._at_command: ArmState | None = None
        self._is_late = False

    def told_to_close(self, state: ArmState) -> None:
        self._at_command, self._is_late = state, False

    def forget(self) -> None:
        self._at_command = None

    def pose_to_keep(self, state: ArmState, is_settled: bool) -> Pose | None:
        """The hand's pose at the command, from when the fingers are late until they are shut."""
        if (then := self._at_command) is None:
            return None
        seconds, have_moved = state.time - then.time, state.finger_gap < then.finger_gap - _STROKE
        if seconds > _LONGEST_WAIT or (have_moved and (is_settled or not self._is_late)):
            self.forget()
            return None
        self._is_late |= seconds > _TRAINED_DELAY
        return then.grip if self._is_late else None
