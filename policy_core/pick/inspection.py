"""What Pick checks in the depth beside its networks: before it sets off, on its way, and after."""

from __future__ import annotations

import numpy as np

from policy_core.gaze import Gaze
from policy_core.geometry import Pose
from policy_core.observation import Observation
from policy_core.pick.alignment import Alignment
from policy_core.pick.hand_fit import fit_hand, gaze_at_hand
from policy_core.pick.object_shape import ObjectShape
from policy_core.pick.placement import Placement
from policy_core.pick.reach import Reach
from policy_core.pick.survey import Survey

SAG = 0.025
"""Metres by which a held object may hang lower than it did."""
_HELD_RADIUS = 0.17  # Metres. A held object may be 30 cm long, and may have turned in the fingers.
_LEFT_BEHIND = 0.4  # The share of the object's points that still show where it stood.


class Inspection:
    """Holds the fused depth at the target and at the place, and the target's shape."""

    def __init__(
        self, target: np.ndarray, place: np.ndarray | None, alignment: Alignment, reach: Reach
    ) -> None:
        self._alignment, self._hand = alignment, reach.hand
        self.origin = Survey(target)
        self.placement = None if place is None else Placement(place, alignment, reach)
        self.shape: ObjectShape | None = None

    def find_hand(self, observation: Observation, travel: np.ndarray) -> None:
        lens, camera, robot = observation.intrinsics, observation.camera_pose, observation.robot
        assert lens is not None and camera is not None and robot is not None
        gaze = gaze_at_hand(camera.position, robot.grip_pose, self._hand)
        depth = gaze.resample(observation.rgb, observation.depth, lens, camera)[1]
        if found := fit_hand(gaze, depth, robot.grip_pose, robot.finger_gap, self._hand):
            self._alignment.see_fit(*found, travel)

    def add(self, survey: Survey, observation: Observation, hang: float | None = None) -> None:
        """With `hang`, the object is held, and reaches that far below the grip site."""
        assert observation.robot is not None
        grip = Pose(self._alignment.offset) @ observation.robot.grip_pose

        def is_arm(points: np.ndarray) -> np.ndarray:
            found = np.logical_or(*self._hand.arm_and_fingers(grip.inverse().apply(points)))
            if hang is not None:
                x, y, z = (points - grip.position).T
                found |= (np.hypot(x, y) < _HELD_RADIUS) & (z > -hang - SAG)
            return found

        survey.add(observation, is_arm)

    def measure_shape(self, gaze: Gaze, mask: np.ndarray, foot: np.ndarray) -> None:
        self.shape = ObjectShape.of(self.origin.fused(), gaze, mask, foot) or self.shape

    def is_left_behind(self, below: float) -> bool:
        """Whether the part of the object under this height still shows where it stood."""
        if self.shape is None or not len(self.origin):
            return False
        seen, through = self.shape.match(self.origin.fused(), self.shape.foot, 0, below)
        return bool(seen >= _LEFT_BEHIND and seen > 3 * through)
