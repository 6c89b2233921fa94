"""The only way to the driver. Each state is checked as it is read, and each target is filtered."""

from __future__ import annotations

import math

import numpy as np

from cggt_robot.arm.driver import ArmError, ArmState, Driver, HandError, LinkError
from cggt_robot.arm.grasp import GraspTracker
from cggt_robot.status.codes import (
    NO_CAUSE,
    WHILE_HOLDING,
    Code,
    FaultError,
    RefusedError,
    StopError,
    cause_of,
)
from policy_core.force import GRAVITY, ForceEstimator
from policy_core.io.cell import Cell
from policy_core.safety import SafetyFilter, Target, UnsafeError


class Actuator:
    """In a dry run, no target reaches the driver."""

    def __init__(self, driver: Driver, cell: Cell, dry_run: bool) -> None:
        self._driver, self.dry_run = driver, dry_run
        box = (cell.workspace.low, cell.workspace.high)
        self.filter = SafetyFilter(cell.limits, box, cell.table_height)
        self.grasp, self.force = GraspTracker(cell.fingers.opening), ForceEstimator(cell.limits)
        self.waiting = NO_CAUSE
        self._opening = self._widest = cell.fingers.opening
        self.state: ArmState | None = None
        self.target: Target | None = None
        """None while no motion of ours runs."""

    @property
    def is_holding(self) -> bool:
        return self.grasp.is_loaded and not self.dry_run

    def known_state(self) -> ArmState:
        assert self.state is not None
        return self.state

    def read(self, *, may_weigh: bool) -> ArmState:
        """With `may_weigh`, a downward force on loaded fingers is taken for a payload."""
        try:
            state = self._driver.read()
        except HandError:
            raise
        except ArmError as error:  # The robot has ended our motion, or is about to.
            self.state, self.target = None, None
            self.waiting = cause_of(error) if isinstance(error, LinkError) else NO_CAUSE
            raise
        pose = np.r_[state.grip.position, state.grip.rotation.flat]
        if not np.isfinite(np.r_[state.time, state.finger_gap, state.force, pose]).all():
            raise FaultError("the arm's state holds NaN or infinity", Code.BAD_ARM_STATE)
        seconds = math.inf if self.state is None else max(state.time - self.state.time, 0)
        self.state, self.waiting = state, state.robot_mode.value
        self.grasp.update(state)
        self.force.update(state.force, seconds, is_weighing=self.is_holding and may_weigh)
        if not self.is_holding:
            self.force.payload = 0.0
        self._driver.carry(self.force.payload)
        return state

    def tare(self) -> None:
        try:
            self.force.tare()
        except UnsafeError as error:
            raise RefusedError(*cause_of(error)) from None

    def check_payload(self) -> None:
        force, target = self.force, self.target
        rises = target and target.pose.position[2] > self.known_state().grip.position[2]
        if self.is_holding and rises and force.is_overloaded(self.grasp.is_airborne):
            if not self.grasp.is_airborne:  # Its support takes the weight again.
                force.payload = 0.0
                self._driver.carry(0.0)
            most = f"the arm lifts up to {force.max_payload / GRAVITY:.1f} kg. {WHILE_HOLDING}"
            raise StopError(f"the object is too heavy or stuck: {most}", Code.TOO_HEAVY)

    def command(self, target: Target, *, firmly: bool, by_action: bool, room_below: bool) -> None:
        """In a dry run, the arm is taken to follow any motion of its own."""
        grasp = self.grasp
        pose = self.filter.admit(
            target.pose,
            target.pose if self.dry_run and not by_action else self.known_state().grip,
            # A held object reaches further down than the camera's check of the room does.
            is_landing=self.is_holding or not (room_below and by_action),
            is_lifting_off=self.is_holding and not grasp.is_airborne,
        )
        would_drop = self.is_holding and grasp.is_closed and grasp.is_airborne
        # The fingers let go only as wide as they came in, since there may be no more room.
        if target.opening is not None and not self.is_holding:
            self._opening = min(target.opening, self._widest)
        self.target = Target(pose, target.gripper_closed or would_drop, self._opening)
        if self.dry_run:
            return
        try:
            (self._driver.hold if firmly else self._driver.command)(self.target)
        except ArmError:
            self.target = None
            raise
        grasp.command(self.target.gripper_closed, on_support=by_action)

    def move_fingers(self, closed: bool) -> None:
        self._driver.move_fingers(closed)
        self.grasp.command(closed)
        self._opening = self._widest
        if self.target is not None:
            self.target = Target(self.target.pose, closed, self._opening)

    def end_motion(self) -> None:
        self._driver.disarm()
        self.target = None
