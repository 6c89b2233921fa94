"""The slow way from one pose to another: straight up, then across."""

from __future__ import annotations

import numpy as np

from policy_core.geometry.pose import Pose, shortened
from policy_core.safety import Limits

SPEED = 0.08
TURN_SPEED = 0.4
_MOST_LEAD = 0.025
_LEAST_SECONDS = 30.0


class SlowPath:
    def __init__(self, start: Pose, goal: Pose, limits: Limits) -> None:
        self.target, self._goal = start, goal
        self._speed = min(SPEED, limits.max_speed)
        self._turn_speed = min(TURN_SPEED, limits.max_turn_speed)
        metres, degrees = start.distance_to(goal)
        seconds = metres / self._speed + np.radians(degrees) / self._turn_speed
        self.allowed_seconds = max(_LEAST_SECONDS, round(4 * seconds))

    @property
    def has_arrived(self) -> bool:
        metres, degrees = self.target.distance_to(self._goal)
        return metres < 1e-6 and degrees < 1e-3

    def advance(self, seconds: float, measured: Pose) -> Pose:
        """The target waits for an arm that is held back, so that the error cannot grow."""
        if np.linalg.norm(self.target.position - measured.position) < _MOST_LEAD:
            move, turn = self._goal.position - self.target.position, self.target.turn_to(self._goal)
            if move[2] > 1e-6:
                move, turn = move * (0, 0, 1), np.zeros(3)
            step = Pose.from_rotvec(
                shortened(move, self._speed * seconds), shortened(turn, self._turn_speed * seconds)
            )
            self.target = Pose(
                self.target.position + step.position, step.rotation @ self.target.rotation
            )
        return self.target
