"""The simulated arm's state and commands, as lists of numbers in a JointState."""

from __future__ import annotations

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty

from cggt_robot import messages, names
from cggt_robot.arm.driver import ArmState
from policy_core.geometry.pose import Pose
from policy_core.safety import Target
from policy_core.sensing.images import nanoseconds


def mark_simulated(node: Node) -> None:
    """No real arm moves while it can see this mark. Make it before any publisher or client."""
    node.create_publisher(Empty, names.SIMULATED, 1)


def _numbers(pose: Pose) -> list[float]:
    return [*pose.position.tolist(), *pose.rotation.ravel().tolist()]


def _pose(numbers: np.ndarray) -> Pose:
    return Pose(numbers[:3], numbers[3:12].reshape(3, 3))


def from_state(state: ArmState, stamp_ns: int) -> JointState:
    numbers = [*_numbers(state.grip), state.finger_gap, *state.joints.tolist()]
    return JointState(
        header=messages.header(stamp_ns), position=numbers, effort=state.force.tolist()
    )


def to_state(message: JointState) -> ArmState:
    numbers = np.array(message.position)
    return ArmState(
        nanoseconds(message) / 1e9,
        numbers[13:],
        _pose(numbers),
        np.array(message.effort),
        numbers[12],
    )


def from_target(target: Target | None, payload: float, stamp_ns: int) -> JointState:
    numbers = (
        []
        if target is None
        else [*_numbers(target.pose), float(target.gripper_closed), target.opening or 0.0]
    )
    return JointState(header=messages.header(stamp_ns), position=numbers, effort=[payload])


def to_target(message: JointState) -> Target | None:
    numbers = np.array(message.position)
    return Target(_pose(numbers), bool(numbers[12]), numbers[13] or None) if numbers.size else None
