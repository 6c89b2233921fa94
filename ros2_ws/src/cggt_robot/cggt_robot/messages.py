"""Builds ROS messages from numpy, and reads poses back."""

from __future__ import annotations

import array

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, PointStamped, PoseStamped, Quaternion, Vector3, WrenchStamped
from numpy.typing import ArrayLike
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, Joy, PointCloud2, PointField
from std_msgs.msg import Header

from cggt_robot import names
from cggt_robot.status.records import CriticalStatus
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose

# A best-effort subscriber matches every publisher, and a short queue never serves an old frame.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
RECENT = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

_ENCODINGS = {("uint8", 3): "rgb8", ("uint8", 2): "mono8", ("uint16", 2): "16UC1"}


def header(stamp_ns: int, frame: str = names.BASE_FRAME) -> Header:
    return Header(stamp=Time(sec=stamp_ns // 10**9, nanosec=stamp_ns % 10**9), frame_id=frame)


def stamp_text(stamped: Header) -> str:
    return f"{stamped.stamp.sec}.{stamped.stamp.nanosec:09d}"


def image(pixels: np.ndarray, stamped: Header) -> Image:
    message = Image(
        header=stamped, height=pixels.shape[0], width=pixels.shape[1], step=pixels[0].nbytes
    )
    message.encoding = _ENCODINGS[pixels.dtype.name, pixels.ndim]
    message.data = array.array("B", pixels.tobytes())  # Bytes or a list are checked one by one.
    return message


def camera_info(lens: Intrinsics, stamped: Header) -> CameraInfo:
    return CameraInfo(
        header=stamped,
        width=lens.width,
        height=lens.height,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=lens.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=(lens.matrix @ np.eye(3, 4)).ravel(),
    )


def point(position: np.ndarray) -> Point:
    return Point(x=float(position[0]), y=float(position[1]), z=float(position[2]))


def xyz(vector: Point | Vector3) -> np.ndarray:
    return np.array([vector.x, vector.y, vector.z])


def point_stamped(position: ArrayLike, stamped: Header) -> PointStamped:
    return PointStamped(header=stamped, point=point(np.asarray(position)))


def pose_stamped(pose: Pose, stamp_ns: int) -> PoseStamped:
    message = PoseStamped(header=header(stamp_ns))
    x, y, z, w = pose.xyzw.tolist()
    message.pose.position = point(pose.position)
    message.pose.orientation = Quaternion(x=x, y=y, z=z, w=w)
    return message


def to_pose(message: PoseStamped) -> Pose:
    turn = message.pose.orientation
    return Pose.from_xyzw(xyz(message.pose.position), (turn.x, turn.y, turn.z, turn.w))


def wrench_stamped(force: np.ndarray, stamp_ns: int) -> WrenchStamped:
    message, (x, y, z) = WrenchStamped(header=header(stamp_ns)), map(float, force)
    message.wrench.force = Vector3(x=x, y=y, z=z)
    return message


def teleop(device: str, action: ArrayLike, is_held: bool, stamp_ns: int) -> Joy:
    """A person's action, and the dead-man button."""
    axes = np.asarray(action, float).tolist()
    return Joy(header=header(stamp_ns, device), axes=axes, buttons=[int(is_held)])


def point_cloud(cloud: np.ndarray, stamped: Header) -> PointCloud2:
    """From a row of `cloud.POINT`s."""
    fields = [
        PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
        for index, name in enumerate(("x", "y", "z", "rgb"))
    ]
    message = PointCloud2(header=stamped, height=1, width=len(cloud), fields=fields, is_dense=True)
    message.point_step, message.row_step = cloud.itemsize, cloud.nbytes
    message.data = array.array("B", cloud.tobytes())
    return message


def diagnostics(
    name: str, level: bytes, text: str, stamp_ns: int, **values: object
) -> DiagnosticArray:
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    status = DiagnosticStatus(
        level=level, name=name, message=text, hardware_id="cggt", values=pairs
    )
    return DiagnosticArray(header=header(stamp_ns, ""), status=[status])


def status(record: CriticalStatus, stamp_ns: int, name: str = "") -> DiagnosticArray:
    return diagnostics(
        name or record.name, record.level, record.message, stamp_ns, **record.values()
    )
