"""The robot's own arm node, with a simulated arm behind it."""

from __future__ import annotations

import sys
import time

import rclpy
from sensor_msgs.msg import JointState, Joy

from cggt_robot.arm.driver import ArmError, ArmState, Driver
from cggt_robot.messages import NEWEST
from cggt_robot.nodes.arm import ArmNode
from cggt_robot.nodes.base import CggtNode, run_node
from cggt_sim import names, wire
from cggt_sim.graph import ARMS, FRANKY_SIM_ADDRESS
from policy_core.errors import choose
from policy_core.io.cell import Cell
from policy_core.safety import Target
from policy_core.sensing.images import nanoseconds

_START_SECONDS = 180.0


class TopicArm:
    """Reaches the cell's arm by topic. A command is stamped as the last frame answered."""

    def __init__(self, node: CggtNode) -> None:
        self._state: ArmState | None = None
        self._target: Target | None = None
        self._answered, self._payload = 0, 0.0
        self._commands = node.create_publisher(JointState, names.COMMAND, 1)
        node.create_subscription(JointState, names.STATE, self._on_state, NEWEST)
        deadline = time.monotonic() + _START_SECONDS
        while self._state is None and time.monotonic() < deadline and not node.is_ending():
            rclpy.spin_once(node, timeout_sec=0.1)

    def read(self) -> ArmState:
        if self._state is None:
            raise ArmError("the simulated cell has not started")
        return self._state

    def command(self, target: Target) -> None:
        self._target = target
        self.answer(self._answered)

    def hold(self, target: Target) -> None:
        """robosuite's controller has no friction to overcome."""
        self.command(target)

    def carry(self, newtons: float) -> None:
        """It goes out with the next command or answer."""
        self._payload = float(newtons)

    def move_fingers(self, closed: bool) -> None:
        self.command(Target(self._target.pose if self._target else self.read().grip, closed))

    def disarm(self) -> None:
        """Nothing can guide robosuite's arm, so it stays at its last target."""

    def answer(self, stamp_ns: int) -> None:
        self._answered = stamp_ns
        self._commands.publish(wire.from_target(self._target, self._payload, stamp_ns))

    def recover(self) -> None:
        """robosuite's arm has no reflex to clear."""

    def close(self) -> None:
        """The cell keeps the last target."""

    def _on_state(self, message: JointState) -> None:
        self._state = wire.to_state(message)


class SimArmNode(ArmNode):
    _topic_arm: TopicArm | None = None

    def connect(self, cell: Cell, dry_run: bool) -> Driver:
        wire.mark_simulated(self)
        if choose("arm", self.parameter("arm", "sim"), ARMS) == "sim":
            self._topic_arm = TopicArm(self)
            return self._topic_arm
        from cggt_robot.arm.franka import Franka

        # The cell's clock starts once franky-sim is listening, and only if it is ours.
        deadline = time.monotonic() + _START_SECONDS
        while self.now_ns() == 0:
            if time.monotonic() > deadline or self.is_ending():
                raise ArmError("the simulated cell has not started")
            rclpy.spin_once(self, timeout_sec=0.1)
        return Franka(FRANKY_SIM_ADDRESS, cell, realtime=False)

    def on_action(self, message: Joy) -> None:
        super().on_action(message)
        if self._topic_arm is not None:
            self._topic_arm.answer(nanoseconds(message))

    def stamp_of(self, state: ArmState) -> int:
        return self.now_ns() if self._topic_arm is None else round(state.time * 1e9)


def main() -> int:
    return run_node(SimArmNode)


if __name__ == "__main__":
    sys.exit(main())
