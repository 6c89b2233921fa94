"""A node on a thread of its own, with blocking calls of the arm's services."""

from __future__ import annotations

import contextlib
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from std_srvs.srv import Trigger

from cggt_robot import names
from cggt_robot.client.requester import MotionRequest, Requester
from cggt_robot.launching.graph import network_environment
from cggt_robot.messages import RECENT
from cggt_robot.status.codes import Code, FaultError, Mode, RefusedError, StopError
from cggt_robot.status.monitor import Kind, StatusMonitor
from cggt_robot.status.records import (
    ArmStatus,
    FingerState,
    PolicyHealth,
    Progress,
    Reply,
    read_refusal,
)
from policy_core.errors import CggtError

Found = TypeVar("Found")


class GaveUpError(FaultError):
    """What was waited for did not come."""

    code = Code.NODE_SILENT


class GraphClient:
    def __init__(self, namespace: str = "", domain: int | None = None) -> None:
        os.environ.update(network_environment())
        self._context = rclpy.Context()
        self._context.init([], domain_id=domain, initialize_logging=False)
        self.node = rclpy.create_node(
            f"cggt_client_{os.getpid()}",
            context=self._context,
            namespace=namespace,
            start_parameter_services=False,
            enable_rosout=False,
        )
        self.latest: dict[str, Any] = {}
        """The newest message of each watched topic."""
        self.status = StatusMonitor()
        self.check: Callable[[], None] = lambda: None
        """Called while waiting. It may raise."""
        self._services: dict[str, Any] = {}
        self._requester: Requester | None = None
        self._failure: Exception | None = None
        self.node.create_subscription(DiagnosticArray, names.DIAGNOSTICS, self.status.hear, 50)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    @property
    def arm(self) -> ArmStatus:
        return self.report(ArmStatus)

    def report(self, kind: type[Kind], seconds: float = 10) -> Kind:
        """A node's last report, however old. The first is waited for."""
        what = f"the {kind.name.removeprefix('cggt_')} node (is the graph running?)"
        return self.wait_for(what, lambda: self.status.latest(kind), seconds)

    def fresh_report(self, kind: type[Kind], seconds: float = 10) -> Kind:
        """The next that comes."""
        before = self.status.heard.get(kind.name)
        what = f"the {kind.name.removeprefix('cggt_')} node (is the graph running?)"
        self.wait_for(what, lambda: self.status.heard.get(kind.name) is not before, seconds)
        return self.report(kind, seconds)

    def watch(
        self,
        kind: type,
        topic: str,
        callback: Callable[[Any], None] | None = None,
        qos: QoSProfile | int = RECENT,
    ) -> None:
        def receive(message: Any) -> None:
            self.latest[topic] = message
            if callback is not None:
                callback(message)

        self.node.create_subscription(kind, topic, receive, qos)

    def wait_for(self, what: str, found: Callable[[], Found | None], seconds: float) -> Found:
        deadline = time.monotonic() + seconds
        while not (result := found()):
            self.check()
            if self._failure is not None:
                raise self._failure
            if time.monotonic() > deadline:
                raise GaveUpError(f"gave up waiting for {what} after {seconds:g} s")
            time.sleep(0.01)
        return result

    def call(self, service: str, seconds: float = 10) -> str:
        """Call a Trigger. A refusal raises, with the reason."""
        response = self._ask(Trigger, service, Trigger.Request(), seconds)
        if not response.success:
            raise RefusedError(*read_refusal(response.message))
        return response.message

    def use(self, checkpoint: str, seconds: float = 60) -> None:
        """Change the graph's checkpoint, and wait until the policy runs it."""
        path = Path(checkpoint).expanduser()
        checkpoint = str(path.absolute()) if path.exists() else checkpoint
        value = Parameter("checkpoint", value=checkpoint).to_parameter_msg()
        service, request = f"{ArmStatus.name}/set_parameters", SetParameters.Request()
        request.parameters = [value]
        if not (result := self._ask(SetParameters, service, request, 10).results[0]).successful:
            raise RefusedError(*read_refusal(result.reason))

        def is_running() -> bool:
            policy = self.fresh_report(PolicyHealth, seconds)
            return policy.checkpoint == checkpoint and bool(policy.rate)

        self.wait_for(f"the policy node to run {checkpoint}", is_running, seconds)

    def request(self, service: str, seconds: float = 10) -> None:
        """Call a service that changes the arm's mode, and wait until `arm` shows the change."""
        before = self.report(ArmStatus, seconds).since
        self.call(service, seconds)
        self.wait_for("the arm's new mode", lambda: self.arm.since != before, seconds)

    @contextlib.contextmanager
    def motion(self, service: str, seconds: float = 10) -> Iterator[MotionRequest]:
        """Begin what this service begins. The arm stops when the block is left, however that
        happens, or when this process dies or hangs."""
        self.report(ArmStatus, seconds)
        if self._requester is None:
            self._requester = Requester(self.node)
        with self._requester.asking(service) as request:
            try:
                reply = self.wait_for("the arm's answer", lambda: request.reply, seconds)
                if reply.progress == Progress.REFUSED:
                    raise RefusedError(*reply.cause)
                yield request
            finally:
                if request.is_under_way and self.arm.mode != Mode.TELEOPERATED:
                    with contextlib.suppress(CggtError):  # Then the lease stops it.
                        self.request(names.STOP, 1)

    def run(self, service: str) -> Reply:
        """Make one motion, and return how it ended. The arm has its own limits of time."""
        with self.motion(service) as request:
            end = self.wait_for("the motion's end", request.end, math.inf)
        # Callers go on to read `arm`, whose reports come on another topic.
        with contextlib.suppress(GaveUpError):
            self.wait_for("the arm's report", lambda: self.arm.mode == end.mode, 1)
        return end

    def home(self) -> Reply:
        """An object that is held stays in the fingers."""
        end = self.run(names.HOME)
        if end.mode != Mode.READY and end.cause.code != Code.HOME_WITH_OBJECT:
            raise StopError(*end.cause.prefixed("homing ended early"))
        return end

    def put_back(self) -> Reply:
        end = self.run(names.PUT_BACK)
        if end.mode != Mode.READY:
            raise StopError(*end.cause.prefixed("putting back ended early"))
        return end

    def recover(self) -> Reply:
        end = self.run(names.RECOVER)
        if end.mode == Mode.FAULT:
            raise FaultError(*end.cause.prefixed("the arm has not recovered"))
        return end

    def move_fingers(self, closed: bool, seconds: float = 30) -> None:
        """Returns once the fingers are still. If the Hand refuses, that is raised."""
        self.request(names.GRIP if closed else names.RELEASE)
        self.wait_for("the fingers", lambda: self.arm.fingers != FingerState.MOVING, seconds)
        if self.arm.fingers == FingerState.FAILED:
            raise FaultError(*self.arm.cause)

    def _ask(self, kind: type, service: str, request: Any, seconds: float) -> Any:
        if service not in self._services:
            self._services[service] = self.node.create_client(kind, service)
        client = self._services[service]
        self.wait_for(
            f"{client.service_name} (is the graph running?)", client.service_is_ready, seconds
        )
        future = client.call_async(request)
        return self.wait_for(f"an answer from {client.service_name}", future.result, seconds)

    def _spin(self) -> None:
        while not self._closing.is_set():
            try:
                self._executor.spin_once(0.05)
            except InvalidHandle:  # Another thread has just ended a publisher.
                continue
            except Exception as error:  # Raised again in the thread that waits.
                self._failure = error
