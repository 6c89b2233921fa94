"""Takes the hand out of the camera's way."""

from __future__ import annotations

import math

import numpy as np

from policy_core.geometry.virtual_camera import VirtualCamera
from policy_core.pick.config import PlanConfig
from policy_core.runtime.observation import CalibratedFrame


class Sidestep:
    """Across the line of sight to a point, to the side on which the hand already is."""

    def __init__(self, frame: CalibratedFrame, point: np.ndarray, config: PlanConfig) -> None:
        hand = frame.robot.grip_pose.position
        across = VirtualCamera(frame.camera_pose.position, point).frame.rotation[:, 0]
        side = math.copysign(config.sidestep, (hand - point) @ across)
        self.goal = hand + side * across - (0, 0, config.travel_above_goal)
        self._frames, self._most_frames, self._is_moving = 0, config.sidestep_frames, False

    def bounded(self, action: np.ndarray) -> np.ndarray:
        """The actor's action, with the fingers open and the hand no lower."""
        action = action.copy()
        action[2], action[6] = max(action[2], 0), -1
        return action

    def acted(self, action: np.ndarray) -> None:
        self._is_moving = bool(action[:3].any())

    @property
    def has_moved(self) -> bool:
        return self._frames > 0

    def is_over(self) -> bool:
        """Call it once for each frame. Those in which the arm is kept still do not count."""
        self._frames += self._is_moving
        return self._frames >= self._most_frames
