"""Records a graph's topics to a bag, as the bytes that crossed the wire."""

from __future__ import annotations

import contextlib
import functools
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped, PoseStamped, WrenchStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, JointState, Joy
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from cggt_robot import names
from cggt_robot.messages import LATCHED
from cggt_robot.recording.fault_bags import LEAST_FREE_BYTES
from policy_core.errors import CggtError
from policy_core.io.bags import BagWriter, Recorded

# Depth is recorded before the filters, so that a replay filters it once.
_RECORDED = {
    names.COLOUR: Image,
    names.COLOUR_INFO: CameraInfo,
    names.RAW_DEPTH: Image,
    names.RAW_DEPTH_INFO: CameraInfo,
    names.ACTION: Joy,
    names.TELEOP: Joy,
    names.TARGET: PoseStamped,
    names.CLICKED_POINT: PointStamped,
    names.PLACE_POINT: PointStamped,
    names.SELECTION: String,
    names.POLICY_STATUS: DiagnosticArray,
    names.VIEW: Image,
    names.MASK: Image,
    names.CONCEPTS: MarkerArray,
    names.EE_POSE: PoseStamped,
    names.JOINT_STATES: JointState,
    names.WRENCH: WrenchStamped,
    names.DIAGNOSTICS: DiagnosticArray,
    names.CELL: String,
}


def check_room(folder: Path) -> None:
    if shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
        raise CggtError(f"less than {LEAST_FREE_BYTES >> 30} GB is free in {folder}")


class TopicListener:
    """Hands on each message of the recorded topics."""

    def __init__(self, node: Node, hear: Callable[[Recorded], None]) -> None:
        self._hear = hear
        self._cell: Recorded | None = None
        lossy = QoSProfile(depth=30, reliability=ReliabilityPolicy.BEST_EFFORT)
        for topic, kind in _RECORDED.items():
            name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
            receive = functools.partial(self._receive, topic, name)
            qos = LATCHED if topic == names.CELL else lossy
            node.create_subscription(kind, topic, receive, qos, raw=True)

    def open_bag(self, path: Path, time_ns: int) -> BagWriter:
        """It begins with the cell, which is sent only once."""
        bag = BagWriter(path)
        if self._cell is not None:
            bag.write(self._cell.topic, self._cell.kind, time_ns, self._cell.data)
        return bag

    def _receive(self, topic: str, kind: str, data: bytes) -> None:
        record = Recorded(topic, time.time_ns(), kind, data)
        if topic == names.CELL:
            self._cell = record
        self._hear(record)


class Recorder:
    def __init__(self, node: Node) -> None:
        self._bag: BagWriter | None = None
        self._lock = threading.Lock()
        self._listener = TopicListener(node, self._write)

    @contextlib.contextmanager
    def recording(self, path: Path) -> Iterator[None]:
        with self._lock:
            self._bag = bag = self._listener.open_bag(path, time.time_ns())
        try:
            yield
        finally:
            with self._lock:
                self._bag = None
            bag.close()

    def _write(self, record: Recorded) -> None:
        with self._lock:
            if self._bag is not None:
                self._bag.write(record.topic, record.kind, record.time_ns, record.data)
