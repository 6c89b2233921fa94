"""Answers camera frames with actions at 20 Hz, and shows what the policy sees."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import Any

import cv2
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, Image, JointState, Joy
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from cggt_robot import messages, names
from cggt_robot.messages import RECENT
from cggt_robot.nodes.base import run_node
from cggt_robot.nodes.checkpoint_follower import CheckpointFollower
from cggt_robot.nodes.previews import Previews
from cggt_robot.nodes.selection import Selections
from cggt_robot.nodes.visualiser import Visualiser
from cggt_robot.policy.allocation import bound_memory
from cggt_robot.policy.steppers import TargetStepper, stepper_for
from cggt_robot.status.codes import NO_CAUSE, Cause, Code, Mode
from cggt_robot.status.records import OK, WARN, ArmStatus, PolicyHealth, PolicyStatus
from cggt_robot.viz import markers
from policy_core import load_policy
from policy_core.geometry.camera import Intrinsics
from policy_core.io.checkpoint import fingerprint
from policy_core.runtime.observation import RobotState
from policy_core.sensing.arm_history import ArmHistory
from policy_core.sensing.images import nanoseconds, to_intrinsics, to_metres, to_rgb
from policy_core.sensing.pairing import Pairer

_REPORT_LAG_NS = 500_000_000


class PolicyNode(CheckpointFollower):
    def __init__(self) -> None:
        super().__init__("cggt_policy")
        cv2.setNumThreads(1)
        spec, cell = self.follow_checkpoint()
        policy = load_policy(self.checkpoint, self.parameter("device", "cpu"))
        if torch := sys.modules.get("torch"):  # An exported checkpoint runs without it.
            torch.set_num_threads(1)
        policy.plan_in_background()
        self._stepper = stepper = stepper_for(policy, cell)
        if spec.lacks:
            self.get_logger().warning(f"this policy has no {' and no '.join(spec.lacks)}")
        self._intrinsics: Intrinsics | None = None
        self._pairer, self._history = Pairer(), ArmHistory()
        self._unanswered: tuple[Image, Image] | None = None
        self._step_seconds: list[float] = []
        self._action = self.create_publisher(Joy, names.ACTION, 5)
        self._status = self.create_publisher(DiagnosticArray, names.POLICY_STATUS, 5)
        self._concepts = self.create_publisher(MarkerArray, names.CONCEPTS, 5)
        self._visualiser = Visualiser(self, spec, cell)
        weights, lacks = fingerprint(self.checkpoint), ", ".join(spec.lacks)
        self._health = PolicyHealth(
            checkpoint=self.checkpoint, weights=weights, task=spec.task, lacks=lacks
        )
        previews = Previews(self)  # RViz's topics exist under every policy.
        self._selections = (
            Selections(self, stepper, previews) if isinstance(stepper, TargetStepper) else None
        )
        if policy.reads_robot:
            self._follow(PoseStamped, names.EE_POSE, self._history.add_pose)
            self._follow(JointState, names.JOINT_STATES, self._history.add_joints)
        self.listen(CameraInfo, names.COLOUR_INFO, self._on_info)
        self.listen(Image, names.COLOUR, lambda image: self._on_image(image, False), RECENT)
        depth = names.DEPTH if policy.needs_filled_depth else names.RAW_DEPTH
        self.listen(Image, depth, lambda image: self._on_image(image, True))
        self._started_ns, self._arm_was_running = 0, False
        self.listen(DiagnosticArray, names.DIAGNOSTICS, self._on_diagnostics, QoSProfile(depth=20))
        self.create_service(Trigger, names.RESET_POLICY, self._on_reset)
        self.every(1.0, self._every_second)

    def _follow(self, kind: type, topic: str, add: Callable[[Any], None]) -> None:
        def receive(message: Any) -> None:
            add(message)
            self._answer_if_ready()

        self.listen(kind, topic, receive, RECENT)

    def _on_info(self, message: CameraInfo) -> None:
        self._intrinsics = to_intrinsics(message)

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._stepper.start()
        self._started_ns, response.success = self.now_ns(), True
        return response

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        if (arm := ArmStatus.find(message)) is None:
            return
        is_running, selections = arm.mode == Mode.RUNNING, self._selections
        # A report that it stands still may be from just before the start.
        is_later = nanoseconds(message) > self._started_ns + _REPORT_LAG_NS
        if self._stepper.is_running and not is_running and (self._arm_was_running or is_later):
            self._stepper.end()
            if selections is not None:
                selections.ended()
        self._arm_was_running = is_running
        if selections is not None:
            selections.hear(arm)

    def _on_image(self, message: Image, is_depth: bool) -> None:
        if pair := self._pairer.add(nanoseconds(message), message, is_depth=is_depth):
            self._unanswered = pair
            self._answer_if_ready()

    def _answer_if_ready(self) -> None:
        if self._unanswered is None or self._intrinsics is None:
            return
        robot = self._history.at(stamp := nanoseconds(self._unanswered[0]))
        must_wait = "robot" in self._stepper.policy.needs or self._history.is_due(stamp)
        if robot is not None or not must_wait:
            pair, self._unanswered = self._unanswered, None
            self._answer(*pair, self._intrinsics, robot)

    def _answer(
        self, colour: Image, depth: Image, lens: Intrinsics, robot: RobotState | None
    ) -> None:
        began, rgb, stamp = time.perf_counter(), to_rgb(colour), nanoseconds(colour)
        metres = to_metres(depth)
        out = self._stepper.step(rgb, metres, lens, robot)
        out = out.doubted(self._selections.refusal if self._selections else None)
        doubt = Cause(out.doubt, Code.DOUBT, out.reason) if out.doubt else NO_CAUSE
        status = PolicyStatus(
            doubt=doubt,
            done=out.is_done,
            opening=out.opening,
            is_carrying=self._stepper.is_carrying,
            checkpoint=self.changed_checkpoint,
            **(self._selections.status_fields() if self._selections else {}),
        )
        self._status.publish(messages.status(status, stamp))
        self._action.publish(Joy(header=messages.header(stamp), axes=out.action.tolist()))
        self._step_seconds.append(time.perf_counter() - began)
        if self._selections is not None:
            self._selections.answer(out, doubt)
        self._concepts.publish(markers.concept_markers(out.concepts, stamp))
        self._visualiser.show(rgb, metres, lens, out, colour.header)

    def _every_second(self) -> None:
        health, level = self._health, WARN
        text = "waiting for colour and depth with matching stamps"
        if steps := self._step_seconds:
            timing = {"rate": len(steps), "slowest_step_ms": round(max(steps) * 1000, 1)}
            health, level, text = health.model_copy(update=timing), OK, "stepping"
        elif self._unanswered is not None and self._intrinsics is not None:
            text = "waiting for the arm's state at a frame's stamp"
        self.report(level, text, **health.values())
        self._step_seconds.clear()


def main() -> int:
    bound_memory()
    return run_node(PolicyNode)


if __name__ == "__main__":
    sys.exit(main())
