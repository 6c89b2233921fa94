"""Brings the camera's frames and the arm's state into line, by the table and the hand."""

from __future__ import annotations

import numpy as np

from policy_core.geometry.hand_fit import camera_at_hand, fit_hand
from policy_core.geometry.pose import Pose
from policy_core.geometry.virtual_camera import VirtualCamera
from policy_core.pick.config import PickConfig
from policy_core.pick.scene.calibration_offset import CalibrationOffset
from policy_core.pick.scene.robot_body import RobotBody, base_of
from policy_core.pick.scene.support import levelling
from policy_core.runtime.observation import CalibratedFrame

# Points in the middle of the hand and the wrist, in the grip's frame.
_INSIDE_HAND = np.array([(x, 0, z) for x in (-0.02, 0, 0.02) for z in (-0.06, -0.08, -0.12)])
_TABLE_PIXEL = 0.007  # Metres, of the picture in which the table is found.


class Registration:
    """It takes each frame. `focus` is a point near the objects, as the camera sees it.

    `calibration` is an earlier request's, for a hand that is loaded and so cannot be measured.
    """

    def __init__(
        self,
        first: CalibratedFrame,
        focus: np.ndarray,
        config: PickConfig,
        calibration: CalibrationOffset | None = None,
    ) -> None:
        self._config, self._hand, self.focus = config.scene, config.hand, focus
        self._base, self._frames_without_hand = base_of(first.robot, config.hand), 0
        self.calibration = calibration or CalibrationOffset(config.table_height, config.calibration)
        self.is_hand_free = calibration is None
        """Otherwise an object beside the hand could pass for a part of it."""
        self._grip, self._still_frames = first.robot.grip_pose, 0
        self._start_from(first)

    def add(self, frame: CalibratedFrame) -> None:
        if (
            frame.intrinsics != self._lens
            or np.abs(frame.camera_pose.matrix - self._told).max() > 1e-4
        ):
            self._start_from(frame)
        self.frame = frame = frame._replace(camera_pose=self.camera)
        robot = frame.robot
        travel, self._grip = robot.grip_pose.position - self._grip.position, robot.grip_pose
        self._check_hand(frame)
        if self.is_hand_free:
            self.calibration.see_table(*self._table_picture(frame))
            self._fit_hand(frame, travel)
        seen = Pose(self.calibration.offset)
        self.body = RobotBody(
            self._hand,
            seen @ robot.grip_pose,
            robot.finger_gap,
            self._base and seen @ self._base,
            robot.joints,
        )

    @property
    def is_miscalibrated(self) -> bool:
        """The hand or the table is not where it was, or the camera sees through the hand."""
        config, calibration = self._config, self.calibration
        return (
            self._frames_without_hand >= config.frames_without_hand
            or calibration.table_strays >= config.frames_without_table
            or bool(np.linalg.norm(calibration.offset) > config.largest_offset)
        )

    def _start_from(self, frame: CalibratedFrame) -> None:
        """For the first frame, and a camera that has moved."""
        self._lens, self._told, pose = frame.intrinsics, frame.camera_pose.matrix, frame.camera_pose
        camera, depth = self._table_picture(frame)
        if (level := self.calibration.find_table(camera, depth)) is not None:
            pose = levelling(camera.points(depth), np.append(self.focus[:2], level)) @ pose
        self.camera, self._distance = pose, camera.distance

    def _fit_hand(self, frame: CalibratedFrame, travel: np.ndarray) -> None:
        """A fit of a fast hand is poor, and more fits of a still one add nothing."""
        config, robot, metres = self._config, frame.robot, float(np.linalg.norm(travel))
        self._still_frames = (self._still_frames + 1) * (metres < config.still_hand)
        if metres < config.fast_hand and self._still_frames < config.fused_frames:
            camera = camera_at_hand(frame.camera_pose.position, robot.grip_pose, self._hand)
            depth = frame.through(camera)[1]
            if found := fit_hand(camera, depth, robot.grip_pose, robot.finger_gap, self._hand):
                self.calibration.see_fit(*found, travel)

    def _table_picture(self, frame: CalibratedFrame) -> tuple[VirtualCamera, np.ndarray]:
        point = np.append(self.focus[:2], self.calibration.level)
        camera = VirtualCamera(frame.camera_pose.position, point, pixel=_TABLE_PIXEL)
        return camera, frame.through(camera)[1]

    def _check_hand(self, frame: CalibratedFrame) -> None:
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
