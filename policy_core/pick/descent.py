"""Slows the hand's descent where a contact would be a blow."""

from __future__ import annotations

from policy_core.safety import METRES_PER_ACTION

_BRAKING_FRAMES = 2.5  # For which the arm may go on after it is told to stop.
_CREEP_HEIGHT = 0.013  # Metres above a surface. Its height may be misjudged by 1 cm.
_CREEP = 0.045  # An action that gives about 1.5 cm/s.
_CREEP_RISE = 0.015  # Added for each frame in which a joint's friction holds the hand.
_MOVING = 0.0007  # Metres a frame.


class Descent:
    def __init__(self) -> None:
        self._creep = _CREEP

    def fastest(self, above_goal: float, above_surface: float, travel: float) -> float:
        """The largest downward action. `travel` is the hand's rise since the last frame."""
        coast = _BRAKING_FRAMES * min(travel, 0)
        braked = max(above_goal + coast, 0) / METRES_PER_ACTION
        if above_surface + coast > _CREEP_HEIGHT:
            self._creep = _CREEP
            return braked
        self._creep = _CREEP if travel < -_MOVING else self._creep + _CREEP_RISE
        return min(braked, self._creep)
