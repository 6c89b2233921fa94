"""The live view's node. It is off the control path: it reads topics, and calls services."""

from __future__ import annotations

import functools
import math
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import viser
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped, WrenchStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription
from sensor_msgs.msg import Image, JointState, PointCloud2
from std_msgs.msg import String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from cggt_robot import messages, names
from cggt_robot.camera.images import to_rgb
from cggt_robot.messages import LATCHED, NEWEST
from cggt_robot.nodes.base import CggtNode, run_node
from cggt_robot.status.codes import Mode
from cggt_robot.status.monitor import StatusMonitor
from cggt_robot.status.records import OK, ViewHealth, read_refusal
from cggt_robot.viz import markers
from cggt_robot.viz.cloud import to_cloud
from cggt_robot.viz.live import panel
from cggt_robot.viz.live.scene import CellScene
from cggt_robot.viz.live.server import LiveServer
from cggt_robot.viz.outlines import MODE_COLOURS
from policy_core.errors import InputError
from policy_core.io.cell import Cell

WATCH_ONLY = "This view only watches and stops. Start it with --control to do more."
_COMMANDS = {
    "Home": names.HOME,
    "Start": names.START,
    "Put back": names.PUT_BACK,
    "Recover": names.RECOVER,
    "Disarm": names.DISARM,
}
_SHOWN = {
    names.OVERLAY: Image,
    names.MASKED: Image,
    names.CLOUD: PointCloud2,
    names.CONCEPTS: MarkerArray,
    names.JOINT_STATES: JointState,
    names.WRENCH: WrenchStamped,
}
_POINTS = {"the object": names.CLICKED_POINT, "its place": names.PLACE_POINT}
_TURN_SECONDS = 0.2
_MESSAGES_A_TURN = 30
_STALE_SECONDS = 2.0
_NOTE_SECONDS = 8.0


class ViewNode(CggtNode):
    def __init__(self, port: int = names.VIEW_PORT, control: bool = False) -> None:
        super().__init__("cggt_view")
        os.nice(10)
        port, self._has_control = self.parameter("port", port), self.parameter("control", control)
        if not 0 <= port < 2**16:
            raise InputError(f"the view's port must be from 0 to 65535, not {port}")
        self.status = StatusMonitor()
        self._cell: Cell | None = None
        self.buttons: list[panel.Button] = []
        self._fresh: dict[str, Any] = {}
        self._heard_at: dict[str, float] = {}
        self._watching: list[Subscription] = []
        self._note, self._report_at = (-math.inf, ""), 0.0
        self.add_commands()
        self.server = LiveServer(port, self._bar, functools.partial(self.call, names.STOP))
        self._scene = CellScene(self.server)
        self.add_controls(self.server.gui)
        self.listen(DiagnosticArray, names.DIAGNOSTICS, self.status.hear, QoSProfile(depth=20))
        self.listen(DiagnosticArray, names.POLICY_STATUS, self.status.hear_policy)
        self.listen(String, names.CELL, self._on_cell, LATCHED)
        may = "commands the arm" if self._has_control else "only watches and stops"
        print(f"the view is at {self.server.address}, and {may}", flush=True)

    def add_commands(self) -> None:
        """Without control, nothing but stop has a client."""
        services = (names.STOP, *(_COMMANDS.values() if self._has_control else ()))
        self.callers = {name: self.create_client(Trigger, name) for name in services}
        topics = _POINTS.values() if self._has_control else ()
        self._point_publishers = {
            topic: self.create_publisher(PointStamped, topic, 5) for topic in topics
        }

    def add_controls(self, gui: viser.GuiApi) -> None:
        gui.main_panel.dock_right()
        gui.main_panel.set_width(400)
        self._pictures, self._force = panel.Pictures(gui), gui.add_html("")
        gui.add_html(panel.small("" if self._has_control else WATCH_ONLY, panel.WARNING))
        self._chosen = gui.add_dropdown("A click marks", list(_POINTS), visible=False)
        self._forget = gui.add_button("Forget the place", visible=False, color="gray")
        self._forget.on_click(lambda _: self.point(names.PLACE_POINT, None))
        self.server.scene.on_click()(self._on_click)
        for label, service in _COMMANDS.items():
            why_not = functools.partial(self.status.why_not, service)
            self.add_button(label, functools.partial(self.call, service), why_not)
        with gui.add_folder("Nodes", order=1000):
            self._health = gui.add_html("")

    def add_button(
        self, label: str, act: Callable[[], None], why_not: Callable[[], str | None]
    ) -> None:
        reason = why_not if self._has_control else lambda: WATCH_ONLY
        self.buttons.append(panel.Button(self.server.gui, label, act, reason))

    def say(self, text: str) -> None:
        self._note = (time.monotonic(), text)

    def call(self, service: str) -> None:
        def answered(future: Any) -> None:
            response = future.result()
            self.say("" if response.success else f"Refused: {read_refusal(response.message)}")

        if self.callers[service].service_is_ready():
            self.callers[service].call_async(Trigger.Request()).add_done_callback(answered)
        else:
            self.say(f"Nothing answers {service}.")

    def point(self, topic: str, point: np.ndarray | None) -> None:
        if topic in self._point_publishers:
            position = np.full(3, np.nan) if point is None else point
            stamped = messages.header(time.time_ns())
            self._point_publishers[topic].publish(messages.point_stamped(position, stamped))
            if topic == names.PLACE_POINT:
                self._forget.visible = point is not None

    def work(self, executor: SingleThreadedExecutor) -> None:
        """Messages wait in short queues between turns, so that few are ever unpacked."""
        time.sleep(_TURN_SECONDS)
        for _ in range(_MESSAGES_A_TURN):
            executor.spin_once(0)
        self._watch(bool(self.server.get_clients()))
        if self._watching:
            self.refresh()
        if time.monotonic() > self._report_at:
            self._report_at = time.monotonic() + 1
            health = ViewHealth(address=self.server.address, control=self._has_control)
            self.report(OK, f"at {health.address}", **health.values())

    def refresh(self) -> None:
        fresh, self._fresh = self._fresh, {}
        if self._is_stale(names.OVERLAY):
            self._pictures.show_stale("NO PICTURE")
            self._scene.show_cloud(None)
            self._scene.show_concepts({})
        elif names.OVERLAY in fresh:
            masked = to_rgb(fresh[names.MASKED]) if names.MASKED in fresh else None
            self._pictures.show(to_rgb(fresh[names.OVERLAY]), masked)
        if names.CLOUD in fresh:
            self._scene.show_cloud(to_cloud(fresh[names.CLOUD]))
        if names.CONCEPTS in fresh:
            self._scene.show_concepts(markers.to_concepts(fresh[names.CONCEPTS]))
        if joints := fresh.get(names.JOINT_STATES):
            self._scene.show_joints(dict(zip(joints.name, joints.position, strict=False)))
        if self._is_stale(names.WRENCH):
            self._force.content = panel.force_meter(None, 0)
        elif self._cell is not None and (wrench := fresh.get(names.WRENCH)):
            newtons = float(np.linalg.norm(messages.xyz(wrench.wrench.force)))
            self._force.content = panel.force_meter(newtons, self._cell.limits.max_force)
        self._chosen.visible = self._takes_points
        self._health.content = panel.health_table(self.status.nodes)
        for button in self.buttons:
            button.refresh(says_why=self._has_control)

    def close(self) -> None:
        self.server.stop()

    @property
    def _takes_points(self) -> bool:
        place = self._point_publishers.get(names.PLACE_POINT)
        return place is not None and place.get_subscription_count() > 0

    def _watch(self, has_viewers: bool) -> None:
        """The policy draws only for subscribers, so a view that is not open costs it nothing."""
        if has_viewers and not self._watching:
            self._heard_at = dict.fromkeys(_SHOWN, time.monotonic())
            for topic, kind in _SHOWN.items():
                keep = functools.partial(self._keep, topic)
                self._watching.append(self.create_subscription(kind, topic, keep, NEWEST))
        while self._watching and not has_viewers:
            self.destroy_subscription(self._watching.pop())

    def _keep(self, topic: str, message: Any) -> None:
        self._fresh[topic], self._heard_at[topic] = message, time.monotonic()

    def _is_stale(self, topic: str) -> bool:
        return bool(self._watching) and time.monotonic() - self._heard_at[topic] > _STALE_SECONDS

    def _on_cell(self, message: String) -> None:
        self._cell = Cell.from_json(message.data, names.CELL)
        self._scene.show_cell(self._cell)

    def _on_click(self, click: viser.SceneClickEvent) -> None:
        if not self._takes_points:
            self.say("Only Pick takes a point." if self._has_control else WATCH_ONLY)
        elif self.status.mode == Mode.RUNNING:
            self.say("A click is ignored while the arm is running.")
        elif (point := self._scene.point_at(click)) is None:
            self.say("The camera sees nothing there. Click on the cloud.")
        else:
            self.say("")
            self.point(_POINTS[self._chosen.value], point)

    def _bar(self) -> dict[str, str]:
        mode, (said_at, note) = self.status.mode, self._note
        if time.monotonic() - said_at > _NOTE_SECONDS or not note:
            is_stale = mode is not None and self._is_stale(names.OVERLAY)
            note = "No picture is coming: see the nodes." if is_stale else ""
        colour = f"rgb{MODE_COLOURS[mode]}" if mode else "black"
        cause = self.status.explain()
        return {"mode": mode or "no graph", "cause": cause, "note": note, "colour": colour}


def main() -> int:
    return run_node(ViewNode)


if __name__ == "__main__":
    sys.exit(main())
