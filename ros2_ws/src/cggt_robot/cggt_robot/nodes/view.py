"""The live view's node. It is off the control path: it reads topics, and runs jobs."""

from __future__ import annotations

import contextlib
import functools
import json
import math
import os
import sys
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from rclpy.client import Client
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription
from sensor_msgs.msg import CameraInfo, Image, JointState, Joy
from std_msgs.msg import String
from std_srvs.srv import Trigger

from cggt_robot import messages, names
from cggt_robot.client.robot import Robot
from cggt_robot.live_view.cell_view import CellView
from cggt_robot.live_view.commands import Command, Control, Controls
from cggt_robot.live_view.flow import Flow
from cggt_robot.live_view.headline import Headline, headline
from cggt_robot.live_view.server import LiveServer
from cggt_robot.messages import LATCHED, NEWEST, RECENT
from cggt_robot.nodes.base import CggtNode, run_node
from cggt_robot.status.codes import RefusedError
from cggt_robot.status.monitor import StatusMonitor
from cggt_robot.status.records import OK, ViewHealth, read_refusal
from cggt_robot.status.selections import Selection
from policy_core.errors import InputError
from policy_core.io.cell import Cell
from policy_core.pick.request import Request

_SHOWN = {
    names.COLOUR: Image,
    names.RAW_DEPTH: Image,
    names.COLOUR_INFO: CameraInfo,
    names.JOINT_STATES: JointState,
    names.WRENCH: WrenchStamped,
    names.PREVIEW: String,
}
_MASKS = {names.OVERLAY: Image, names.MASKED: Image}
_SERVICES = {
    "home": names.HOME,
    "recover": names.RECOVER,
    "disarm": names.DISARM,
    "release": names.RELEASE,
}
_TURN_SECONDS = 0.1
_ROUNDS_A_TURN = 10
_UNREAD_SECONDS = 5.0  # After which a topic that no page has asked for is dropped.
_ANSWER_SECONDS = 5.0


class ViewNode(CggtNode):
    def __init__(self, port: int = names.VIEW_PORT, control: bool = False) -> None:
        super().__init__("cggt_view")
        port, self._has_control = self.parameter("port", port), self.parameter("control", control)
        if not 0 <= port < 2**16:
            raise InputError(f"the view's port must be from 0 to 65535, not {port}")
        self.status, self.view = StatusMonitor(), CellView()
        self._asked_at = dict.fromkeys(_SHOWN | _MASKS, -math.inf)
        self._watching: dict[str, Subscription] = {}
        self._report_at = 0.0
        self.flow: Flow | None = None
        self.callers: dict[str, Client] = {}
        self.add_callers(names.STOP)
        self.controls = Controls(self._stop)
        if self._has_control:  # Otherwise nothing but stop has a client.
            self.flow = self._make_flow()
            self.add_controls(self.flow)
        self.listen(DiagnosticArray, names.DIAGNOSTICS, self.status.hear, QoSProfile(depth=20))
        self.listen(DiagnosticArray, names.POLICY_STATUS, self.status.hear_policy)
        self.listen(String, names.CELL, self._on_cell, LATCHED)
        self._server = LiveServer(port, self._sources(), self.controls.obey)
        may = "commands the arm" if self._has_control else "only watches and stops"
        print(f"the view is at {self._server.address}, and {may}", flush=True)

    def add_controls(self, flow: Flow) -> None:
        status, view = self.status, self.view

        def point(command: Command, on_object: bool) -> np.ndarray:
            if command.ray is not None:
                return view.point_in_scene(*np.array(command.ray))
            if command.at is None:
                raise InputError("the command needs a point")
            return view.point_in_picture(np.array(command.at), on_object=on_object)

        def choose_object(command: Command) -> None:
            flow.choose_object(point(command, True) if command.text is None else command.text)

        teleop = self.create_publisher(Joy, names.TELEOP, 5)

        def drive(command: Command) -> None:
            """Each page is a device of its own, under the name that it gives."""
            action, is_held = command.action or np.zeros(7), command.action is not None
            device = f"keyboard {command.text}"
            teleop.publish(messages.teleop(device, action, is_held, self.now_ns()))

        def calling(service: str) -> Control:
            return Control(lambda _: self.call(service), lambda: status.why_not(service))

        self.controls.named |= {
            "object": Control(choose_object, flow.why_not_choose),
            "place": Control(lambda c: flow.choose_place(point(c, False)), flow.why_not_choose),
            "forget": Control(lambda _: flow.forget(), flow.why_not_choose),
            "go": Control(lambda _: flow.go(), flow.why_not_go),
            "clear": Control(lambda _: flow.clear(), flow.why_not_clear),
            "put_back": Control(lambda _: flow.put_back(), flow.why_not_put_back),
            "drive": Control(drive, lambda: status.why_not(names.TELEOP)),
        }
        self.add_callers(*_SERVICES.values())
        self.controls.named |= {name: calling(service) for name, service in _SERVICES.items()}

    def add_callers(self, *services: str) -> None:
        self.callers |= {each: self.create_client(Trigger, each) for each in services}

    def call(self, service: str) -> None:
        """From the server's threads. A refusal is raised."""
        if not self.callers[service].service_is_ready():
            raise RefusedError(f"nothing answers {service}")
        future, is_done = self.callers[service].call_async(Trigger.Request()), threading.Event()
        future.add_done_callback(lambda _: is_done.set())
        if not is_done.wait(_ANSWER_SECONDS):
            raise RefusedError(f"{service} has not answered")
        if not (response := future.result()).success:
            raise RefusedError(*read_refusal(response.message))

    def headline(self) -> Headline:
        is_busy, ended = (self.flow.is_busy, self.flow.ended) if self.flow else (False, None)
        return headline(self.status, self.view.preview(), is_busy, ended)

    def state(self) -> dict[str, Any]:
        arm, preview = self.status.arm, self.view.preview()
        nodes = [[name, each.level, each.message] for name, each in self.status.nodes.items()]
        return self.view.state() | {
            "headline": self.headline()._asdict(),
            "may_control": self._has_control,
            "why_not": self.controls.reasons(),
            "is_holding": bool(arm and arm.holding),
            "has_object": bool(preview and preview.request.target is not None),
            "has_place": bool(preview and preview.request.place is not None),
            "nodes": nodes,
        }

    def work(self, executor: SingleThreadedExecutor) -> None:
        """Messages wait in short queues between turns, so that few are ever unpacked."""
        time.sleep(_TURN_SECONDS)
        for _ in range(_ROUNDS_A_TURN):
            if not _take_what_waits(executor):
                break
        self._follow_readers()
        if time.monotonic() > self._report_at:
            self._report_at = time.monotonic() + 1
            health = ViewHealth(
                address=self._server.address, control=self._has_control, pid=os.getpid()
            )
            self.report(OK, f"at {health.address}", **health.values())

    def close(self) -> None:
        self._server.stop()
        if self.flow is not None:
            self.flow.close()

    def _make_flow(self) -> Flow:
        selections = self.create_publisher(String, names.SELECTION, 5)

        def select(request: Request) -> None:
            """It returns once the page would show it, so that the next command builds on it."""
            selection = Selection(id=uuid.uuid4().hex, request=request)
            selections.publish(String(data=selection.model_dump_json()))
            deadline = time.monotonic() + _ANSWER_SECONDS
            while (preview := self.view.preview()) and preview.id != selection.id:
                if time.monotonic() > deadline:
                    raise RefusedError("the policy has not answered")
                time.sleep(_TURN_SECONDS / 4)

        return Flow(Robot(self.get_namespace()), self.status, self.view.preview, select)

    def _stop(self) -> None:
        if self.flow is not None:
            self.flow.cancel()
        self.call(names.STOP)

    def _sources(self) -> dict[str, Callable[[], bytes]]:
        def reading(topics: dict[str, Any], read: Callable[[], bytes]) -> Callable[[], bytes]:
            def answer() -> bytes:
                self._asked_at.update(dict.fromkeys(topics, time.monotonic()))
                return read()

            return answer

        view = self.view
        return {
            "state": reading(_SHOWN, lambda: json.dumps(self.state()).encode()),
            "model": view.model,
            "colour": view.colour,
            "cloud": lambda: view.cloud().tobytes(),
            "overlay": reading(_MASKS, lambda: view.image(names.OVERLAY)),
            "masked": reading(_MASKS, lambda: view.image(names.MASKED)),
        }

    def _follow_readers(self) -> None:
        """The policy draws only for subscribers, so what no page shows costs it nothing."""
        for topic, kind in (_SHOWN | _MASKS).items():
            is_read = time.monotonic() - self._asked_at[topic] < _UNREAD_SECONDS
            if is_read and topic not in self._watching:
                hear = functools.partial(self.view.hear, topic)
                qos = RECENT if kind is JointState else NEWEST
                self._watching[topic] = self.create_subscription(kind, topic, hear, qos)
            elif topic in self._watching and not is_read:
                self.destroy_subscription(self._watching.pop(topic))

    def _on_cell(self, message: String) -> None:
        self.view.use_cell(Cell.from_json(message.data, names.CELL))


def _take_what_waits(executor: SingleThreadedExecutor) -> int:
    """One message from each queue, and how many that was. `spin_once` does not say."""
    taken = 0
    with contextlib.suppress(TimeoutException):
        while callback := executor.wait_for_ready_callbacks(timeout_sec=0)[0]:
            callback()
            callback.result()  # It raises what the callback raised.
            taken += 1
    return taken


def main() -> int:
    return run_node(ViewNode)


if __name__ == "__main__":
    sys.exit(main())
