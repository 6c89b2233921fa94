"""What Pick knows of the scene from the depth alone, without its networks."""

from __future__ import annotations

import numpy as np

from policy_core.geometry.hand_fit import camera_at_hand, fit_hand
from policy_core.geometry.pose import Pose
from policy_core.geometry.virtual_camera import VirtualCamera
from policy_core.pick.config import PickConfig
from policy_core.pick.scene.calibration_offset import CalibrationOffset
from policy_core.pick.scene.depth_fusion import DepthFusion
from policy_core.pick.scene.object_shape import ObjectShape
from policy_core.runtime.observation import CalibratedFrame

# Points in the middle of the hand and the wrist, in the grip's frame.
_INSIDE_HAND = np.array([(x, 0, z) for x in (-0.02, 0, 0.02) for z in (-0.06, -0.08, -0.12)])


class Scene:
    """Holds the calibration offset, the fused depth at the target, and the target's shape."""

    def __init__(self, target: np.ndarray, config: PickConfig) -> None:
        self._config, self._hand = config.scene, config.hand
        self.calibration = CalibrationOffset(config.table_height, config.calibration)
        self.origin = DepthFusion(target, config.scene)
        self.shape: ObjectShape | None = None
        self._frames_without_hand = 0

    @property
    def is_hand_missing(self) -> bool:
        """The camera sees straight through where the arm says that its hand is."""
        return self._frames_without_hand >= self._config.frames_without_hand

    @property
    def is_miscalibrated(self) -> bool:
        is_far = np.linalg.norm(self.calibration.offset) > self._config.largest_offset
        return bool(is_far) or self.calibration.table_strays >= self._config.frames_without_table

    def check_hand(self, frame: CalibratedFrame) -> None:
        grip = self._hand.stock_grip(frame.robot.grip_pose)
        points = (frame.camera_pose.inverse() @ grip).apply(_INSIDE_HAND)
        pixels, is_inside = frame.intrinsics.pixels_of(points)
        is_missing = False
        if is_inside.all() and points[:, 2].min() >= self._config.nearest_hand:
            read = frame.depth[tuple(pixels.T[::-1])]
            beyond = (read - points[:, 2])[read > 0]
            is_through = bool((beyond > self._config.hand_seen_through).all())
            is_missing = len(beyond) > len(points) / 2 and is_through
        self._frames_without_hand = (self._frames_without_hand + 1) * is_missing

    def fit_hand(self, frame: CalibratedFrame, travel: np.ndarray) -> None:
        robot = frame.robot
        camera = camera_at_hand(frame.camera_pose.position, robot.grip_pose, self._hand)
        depth = frame.through(camera)[1]
        if found := fit_hand(camera, depth, robot.grip_pose, robot.finger_gap, self._hand):
            self.calibration.see_fit(*found, travel)

    def see_table(self, frame: CalibratedFrame, camera: VirtualCamera, depth: np.ndarray) -> None:
        """Behind a tall object's top, `camera` may show another desk and little of this one."""
        low = VirtualCamera(camera.eye, np.append(camera.point[:2], self.calibration.level))
        self.calibration.see_table([(low, frame.through(low)[1]), (camera, depth)])

    def fuse(self, fusion: DepthFusion, frame: CalibratedFrame, hang: float | None = None) -> None:
        """With `hang`, the object is held, and reaches that far below the grip site."""
        grip, config = Pose(self.calibration.offset) @ frame.robot.grip_pose, self._config

        def is_arm(points: np.ndarray) -> np.ndarray:
            found = np.logical_or(*self._hand.arm_and_fingers(grip.inverse().apply(points)))
            if hang is not None:
                x, y, z = (points - grip.position).T
                found |= (np.hypot(x, y) < config.held_radius) & (z > -hang - config.sag)
            return found

        fusion.add(frame, is_arm)

    def measure_shape(self, camera: VirtualCamera, mask: np.ndarray, foot: np.ndarray) -> None:
        found = ObjectShape.of(self.origin.fused(), camera, mask, foot, self._config)
        self.shape = found or self.shape
