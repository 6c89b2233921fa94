"""What every node shares: parameters, diagnostics, and a clean way to start and end."""

from __future__ import annotations

import contextlib
import difflib
import gc
import os
import signal
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from cggt_robot import messages, names
from cggt_robot.launching.graph import load_cell, network_environment
from cggt_robot.messages import NEWEST
from cggt_robot.status.records import ERROR, OK
from policy_core.errors import InputError, run_command, unknown
from policy_core.geometry.camera import Intrinsics
from policy_core.io.cell import Cell
from policy_core.spec import PolicySpec

Value = TypeVar("Value", str, int, float, bool)

_ENDING_SECONDS = 10
_FLUSH_SECONDS = 2
_ending = threading.Event()


class CggtNode(Node):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._diagnostics = self.create_publisher(messages.DiagnosticArray, names.DIAGNOSTICS, 20)
        self._last_report: tuple[bytes, str] | None = None
        self.is_outdated = False
        """Once set, the node is closed and built anew."""

    def parameter(self, name: str, default: Value, *, may_change: bool = False) -> Value:
        """A parameter that is read at start."""
        given = self._parameter_overrides.get(name)
        value = default if given is None else given.value
        if type(value) is int and type(default) is float:
            value = float(value)
        if type(value) is not type(default):
            kind = "text, in quotes" if isinstance(default, str) else f"like {default!r}"
            raise InputError(f"the parameter {name} must be {kind}, not {value!r}")
        fixed = ParameterDescriptor(read_only=not may_change)
        return self.declare_parameter(name, value, fixed, ignore_override=True).value

    def refuse_misspelt_parameters(self) -> None:
        """ROS ignores a parameter that no one declares. Only a near miss is surely meant for us."""
        known = list(self._parameters)
        for name in self._parameter_overrides:
            if name in known:
                continue
            if difflib.get_close_matches(name.lower(), known, cutoff=0.8):
                raise InputError(unknown("parameter", name, known))
            self.get_logger().warning(f"the parameter {name} is not used by this node")

    def load_cell(self, *, may_change: bool = False) -> tuple[PolicySpec, Cell]:
        self.checkpoint = self.parameter("checkpoint", "Lift", may_change=may_change)
        self.cell_file = self.parameter("cell", "")
        return load_cell(self.checkpoint, self.cell_file)

    def is_ending(self) -> bool:
        return _ending.is_set()

    def now_ns(self) -> int:
        return self.get_clock().now().nanoseconds

    def listen(
        self, kind: type, topic: str, callback: Callable[[Any], None], qos: QoSProfile = NEWEST
    ) -> None:
        """Subscribe. A message that cannot be used becomes a diagnostic, and the node lives on."""

        def guarded(message: Any) -> None:
            try:
                callback(message)
            except InputError as error:
                self.report(ERROR, f"{topic}: {error}")

        self.create_subscription(kind, topic, guarded, qos)

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        """On the steady clock, since a simulated one may be slow or have stopped."""
        self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def report(self, level: bytes, text: str, **values: object) -> None:
        if level != OK and (level, text) != self._last_report:
            self.get_logger().warning(text)
        self._last_report = (level, text)
        self._diagnostics.publish(
            messages.diagnostics(self.get_name(), level, text, self.now_ns(), **values)
        )

    def work(self, executor: SingleThreadedExecutor) -> None:
        """One turn of the main loop."""
        executor.spin_once(0.1)

    def close(self) -> None:
        """Runs before the node is destroyed, however the process ends."""

    def flush_reports(self) -> None:
        """DDS drops what a reader has not yet taken from a publisher that leaves."""
        self._diagnostics.wait_for_all_acked(Duration(seconds=_FLUSH_SECONDS))


class CameraPublisher:
    """Publishes colour and aligned depth as realsense-ros does."""

    def __init__(self, node: Node) -> None:
        kinds = (messages.CameraInfo, messages.CameraInfo, messages.Image, messages.Image)
        self.publishers = {
            topic: node.create_publisher(kind, topic, 5)
            for topic, kind in zip(names.CAMERA_TOPICS, kinds, strict=True)
        }

    def publish(
        self, rgb: np.ndarray, depth_mm: np.ndarray, lens: Intrinsics, stamp_ns: int
    ) -> None:
        stamped = messages.header(stamp_ns, names.OPTICAL_FRAME)
        self.publishers[names.RAW_DEPTH].publish(messages.image(depth_mm, stamped))
        self.publishers[names.COLOUR].publish(messages.image(rgb, stamped))
        info = messages.camera_info(lens, stamped)
        self.publishers[names.COLOUR_INFO].publish(info)
        self.publishers[names.RAW_DEPTH_INFO].publish(info)


def _begin_ending(*_: object) -> None:
    """Closing can hang, as on a robot that has just gone, and launch may not be there to kill."""
    if not _ending.is_set():
        signal.alarm(_ENDING_SECONDS)
    _ending.set()


def _run_until_outdated(node: CggtNode) -> bool:
    """False if the process is ending."""
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(node.destroy_node)
        cleanup.callback(node.flush_reports)
        cleanup.callback(node.close)
        node.refuse_misspelt_parameters()
        gc.freeze()  # A full collection over torch's objects would outlast a control step.
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not (node.is_ending() or node.is_outdated):
            node.work(executor)
    return not node.is_ending()


def run_node(make_node: Callable[[], CggtNode], arguments: list[str] | None = None) -> int:
    """Signals only set a flag: rclpy's own handler can raise from the middle of a callback."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _begin_ending)

    def run() -> None:
        os.environ.update(network_environment())
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
        try:
            while _run_until_outdated(make_node()):
                gc.unfreeze()
        finally:
            rclpy.try_shutdown()

    return run_command(run)
