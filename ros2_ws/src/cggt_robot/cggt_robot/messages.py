"""Builds ROS messages from numpy, and reads poses back."""

from __future__ import annotations

import array
import itertools

import numpy as np
from builtin_interfaces.msg import Duration, Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, PointStamped, PoseStamped, Quaternion, Vector3
from numpy.typing import ArrayLike
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from cggt_robot import names
from policy_core.camera import Intrinsics
from policy_core.geometry import Pose

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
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


def _point(position: np.ndarray) -> Point:
    return Point(x=float(position[0]), y=float(position[1]), z=float(position[2]))


def xyz(point: Point) -> np.ndarray:
    return np.array([point.x, point.y, point.z])


def point_stamped(position: ArrayLike, stamped: Header) -> PointStamped:
    return PointStamped(header=stamped, point=_point(np.asarray(position)))


def pose_stamped(pose: Pose, stamp_ns: int) -> PoseStamped:
    message = PoseStamped(header=header(stamp_ns))
    x, y, z, w = pose.xyzw.tolist()
    message.pose.position = _point(pose.position)
    message.pose.orientation = Quaternion(x=x, y=y, z=z, w=w)
    return message


def to_pose(message: PoseStamped) -> Pose:
    turn = message.pose.orientation
    return Pose.from_xyzw(xyz(message.pose.position), (turn.x, turn.y, turn.z, turn.w))


def concept_markers(
    concepts: dict[str, np.ndarray], colours: tuple[tuple[int, int, int], ...], stamp_ns: int
) -> MarkerArray:
    """A sphere for each concept, whose namespace is the concept's name."""
    markers = []
    for (name, position), (red, green, blue) in zip(concepts.items(), itertools.cycle(colours)):
        marker = Marker(
            header=header(stamp_ns),
            ns=name,
            type=Marker.SPHERE,
            scale=Vector3(x=0.02, y=0.02, z=0.02),
            lifetime=Duration(sec=1),
        )
        marker.pose.position = _point(position)
        marker.color = ColorRGBA(r=red / 255, g=green / 255, b=blue / 255, a=1.0)
        markers.append(marker)
    return MarkerArray(markers=markers)


def to_concepts(message: MarkerArray) -> dict[str, np.ndarray]:
    return {marker.ns: xyz(marker.pose.position) for marker in message.markers}


def box_marker(low: np.ndarray, high: np.ndarray) -> MarkerArray:
    corners = np.array(list(itertools.product(*zip(low, high, strict=True))))
    edges = [pair for pair in itertools.combinations(corners, 2) if (pair[0] != pair[1]).sum() == 1]
    marker = Marker(header=header(0), ns="workspace", type=Marker.LINE_LIST, scale=Vector3(x=0.003))
    marker.points = [_point(end) for edge in edges for end in edge]
    marker.color = ColorRGBA(r=0.2, g=0.8, b=0.4, a=0.8)
    return MarkerArray(markers=[marker])


def diagnostics(
    name: str, level: bytes, text: str, stamp_ns: int, **values: object
) -> DiagnosticArray:
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    status = DiagnosticStatus(
        level=level, name=name, message=text, hardware_id="cggt", values=pairs
    )
    return DiagnosticArray(header=header(stamp_ns, ""), status=[status])
