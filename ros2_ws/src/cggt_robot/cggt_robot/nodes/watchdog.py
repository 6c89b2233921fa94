"""Gives a verdict on every depth frame. The arm holds on a bad one, and on none."""

from __future__ import annotations

import os
import sys

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image
from visualization_msgs.msg import MarkerArray

from cggt_robot import messages, names
from cggt_robot.camera.images import nanoseconds, to_intrinsics, to_metres
from cggt_robot.messages import RECENT
from cggt_robot.nodes.base import CggtNode, run_node
from cggt_robot.viz import markers
from cggt_robot.watchdog.checks import Watchdog
from cggt_robot.watchdog.table_error import TableError
from policy_core.geometry.camera import Intrinsics
from policy_core.runtime.parts import policy_class

_OFF = "off: this policy does not say where it sees the gripper, so only the camera is checked"


class WatchdogNode(CggtNode):
    def __init__(self) -> None:
        super().__init__("cggt_watchdog")
        os.nice(10)  # It wakes with the depth node, and has 150 ms where an action has 25.
        spec, cell = self.load_cell()
        self._watchdog = Watchdog(cell, sees_hand=not spec.is_free)
        self._table = None if policy_class(spec).measures_table else TableError(cell)
        self._checks_policy = "gripper" in spec.concepts
        self._intrinsics: Intrinsics | None = None
        self._verdict = self.create_publisher(DiagnosticArray, names.WATCHDOG, 5)
        self.listen(PoseStamped, names.EE_POSE, self._on_pose, RECENT)
        self.listen(CameraInfo, names.COLOUR_INFO, self._on_info)
        self.listen(MarkerArray, names.CONCEPTS, self._on_concepts)
        self.listen(Image, names.RAW_DEPTH, self._on_depth)
        self.every(1.0, self._every_second)

    def _on_pose(self, message: PoseStamped) -> None:
        self._watchdog.see_pose(nanoseconds(message), messages.to_pose(message))

    def _on_info(self, message: CameraInfo) -> None:
        self._intrinsics = to_intrinsics(message)

    def _on_concepts(self, message: MarkerArray) -> None:
        gripper = markers.to_concepts(message).get("gripper")
        if gripper is not None:
            self._watchdog.see_concept(nanoseconds(message.markers[0]), gripper)

    @property
    def _objection(self) -> str:
        """It keeps an episode from starting, and does not end one."""
        return (self._table and self._table.complaint) or ""

    def _on_depth(self, message: Image) -> None:
        if self._intrinsics is None:
            return
        watchdog, stamp, depth = self._watchdog, nanoseconds(message), to_metres(message)
        watchdog.see_depth(stamp, depth, self._intrinsics)
        if self._table is not None and (grip := watchdog.pose_at(stamp)):
            self._table.see(depth, self._intrinsics, grip)
        level = messages.ERROR if watchdog.alarm else messages.OK
        values = {"room_below": watchdog.has_room_below, "objection": self._objection}
        self._verdict.publish(
            messages.diagnostics("watchdog", level, watchdog.alarm or "", stamp, **values)
        )

    def _every_second(self) -> None:
        alarm = self._watchdog.alarm or self._objection
        if self._checks_policy:
            level = messages.WARN if alarm else messages.OK
            error = round(self._watchdog.concept_error * 1000)
            self.report(level, alarm or "watching", gripper_error_mm=error, alarm=alarm)
        else:
            self.report(messages.WARN, alarm or _OFF, alarm=alarm)


def main() -> int:
    return run_node(WatchdogNode)


if __name__ == "__main__":
    sys.exit(main())
