"""Takes the hand out of the camera's way."""

from __future__ import annotations

import math

import numpy as np

from policy_core.gaze import Gaze

_STEP = 0.3
_TRAVEL_ABOVE_GOAL = 0.07
_FRAMES = 20


class Sidestep:
    """Across the line of sight to a point, to the side on which the hand already is."""

    def __init__(self, eye: np.ndarray, point: np.ndarray, hand: np.ndarray) -> None:
        across = Gaze(eye, point).frame.rotation[:, 0]
        side = math.copysign(_STEP, (hand - point) @ across)
        self.goal = hand + side * across - (0, 0, _TRAVEL_ABOVE_GOAL)
        self._frames, self._is_moving = 0, False

    def acted(self, action: np.ndarray) -> None:
        self._is_moving = bool(action[:3].any())

    @property
    def has_moved(self) -> bool:
        return self._frames > 0

    def is_over(self) -> bool:
        """Call it once for each frame. Those in which the arm is kept still do not count."""
        self._frames += self._is_moving
        return self._frames >= _FRAMES
