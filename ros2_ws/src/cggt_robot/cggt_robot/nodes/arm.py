"""Drives the arm. It never imports torch or touches an image, so nothing delays libfranka."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, KeyValue
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from cggt_robot import messages, names
from cggt_robot.arm.driver import ArmState, Driver
from cggt_robot.arm.exclusive_control import DISCOVERY_SECONDS, conflict, is_hardware
from cggt_robot.arm.liveness import Timing
from cggt_robot.arm.requests import Requests
from cggt_robot.arm.supervisor import Supervisor
from cggt_robot.messages import LATCHED, RECENT
from cggt_robot.nodes.base import CggtNode, run_node
from cggt_robot.status.codes import Code, RefusedError, cause_of
from cggt_robot.status.records import ArmStatus, PolicyStatus, WatchdogStatus, refusal_text
from cggt_robot.viz import markers
from policy_core.errors import CggtError, InputError
from policy_core.io.cell import Cell
from policy_core.io.checkpoint import Checkpoint
from policy_core.runtime.parts import check_fits, policy_class
from policy_core.sensing.images import nanoseconds

_TICK_SECONDS = 0.02
_STATE_SECONDS = 0.015
_REPORT_SECONDS = 0.25


class ArmNode(CggtNode):
    def __init__(self) -> None:
        super().__init__("cggt_arm")
        spec, cell = self.load_cell(may_change=True)
        self._cell = cell
        usual = Timing(episode_seconds=policy_class(spec).episode_seconds)
        timing = Timing(
            **{name: self.parameter(name, value) for name, value in vars(usual).items()}
        )
        calibrating = self.parameter("calibrating", False)
        dry_run = self.parameter("dry_run", False)
        if any(cell.dynamics.rotor_inertia):
            self.get_logger().warning("dynamics.rotor_inertia has no effect. Remove it")
        self._on_hardware = False
        self._driver = self.connect(cell, dry_run or calibrating)
        self.supervisor = supervisor = Supervisor(
            self._driver,
            cell,
            policy_class(spec).home(spec, cell),
            timing,
            dry_run=dry_run,
            calibrating=calibrating,
            conflict=lambda: conflict(self._count_publishers, on_hardware=self._on_hardware),
        )
        self._reported: tuple[ArmStatus | None, float] = (None, -np.inf)
        self._published_time = -np.inf
        self._pose = self.create_publisher(PoseStamped, names.EE_POSE, 5)
        self._target = self.create_publisher(PoseStamped, names.TARGET, 5)
        self._joints = self.create_publisher(JointState, names.JOINT_STATES, 5)
        self._workspace = self.create_publisher(MarkerArray, names.WORKSPACE, LATCHED)
        box = (supervisor.filter.low, supervisor.filter.high)
        self._workspace.publish(markers.cell_markers(cell, *box))
        self.create_publisher(String, names.CELL, LATCHED).publish(
            String(data=cell.model_dump_json())
        )
        self._wrench = self.create_publisher(WrenchStamped, names.WRENCH, 5)
        self._mode = self.create_publisher(MarkerArray, names.MODE, 1)
        self._reset_policy = self.create_client(Trigger, names.RESET_POLICY)
        self.listen(Joy, names.ACTION, self.on_action, RECENT)
        self.listen(Joy, names.TELEOP, self._on_teleop, RECENT)
        self.listen(DiagnosticArray, names.WATCHDOG, self._on_watchdog)
        self.listen(DiagnosticArray, names.POLICY_STATUS, self._on_policy, RECENT)
        motions = {
            names.START: self._start,
            names.HOME: supervisor.home,
            names.PUT_BACK: supervisor.put_back,
            names.RECOVER: supervisor.recover,
        }
        self._requests = Requests(supervisor, motions)
        self._reply = self.create_publisher(DiagnosticArray, names.REPLY, 5)
        self.listen(KeyValue, names.REQUEST, self._on_request, RECENT)
        for name, begin in motions.items():
            self._serve(name, begin)
        self._serve(names.STOP, supervisor.stop)
        self._serve(names.DISARM, supervisor.disarm)
        self._serve(names.GRIP, lambda: supervisor.move_fingers(closed=True))
        self._serve(names.RELEASE, lambda: supervisor.move_fingers(closed=False))
        self._episode_seconds = timing.episode_seconds
        self.add_on_set_parameters_callback(self._on_parameters)
        self.every(_TICK_SECONDS, self.tick)

    def connect(self, cell: Cell, dry_run: bool) -> Driver:
        address = self.parameter("robot_ip", "")
        if not address:
            raise InputError("the parameter robot_ip is required")
        if not (self.cell_file or dry_run):
            raise InputError("the parameter cell is required, unless dry_run is set")
        from cggt_robot.arm.franka import Franka

        self._on_hardware = is_hardware(address)
        time.sleep(DISCOVERY_SECONDS)  # Whoever else is there must be known before we serve.
        return Franka(address, cell, self.parameter("realtime", True))

    def close(self) -> None:
        self.supervisor.shut_down()
        self._driver.close()
        self._report()

    def on_action(self, message: Joy) -> None:
        age = (self.now_ns() - nanoseconds(message)) / 1e9
        self.supervisor.on_action(np.array(message.axes), age)
        self.tick()

    def tick(self) -> None:
        self.supervisor.tick()
        self._requests.tick()
        self._report()
        state = self.supervisor.state
        if state is not None and abs(state.time - self._published_time) >= _STATE_SECONDS:
            self._published_time = state.time
            self._publish(state, self.stamp_of(state))

    def stamp_of(self, state: ArmState) -> int:
        return self.now_ns()

    def _publish(self, state: ArmState, stamp: int) -> None:
        self._pose.publish(messages.pose_stamped(state.grip, stamp))
        positions = [*state.joints.tolist(), state.finger_gap / 2, state.finger_gap / 2]
        self._joints.publish(
            JointState(header=messages.header(stamp, ""), name=names.JOINTS, position=positions)
        )
        if self._wrench.get_subscription_count():
            self._wrench.publish(messages.wrench_stamped(self.supervisor.force.external, stamp))
        if self.supervisor.target is not None and self._target.get_subscription_count():
            self._target.publish(messages.pose_stamped(self.supervisor.target.pose, stamp))

    def _count_publishers(self, topic: str) -> int:
        return self.count_publishers(self.resolve_topic_name(topic))

    def _on_teleop(self, message: Joy) -> None:
        device, is_held = message.header.frame_id, any(message.buttons[:1])
        try:
            self.supervisor.on_teleop(device, np.array(message.axes), is_held)
        except RefusedError as error:
            self.get_logger().warning(f"a person cannot take over: {error}")
        self.tick()

    def _on_watchdog(self, message: DiagnosticArray) -> None:
        self.supervisor.on_watchdog(WatchdogStatus.read(message))

    def _on_policy(self, message: DiagnosticArray) -> None:
        self.supervisor.on_policy(PolicyStatus.read(message))

    def _on_request(self, message: KeyValue) -> None:
        """The key names the requester, and the value is a service's name or, later, empty."""
        reply = self._requests.hear(message.key, message.value)
        self._report()
        self._reply.publish(messages.status(reply, self.now_ns(), message.key))

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            for parameter in parameters:
                if parameter.name == "checkpoint":
                    self._use(str(parameter.value))
        except CggtError as error:
            return SetParametersResult(successful=False, reason=refusal_text(cause_of(error)))
        self._report()
        return SetParametersResult(successful=True)

    def _use(self, checkpoint: str) -> None:
        if self.supervisor.mode.is_moving:  # Before any file is read, which would stall the arm.
            raise RefusedError(f"the arm is {self.supervisor.mode}. Call stop first", Code.BUSY)
        spec = Checkpoint.read(checkpoint).spec
        check_fits(self._cell, spec)
        policy, is_given = policy_class(spec), "episode_seconds" in self._parameter_overrides
        seconds = self._episode_seconds if is_given else policy.episode_seconds
        self.supervisor.use_policy(checkpoint, policy.home(spec, self._cell), seconds)

    def _start(self) -> None:
        self.supervisor.start()
        reset = self._reset_policy.call_async(Trigger.Request())
        reset.add_done_callback(lambda _: self.supervisor.policy_was_reset())

    def _serve(self, name: str, act: Callable[[], None]) -> None:
        def serve(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            self._requests.tick()  # A motion that has ended must not pass its lease on.
            try:
                act()
                response.success, response.message = True, str(self.supervisor.mode)
            except CggtError as error:
                response.success, response.message = False, refusal_text(cause_of(error))
            self._report()
            return response

        self.create_service(Trigger, name, serve)

    def _report(self) -> None:
        status, (reported, reported_at) = self.supervisor.status(), self._reported
        if status == reported and time.monotonic() - reported_at < _REPORT_SECONDS:
            return
        self._reported = (status, time.monotonic())
        self.report(status.level, status.message, **status.values())
        if self._mode.get_subscription_count():
            self._mode.publish(markers.mode_markers(status))


def main() -> int:
    return run_node(ArmNode)


if __name__ == "__main__":
    sys.exit(main())
