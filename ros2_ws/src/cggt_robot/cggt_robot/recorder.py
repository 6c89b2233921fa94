"""Records a trial's topics to a bag, as the bytes that crossed the wire."""

from __future__ import annotations

import contextlib
import functools
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, JointState, Joy
from visualization_msgs.msg import MarkerArray

from cggt_robot import names
from cggt_robot.client import GraphClient
from policy_core.bags import BagWriter

# Depth is recorded before the filters, so that a replay filters it once.
_RECORDED = {
    names.COLOUR: Image,
    names.COLOUR_INFO: CameraInfo,
    names.RAW_DEPTH: Image,
    names.RAW_DEPTH_INFO: CameraInfo,
    names.ACTION: Joy,
    names.VERDICT: DiagnosticArray,
    names.VIEW: Image,
    names.MASK: Image,
    names.CONCEPTS: MarkerArray,
    names.EE_POSE: PoseStamped,
    names.JOINT_STATES: JointState,
    names.DIAGNOSTICS: DiagnosticArray,
}


class Recorder:
    def __init__(self, client: GraphClient) -> None:
        self._bag: BagWriter | None = None
        self._lock = threading.Lock()
        qos = QoSProfile(depth=30, reliability=ReliabilityPolicy.BEST_EFFORT)
        for topic, kind in _RECORDED.items():
            name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
            client.node.create_subscription(
                kind, topic, functools.partial(self._write, topic, name), qos, raw=True
            )

    @contextlib.contextmanager
    def recording(self, path: Path) -> Iterator[None]:
        self._bag = bag = BagWriter(path)
        try:
            yield
        finally:
            with self._lock:
                self._bag = None
            bag.close()

    def _write(self, topic: str, kind: str, data: bytes) -> None:
        with self._lock:
            if self._bag is not None:
                self._bag.write(topic, kind, time.time_ns(), data)
