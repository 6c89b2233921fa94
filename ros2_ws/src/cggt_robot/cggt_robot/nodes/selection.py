"""Carries the operator's clicks to a policy that needs a target."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped
from rclpy.qos import QoSProfile

from cggt_robot import messages, names
from cggt_robot.nodes.base import CggtNode
from cggt_robot.policy.steppers import TargetStepper
from cggt_robot.status.codes import Mode
from cggt_robot.status.records import ArmStatus
from policy_core.errors import InputError
from policy_core.geometry.pose import Pose
from policy_core.reasons import Doubt, Reason


class Selection:
    def __init__(self, node: CggtNode, stepper: TargetStepper) -> None:
        self._node, self._stepper = node, stepper
        self._frames = {names.BASE_FRAME: Pose(), names.OPTICAL_FRAME: stepper.cell.camera.pose}
        self._refusals: dict[str, Doubt] = {}
        self.stamps: dict[str, str] = {}
        """Of each topic's last point."""
        self._listen(names.CLICKED_POINT, lambda point: stepper.select(point, stepper.place))
        self._listen(names.PLACE_POINT, lambda point: stepper.select(stepper.target, point))
        node.listen(DiagnosticArray, names.DIAGNOSTICS, self._on_diagnostics, QoSProfile(depth=20))

    @property
    def refusal(self) -> Doubt | None:
        """Why a point was not taken. It stands until that topic's next point, so that a target
        is never picked without the place that was meant for it."""
        return next(iter(self._refusals.values()), None)

    def _listen(self, topic: str, select: Callable[[np.ndarray | None], None]) -> None:
        def receive(message: PointStamped) -> None:
            if self._stepper.is_running:
                self._node.get_logger().warning(f"{topic} is ignored while the arm is running")
                return
            self.stamps[topic] = messages.stamp_text(message.header)
            self._refusals.pop(topic, None)
            try:
                select(self._in_base(message))
            except InputError as error:
                self._stepper.select(None, None)
                self._refusals[topic] = Doubt(Reason.WRONG_POINT, f"{topic}: {error}")

        self._node.listen(PointStamped, topic, receive, QoSProfile(depth=5))

    def _in_base(self, message: PointStamped) -> np.ndarray | None:
        """NaN withdraws a point."""
        point, frame = messages.xyz(message.point), message.header.frame_id
        if np.isnan(point).all():
            return None
        if frame not in self._frames:
            known = " or ".join(self._frames)
            raise InputError(f"the frame '{frame}' is not {known}. Set RViz's fixed frame to base")
        point = self._frames[frame].apply(point)
        if not np.abs(point).max() < 2:  # The policy checks its height.
            raise InputError(f"{point.round(3).tolist()} is not on the table. Give metres")
        return point

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        # A report of `ready` may be from just before the start.
        if (arm := ArmStatus.find(message)) and arm.mode not in (Mode.READY, Mode.RUNNING):
            self._stepper.end()
