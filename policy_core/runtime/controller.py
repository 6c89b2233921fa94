"""A policy for a driver of your own: libfranka's quantities in, and a safe target out."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from policy_core.errors import InputError
from policy_core.force import ForceEstimator
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.kinematics import grip_in_base
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.late_fingers import LateFingers
from policy_core.reasons import Doubt, Reason
from policy_core.runtime.observation import RobotState, as_pose, numbers
from policy_core.runtime.output import PolicyOutput
from policy_core.runtime.parts import check_fits, load_policy
from policy_core.safety import METRES_PER_ACTION, SafetyFilter, Target, UnsafeError, lowered
from policy_core.spec import CONTROL_HZ

_MOST_MISMATCH = (0.03, 10.0)  # Metres and degrees between O_T_EE and joints read a moment apart.
_EMPTY_GAP = 0.002  # Metres from shut, or from open, within which the fingers hold nothing.
_ON_SUPPORT = 0.005  # Metres from where an object was taken or felt, or from the filter's floor.
_SUPPORT_FORCE = 3.0  # Newtons upwards, beyond the object's weight.


@dataclass(frozen=True)
class Command:
    """What a driver should do until the next step."""

    target: np.ndarray
    """The 4x4 `O_T_EE` to pull towards, after the safety filter."""
    close_fingers: bool
    payload: float
    """The newtons that a held object weighs, by which the driver should push up."""
    output: PolicyOutput
    """The policy's own answer, with its mask, and its concepts in the base frame."""

    @property
    def opening(self) -> float | None:
        """The gap that the policy wants between open fingers, if it has a wish."""
        return self.output.opening

    @property
    def doubt(self) -> str | None:
        """With one, `target` holds the arm where it was, and the fingers keep their command."""
        return self.output.doubt

    @property
    def reason(self) -> Reason | None:
        return self.output.reason

    @property
    def is_done(self) -> bool:
        return self.output.is_done


class Controller:
    """Runs a checkpoint in a cell, in the base frame. Call `step` twenty times a second."""

    def __init__(
        self, checkpoint: str | Path, cell: Cell | str | Path, device: str = "cpu"
    ) -> None:
        self.cell = cell = cell if isinstance(cell, Cell) else Cell.read(Path(cell))
        self.policy = load_policy(checkpoint, device)
        check_fits(cell, self.policy.spec)
        self.policy.use_base_frame(cell)
        box = (cell.workspace.low, cell.workspace.high)
        self._hand, self._filter = (
            cell.fingers.hand,
            SafetyFilter(cell.limits, box, cell.table_height),
        )
        self.reset()

    def reset(self, target: ArrayLike | None = None, place: ArrayLike | None = None) -> None:
        """Begin an episode. At its first step the arm must be at rest, with empty fingers."""
        self.policy.reset(target, place)
        self._force = ForceEstimator(self.cell.limits)
        self._last: Target | None = None
        self._held: Pose | None = None
        self._closing: LateFingers | None = None
        self._seconds, self._lowered_to = 0.0, np.inf
        self._support: np.ndarray | None = None
        self._stop: Doubt | None = None
        """It stands until the next `reset`."""

    def step(
        self,
        rgb: np.ndarray,
        depth: np.ndarray,
        *,
        intrinsics: Intrinsics | ArrayLike,
        O_T_EE: Pose | ArrayLike,
        joints: ArrayLike,
        finger_gap: float,
        force: ArrayLike,
    ) -> Command:
        """`O_T_EE` is a 4x4 matrix, or libfranka's 16 numbers. `force` is `O_F_ext_hat_K`, or its
        first three numbers."""
        robot = RobotState(self._grip_pose(O_T_EE), finger_gap, joints)
        self._check_joints(robot)
        # libfranka counts what the robot exerts.
        reading = -numbers("force", force, (6,) if np.size(force) == 6 else (3,))[:3]
        output = self.policy.step(rgb, depth, intrinsics, self.cell.camera.pose, robot)
        last = self._last or self._begin(robot, reading)
        self._seconds += 1 / CONTROL_HZ
        # Closed fingers that are still nearly open may be round an object as wide as they go.
        is_loaded = last.gripper_closed and robot.finger_gap > _EMPTY_GAP
        self._weigh(robot, reading, is_loaded)
        output = output.doubted(self._stop)
        if output.doubt or output.is_done:
            # A target that followed the measured pose would sink under the payload.
            self._held = self._held or robot.grip_pose
            self._last = Target(self._held, last.gripper_closed)
        else:
            would_drop = is_loaded and output.action[6] < 0 and not self._is_supported(robot)
            self._lowered_to = self._lowered_to if would_drop else np.inf
            action = self._lowering(robot.grip_pose.position[2]) if would_drop else output.action
            self._held, self._last = None, self._target(action, robot, last)
        target = self._last.pose @ self._hand.grip_in_end_effector.inverse()
        return Command(target.matrix, self._last.gripper_closed, self._force.payload, output)

    def _lowering(self, height: float) -> np.ndarray:
        before = min(self._lowered_to, height)
        self._lowered_to = lowered(before, height, 1 / CONTROL_HZ, self.cell.limits)
        return np.array([0, 0, (self._lowered_to - height) / METRES_PER_ACTION, 0, 0, 0, 1])

    def _target(self, action: np.ndarray, robot: RobotState, last: Target) -> Target:
        grip, gap = robot.grip_pose, robot.finger_gap
        if pose := self._closing and self._closing.pose_to_keep(self._seconds, gap):
            return Target(self._filter.admit(pose, grip, is_landing=True), True)
        target = self._filter.target(action, grip, self._force.contact)
        if target.gripper_closed != last.gripper_closed:
            self._closing = LateFingers(self._seconds, grip, gap) if target.gripper_closed else None
        return target

    def _grip_pose(self, end_effector: Pose | ArrayLike) -> Pose:
        if not isinstance(end_effector, Pose) and np.shape(end_effector) == (16,):
            end_effector = np.reshape(end_effector, (4, 4)).T
        return as_pose("O_T_EE", end_effector) @ self._hand.grip_in_end_effector

    def _check_joints(self, robot: RobotState) -> None:
        joints = numbers("joints", robot.joints, (7,))  # type: ignore[arg-type]
        metres, degrees = robot.grip_pose.distance_to(grip_in_base(joints, self._hand))
        if metres > _MOST_MISMATCH[0] or degrees > _MOST_MISMATCH[1]:
            raise InputError(
                f"O_T_EE is {metres * 1000:.0f} mm and {degrees:.0f} degrees from where the joints "
                "put it. Pass both from one robot state, with Desk's end effector set to the "
                "Franka Hand and the cell's fingers"
            )

    def _begin(self, robot: RobotState, reading: np.ndarray) -> Target:
        self._force.update(reading, np.inf, is_weighing=False)
        try:
            self._force.tare()
        except UnsafeError as error:
            self._stop = Doubt(Reason.TOO_MUCH_FORCE, str(error))
        is_closed = robot.finger_gap < self._hand.opening - _EMPTY_GAP
        if self._is_part_open(robot.finger_gap):
            sentence = "the fingers are not open, and may hold an object: open them, and reset"
            self._stop = Doubt(Reason.WRONG_ROBOT_STATE, sentence)
        self._filter.reset(robot.grip_pose, is_closed)
        self._filter.enter_from(robot.grip_pose.position)
        return Target(robot.grip_pose, is_closed)

    def _is_part_open(self, gap: float) -> bool:
        return _EMPTY_GAP < gap < self._hand.opening - _EMPTY_GAP

    def _weigh(self, robot: RobotState, reading: np.ndarray, is_loaded: bool) -> None:
        force = self._force
        force.update(reading, 1 / CONTROL_HZ, is_weighing=is_loaded)
        if not is_loaded:
            force.payload = 0.0
        if not is_loaded or force.external[2] > _SUPPORT_FORCE:
            self._support = robot.grip_pose.position
        try:
            self._filter.check_force(force.contact)
        except UnsafeError as error:
            self._stop = self._stop or Doubt(Reason.TOO_MUCH_FORCE, str(error))
        if is_loaded and force.is_overloaded(not self._is_supported(robot)):
            sentence = f"the object weighs more than the {force.max_payload:.0f} N that is allowed"
            self._stop = self._stop or Doubt(Reason.TOO_HEAVY, sentence)

    def _is_supported(self, robot: RobotState) -> bool:
        """Whether an object in the fingers stands on something."""
        here = robot.grip_pose.position
        is_there = self._support is not None and np.linalg.norm(here - self._support) < _ON_SUPPORT
        return bool(is_there or here[2] < self._filter.low[2] + _ON_SUPPORT)
