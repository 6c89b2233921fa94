"""A Panda or FR3 through franky: one long-lived impedance motion that acts like robosuite's."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

import franky
import numpy as np

from cggt_robot.arm.driver import ELBOW, STRAIGHTEST_ELBOW, ArmError, ArmState
from cggt_robot.arm.hand import Hand
from policy_core.cell import Cell
from policy_core.geometry import Pose
from policy_core.safety import STIFFNESS_PER_KG, Target

GRIP_IN_END_EFFECTOR = Pose.from_rotvec((0, 0, -0.0069), (0, 0, -np.pi / 2))
"""robosuite's grip site in the frame of `O_T_EE`, with Desk's default Franka Hand."""
HOME_POSTURE = np.array([0, np.pi / 16, 0, -np.pi * 5 / 6, 0, np.pi - 0.2, np.pi / 4])
JOINT_LIMITS = {
    "panda": (
        (-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973),
        (2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973),
    ),
    "fr3": (
        (-2.7437, -1.7837, -2.9007, -3.0421, -2.8065, 0.5445, -3.0159),
        (2.7437, 1.7837, 2.9007, -0.1518, 2.8065, 4.5169, 3.0159),
    ),
}
ERROR_CLIP = np.array([0.025, 0.025, 0.02])
_GAIN_REFRESH_SECONDS = 0.045
_POSTURE_STIFFNESS = 5.0
_FRICTION_SHARE = 0.8  # Compensating all of it would make a joint with less friction run away.
_WRONG_WHEEL = (
    "franky's libfranka does not match the robot's system version. An FR3 on 5.9 or later takes "
    "franky-control from PyPI; a Panda takes franky's wheel for libfranka 0.9.2, and an older FR3 "
    "the wheel for its own version, both from franky's wheel index"
)


class WrongWheelError(ArmError):
    """franky was built for another system version."""


def grip_pose(end_effector: franky.Affine) -> Pose:
    return (
        Pose(end_effector.matrix[:3, 3].copy(), end_effector.matrix[:3, :3].copy())
        @ GRIP_IN_END_EFFECTOR
    )


def end_effector_pose(grip: Pose) -> franky.Affine:
    pose = grip @ GRIP_IN_END_EFFECTOR.inverse()
    return franky.Affine(pose.position, pose.xyzw)


def task_inertia(mass: np.ndarray, jacobian: np.ndarray, most_kg: float) -> np.ndarray:
    """Position and rotation blocks apart, as robosuite has them, each capped in every direction."""
    mobility, inertia = jacobian @ np.linalg.solve(mass, jacobian.T), np.zeros((6, 6))
    for block, most in ((slice(3), most_kg), (slice(3, 6), 0.4)):
        values, axes = np.linalg.eigh(mobility[block, block])
        inertia[block, block] = axes / np.maximum(values, 1 / most) @ axes.T
    return (inertia + inertia.T) / 2


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Turn libfranka's exceptions into ones that say what to do."""
    try:
        yield
    except franky.IncompatibleVersionException as error:
        raise WrongWheelError(f"{_WRONG_WHEEL} ({error})") from None
    except franky.RealtimeException as error:
        raise ArmError(f"no real-time scheduling; run `cggt-robot doctor` ({error})") from None
    except franky.NetworkException as error:
        raise ArmError(f"the link to the arm is down: is FCI active in Desk? ({error})") from None
    except franky.ControlException as error:
        raise ArmError(
            f"the robot stopped its motion, by reflex or button: {str(error).splitlines()[0]}"
        ) from None
    except franky.Exception as error:
        raise ArmError(f"the robot refused: {error}") from None


def connect(address: str, cell: Cell, realtime: bool) -> franky.Robot:
    """Where it may, libfranka gives the calling thread real-time priority, whatever `realtime` is.
    franky's control thread inherits that, and so does any process that the caller then starts."""
    config = franky.RealtimeConfig.Enforce if realtime else franky.RealtimeConfig.Ignore
    with explained():
        return franky.Robot(
            address, default_force_threshold=cell.dynamics.reflex_force, realtime_config=config
        )


class Franka:
    """No motion starts before the first command, so until then the arm can be guided by hand."""

    def __init__(self, address: str, cell: Cell, realtime: bool = True) -> None:
        self._address, self._cell, self._realtime = address, cell, realtime
        # The spring at its clip must stay under the force limit, whichever way it pulls.
        self._most_kg = cell.limits.max_force / STIFFNESS_PER_KG / ERROR_CLIP.max()
        self._tracker: franky.CartesianImpedanceTracker | None = None
        self._link_lost: str | None = None
        self._has_stopped = False
        self._gains_time = 0.0
        self._connect()

    def read(self) -> ArmState:
        if self._link_lost:
            raise ArmError(self._link_lost)  # Asking again would block for a second.
        with explained():
            try:
                if self._tracker is not None and self._robot.poll_motion():
                    self._tracker, self._has_stopped = None, True
                    raise ArmError("the robot ended its motion")
                state = self._robot.state
            except franky.NetworkException as error:
                self._link_lost = f"the link to the arm is lost ({error})"
                raise
            except franky.ControlException:
                self._tracker, self._has_stopped = None, True
                raise
        # libfranka counts force that the robot exerts as positive.
        force = -np.array(state.O_F_ext_hat_K[:3])
        return ArmState(
            state.time.to_sec(), np.array(state.q), grip_pose(state.O_T_EE), force, self._hand.gap
        )

    def command(self, target: Target) -> None:
        if self._link_lost or self._has_stopped:
            raise ArmError(self._link_lost or "the robot has stopped its motion")
        with explained():
            if self._tracker is None:
                self._tracker = self._start_tracker()
            elif time.monotonic() - self._gains_time > _GAIN_REFRESH_SECONDS:
                self._tracker.set_gains(gains=self._gains())
            self._tracker.set_target(end_effector_pose(target.pose))
        self._hand.want(target.gripper_closed)

    def recover(self) -> None:
        """After a fault of ours the motion lives on, and keeps holding."""
        try:
            self.read()
        except ArmError:
            self.close()
            self._connect()
        if self._tracker is None:
            with explained():
                self._robot.recover_from_errors()
        self._has_stopped = False

    def close(self) -> None:
        self._hand.close()
        if self._tracker is not None and not self._link_lost:
            with contextlib.suppress(franky.Exception):
                self._tracker.stop()
        self._tracker = None

    def _connect(self) -> None:
        self._link_lost = "the arm is not connected"
        # A robot takes one client at a time, so the old connection must go first.
        self._robot: franky.Robot = None
        self._robot = connect(self._address, self._cell, self._realtime)
        with explained():
            self._hand = Hand(self._address, self._cell.dynamics.grasp_force)
        self._link_lost = None

    def _gains(self) -> franky.CartesianImpedanceGains:
        """robosuite scales its spring by the task's inertia; franky takes newtons per metre."""
        state, model = self._robot.state, self._robot.model
        mass = np.reshape(model.mass(state), (7, 7)) + np.diag(self._cell.dynamics.rotor_inertia)
        inertia = task_inertia(
            mass, np.array(model.zero_jacobian(franky.Frame.EndEffector, state)), self._most_kg
        )
        gains = franky.CartesianImpedanceGains()
        gains.stiffness = STIFFNESS_PER_KG * inertia
        gains.damping = 2 * STIFFNESS_PER_KG**0.5 * inertia
        self._gains_time = time.monotonic()
        return gains

    def _start_tracker(self) -> franky.CartesianImpedanceTracker:
        lower, upper = np.array(JOINT_LIMITS[self._cell.robot])
        upper[ELBOW] = STRAIGHTEST_ELBOW
        friction = _FRICTION_SHARE * np.array(self._cell.dynamics.friction)
        return franky.CartesianImpedanceTracker(
            self._robot,
            gains=self._gains(),
            translational_error_clip=ERROR_CLIP,
            rotational_error_clip=np.full(3, 0.25),
            posture_task=franky.PostureTask(HOME_POSTURE, _POSTURE_STIFFNESS, max_torque=2.0),
            friction=franky.FrictionCompensationParams(
                coulomb=friction, max_torque=friction + 0.01
            ),
            lower_joint_limits=lower,
            upper_joint_limits=upper,
        )
