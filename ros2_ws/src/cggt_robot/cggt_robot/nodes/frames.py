"""Carries a stamped point into the base frame."""

from __future__ import annotations

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.node import Node
from rclpy.time import Time

from cggt_robot import messages, names
from policy_core.errors import InputError
from policy_core.geometry.pose import Pose

try:
    import tf2_ros
except ImportError:  # ROS's community wheels lack it.
    tf2_ros = None


class Frames:
    def __init__(self, node: Node) -> None:
        if tf2_ros is not None:
            self._buffer = tf2_ros.Buffer()
            self._listener = tf2_ros.TransformListener(self._buffer, node)

    def in_base(self, point: PointStamped, camera: Pose) -> np.ndarray:
        """The base frame and the camera's need no TF. A stamp of 0 means the latest transform."""
        frame, xyz = point.header.frame_id, messages.xyz(point.point)
        if frame in (known := {names.BASE_FRAME: Pose(), names.OPTICAL_FRAME: camera}):
            return known[frame].apply(xyz)
        if tf2_ros is None:
            raise InputError(f"the frame '{frame}' is not {' or '.join(known)}, and needs tf2_ros")
        try:
            stamp = Time.from_msg(point.header.stamp)
            found = self._buffer.lookup_transform(names.BASE_FRAME, frame, stamp).transform
        except tf2_ros.TransformException as error:
            raise InputError(f"TF does not know the frame '{frame}': {error}") from None
        turn = found.rotation
        pose = Pose.from_xyzw(messages.xyz(found.translation), (turn.x, turn.y, turn.z, turn.w))
        return pose.apply(xyz)
