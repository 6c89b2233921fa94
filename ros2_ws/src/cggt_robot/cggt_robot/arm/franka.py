"""A Panda or FR3 through franky."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import franky
import numpy as np

from cggt_robot.arm.driver import ArmError, ArmState, LinkError, RobotMode
from cggt_robot.arm.impedance import FOLLOWING, HOLDING, ImpedanceGains
from cggt_robot.arm.link import Link, Reconnector, explained
from cggt_robot.arm.realtime import require_realtime
from policy_core.geometry import hand as hand_shape
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.safety import Target

_GRIP_IN_END_EFFECTOR = hand_shape.FRANKA_HAND.grip_in_end_effector
_CONNECT_SECONDS = 3.0
_VELOCITY_SECONDS = 0.005  # Over less, a difference of positions is mostly noise.
_MODES = {
    franky.RobotMode.Idle: RobotMode.READY,
    franky.RobotMode.Move: RobotMode.READY,
    franky.RobotMode.Reflex: RobotMode.REFLEX,
    franky.RobotMode.UserStopped: RobotMode.USER_STOP,
    franky.RobotMode.Guiding: RobotMode.GUIDING,
    franky.RobotMode.AutomaticErrorRecovery: RobotMode.RECOVERING,
    franky.RobotMode.Other: RobotMode.LOCKED,
}


def _pose(affine: franky.Affine) -> Pose:
    matrix = np.array(affine.matrix)
    return Pose(matrix[:3, 3], matrix[:3, :3])


def grip_pose(end_effector: franky.Affine) -> Pose:
    return _pose(end_effector) @ _GRIP_IN_END_EFFECTOR


def end_effector_pose(grip: Pose) -> franky.Affine:
    pose = grip @ _GRIP_IN_END_EFFECTOR.inverse()
    return franky.Affine(pose.position, pose.xyzw)


def robot_mode(state: franky.RobotState) -> RobotMode:
    return _MODES[state.robot_mode]


def hand_mismatch(state: franky.RobotState, cell: Cell) -> str:
    """How Desk's end-effector frame differs from the cell's, if it does."""
    hand = cell.fingers.hand
    found, expected = _pose(state.F_T_EE), hand.end_effector_in_flange
    length = hand.flange_to_end_effector
    is_in_place = np.linalg.norm(found.position - expected.position) < 0.001
    if is_in_place and np.abs(found.rotation - expected.rotation).max() < np.radians(0.5):
        return ""
    metres, degrees = found.distance_to(expected)
    return (
        f"Desk's end-effector frame is {metres * 1000:.1f} mm and {degrees:.1f} degrees from the "
        f"cell's, which is the Franka Hand's at {length * 1000:.1f} mm. Mend it in Desk, under "
        "Settings, End-Effector, or set fingers.extra_length in the cell file"
    )


class Franka:
    """It makes its link again whenever that is lost. Only a command starts a motion."""

    def __init__(self, address: str, cell: Cell, realtime: bool = True) -> None:
        if realtime:
            require_realtime()
        self._address, self._cell = address, cell
        self._target, self._payload = Pose(), 0.0
        self._time, self._position, self._velocity = -np.inf, np.zeros(3), np.zeros(3)
        self._link: Link | Reconnector = Reconnector(address, cell, f"waiting for {address}")
        self._motion: tuple[ImpedanceGains, franky.CartesianImpedanceTracker] | None = None
        self._has_stopped = False
        with contextlib.suppress(LinkError), self._linked(_CONNECT_SECONDS):
            pass

    def read(self) -> ArmState:
        with self._linked() as link:
            if self._motion is not None:
                self._check_motion(link.robot)
            state = link.robot.state
            fingers = link.hand.read()
        self._see_hand(state.time.to_sec(), grip_pose(state.O_T_EE).position)
        return ArmState(
            state.time.to_sec(),
            np.array(state.q),
            grip_pose(state.O_T_EE),
            -np.array(state.O_F_ext_hat_K[:3]),  # libfranka counts what the robot exerts.
            *fingers,
            robot_mode(state),
            hand_mismatch(state, self._cell),
            force_is_known=bool(np.any(state.O_F_ext_hat_K)),  # It is all zeros at a singularity.
        )

    def command(self, target: Target) -> None:
        self._pull(FOLLOWING, target)

    def hold(self, target: Target) -> None:
        self._pull(HOLDING, target)

    def carry(self, newtons: float) -> None:
        if newtons != self._payload:
            self._payload = newtons
            self._aim()

    def move_fingers(self, closed: bool) -> None:
        with self._linked() as link:
            link.hand.move(closed)

    def disarm(self) -> None:
        if self._motion is not None:
            with contextlib.suppress(franky.Exception):  # Then the robot has ended it already.
                self._motion[1].stop()
        self._motion, self._has_stopped = None, False
        if isinstance(self._link, Link):
            self._link.hand.forget()

    def recover(self) -> None:
        """After a fault of ours the motion lives on, and keeps holding."""
        with self._linked(_CONNECT_SECONDS) as link:
            can_recover = robot_mode(link.robot.state) in (RobotMode.REFLEX, RobotMode.READY)
            if can_recover and self._motion is None:
                link.robot.recover_from_errors()
            link.hand.forget()
        self._has_stopped = False

    def close(self) -> None:
        self.disarm()
        (self._link.hand if isinstance(self._link, Link) else self._link).close()

    @contextlib.contextmanager
    def _linked(self, seconds: float = 0.0) -> Iterator[Link]:
        if isinstance(self._link, Reconnector):
            self._link = self._link.take(seconds)
        try:
            with explained():
                yield self._link
        except LinkError as error:
            self._has_stopped |= self._motion is not None
            self._link.hand.close()
            # A robot takes one client at a time, so nothing may keep the old connection.
            self._motion = None
            self._link = Reconnector(self._address, self._cell, str(error))
            raise

    def _check_motion(self, robot: franky.Robot) -> None:
        try:
            if not robot.poll_motion():
                return
            how = "it gave no reason"
        except (franky.ControlException, franky.CommandException) as error:
            how = str(error).splitlines()[0]
        self._motion, self._has_stopped = None, True
        raise ArmError(f"the robot stopped its motion ({how})")

    def _pull(self, gains: ImpedanceGains, target: Target) -> None:
        if self._has_stopped:
            raise ArmError("the robot has stopped its motion")
        with self._linked() as link:
            if self._motion is not None:  # Or new gains would restart a motion that has just ended.
                self._check_motion(link.robot)
            if self._motion is None or self._motion[0] != gains:
                self._motion = gains, gains.start(link.robot, self._cell)
            self._target = target.pose
            self._aim()
            link.hand.want(target.gripper_closed, target.opening)

    def _see_hand(self, time: float, position: np.ndarray) -> None:
        if abs(seconds := time - self._time) >= _VELOCITY_SECONDS:
            self._velocity = (position - self._position) / seconds
            self._time, self._position = time, position
            self._aim()

    def _aim(self) -> None:
        if self._motion is not None:
            gains, tracker = self._motion
            velocity = gains.velocity_to_lift(self._payload, self._cell)
            if gains is FOLLOWING:
                error = self._target.position - self._position
                velocity += gains.velocity_past_clip(error, self._velocity, self._cell)
            tracker.set_target(end_effector_pose(self._target), franky.Twist(velocity))
