"""Gives a status for every depth frame. The arm holds on a bad one, and on none."""

from __future__ import annotations

import os
import sys

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image, JointState
from visualization_msgs.msg import MarkerArray

from cggt_robot import messages, names
from cggt_robot.nodes.base import run_node
from cggt_robot.nodes.checkpoint_follower import CheckpointFollower
from cggt_robot.status.codes import NO_CAUSE, Cause
from cggt_robot.status.records import OK, WARN, WatchdogHealth, WatchdogStatus
from cggt_robot.viz import markers
from cggt_robot.watchdog.checks import Watchdog
from cggt_robot.watchdog.obstacles import Tops, tall_columns
from cggt_robot.watchdog.table_error import TableError
from policy_core.geometry.camera import Intrinsics
from policy_core.runtime.parts import policy_class
from policy_core.sensing.images import nanoseconds, to_intrinsics, to_metres

_OBSTACLES_NS = 200_000_000  # Between two searches for them.


class WatchdogNode(CheckpointFollower):
    def __init__(self) -> None:
        super().__init__("cggt_watchdog")
        # It wakes with the depth node, and has 150 ms where an action has 25.
        os.nice(0 if self.is_replacement else 10)
        spec, cell = self.follow_checkpoint()
        policy = policy_class(spec)
        self._watchdog = Watchdog(cell, sees_hand="camera_pose" not in policy.needs)
        self._table = None if policy.measures_table else TableError(cell)
        self._checks_policy = "gripper" in spec.concepts
        self._intrinsics: Intrinsics | None = None
        self._cell, self._obstacles, self._obstacles_at = cell, Tops(), 0
        self._joints: np.ndarray | None = None
        self._status = self.create_publisher(DiagnosticArray, names.WATCHDOG, 5)
        # Only the newest: on a busy computer, a queue of poses would always lag the frames.
        self.listen(PoseStamped, names.EE_POSE, self._on_pose)
        self.listen(JointState, names.JOINT_STATES, self._on_joints)
        self.listen(CameraInfo, names.COLOUR_INFO, self._on_info)
        self.listen(MarkerArray, names.CONCEPTS, self._on_concepts)
        self.listen(Image, names.RAW_DEPTH, self._on_depth)
        self.every(1.0, self._every_second)

    def _on_pose(self, message: PoseStamped) -> None:
        self._watchdog.see_pose(nanoseconds(message), messages.to_pose(message))

    def _on_joints(self, message: JointState) -> None:
        if tuple(message.name) == names.JOINTS:  # Other devices publish on this topic too.
            self._joints = np.array(message.position)

    def _on_info(self, message: CameraInfo) -> None:
        self._intrinsics = to_intrinsics(message)

    def _on_concepts(self, message: MarkerArray) -> None:
        gripper = markers.to_concepts(message).get("gripper")
        if gripper is not None:
            self._watchdog.see_concept(nanoseconds(message.markers[0]), gripper)

    @property
    def _objection(self) -> Cause:
        return self._table.objection if self._table else NO_CAUSE

    def _on_depth(self, message: Image) -> None:
        if self._intrinsics is None:
            return
        watchdog, stamp, depth = self._watchdog, nanoseconds(message), to_metres(message)
        watchdog.see_depth(stamp, depth, self._intrinsics)
        if self._table is not None and (grip := watchdog.pose_at(stamp)):
            self._table.see(depth, self._intrinsics, grip)
        if (joints := self._joints) is not None and abs(stamp - self._obstacles_at) > _OBSTACLES_NS:
            found = tall_columns(depth, self._intrinsics, joints[:7], joints[7:].sum(), self._cell)
            self._obstacles, self._obstacles_at = found, stamp
        status = WatchdogStatus(
            alarm=watchdog.alarm,
            objection=self._objection,
            room_below=watchdog.has_room_below,
            obstacles=self._obstacles,
            checkpoint=self.changed_checkpoint,
        )
        self._status.publish(messages.status(status, stamp))

    def _every_second(self) -> None:
        error = round(self._watchdog.concept_error * 1000) if self._checks_policy else None
        health = WatchdogHealth(
            alarm=self._watchdog.alarm or self._objection, gripper_error_mm=error
        )
        self.report(
            WARN if health.alarm or error is None else OK, health.message, **health.values()
        )


def main() -> int:
    return run_node(WatchdogNode)


if __name__ == "__main__":
    sys.exit(main())
