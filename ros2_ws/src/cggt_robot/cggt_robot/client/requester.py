"""Asks the arm for a motion, and sends the heartbeat without which that motion stops."""

from __future__ import annotations

import contextlib
import gc
import threading
import time
import uuid
from collections.abc import Iterator

from diagnostic_msgs.msg import DiagnosticArray, KeyValue
from rclpy.node import Node

from cggt_robot import names
from cggt_robot.arm.liveness import HEARTBEAT_SECONDS
from cggt_robot.messages import RECENT
from cggt_robot.status.codes import Cause, Code, FaultError
from cggt_robot.status.monitor import NO_GRAPH, SILENCE
from cggt_robot.status.records import Progress, Reply


class MotionRequest:
    def __init__(self) -> None:
        self.name = uuid.uuid4().hex
        self.reply: Reply | None = None
        self._heard_at = time.monotonic()

    @property
    def is_under_way(self) -> bool:
        """As far as the arm has said lately."""
        is_moving = self.reply is not None and self.reply.progress == Progress.MOVING
        return is_moving and time.monotonic() - self._heard_at < SILENCE

    def hear(self, reply: Reply) -> None:
        self._heard_at, self.reply = time.monotonic(), reply

    def end(self) -> Reply | None:
        """How the motion ended, or None while it runs. Call it once the arm has answered."""
        if self.is_under_way:
            return None
        assert self.reply is not None
        if self.reply.progress != Progress.ENDED:
            raise FaultError(*(self.reply.cause or Cause(NO_GRAPH, Code.NODE_SILENT)))
        return self.reply


class Requester:
    def __init__(self, node: Node) -> None:
        self._requests: dict[str, MotionRequest] = {}
        self._publisher = node.create_publisher(KeyValue, names.REQUEST, RECENT)
        node.create_subscription(DiagnosticArray, names.REPLY, self._on_reply, RECENT)

    @contextlib.contextmanager
    def asking(self, service: str) -> Iterator[MotionRequest]:
        request, is_over = MotionRequest(), threading.Event()

        def repeat() -> None:
            while not is_over.wait(HEARTBEAT_SECONDS):
                command = service if request.reply is None else ""
                self._publisher.publish(KeyValue(key=request.name, value=command))

        # On a thread of its own, so that no slow callback makes the program seem dead.
        thread = threading.Thread(target=repeat, daemon=True)
        self._requests[request.name] = request
        gc.freeze()  # A full collection in a large program would outlast the lease.
        thread.start()
        try:
            yield request
        finally:
            is_over.set()
            thread.join()
            gc.unfreeze()
            del self._requests[request.name]

    def _on_reply(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if request := self._requests.get(status.name):
                request.hear(Reply.read(message))
