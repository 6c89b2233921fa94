"""What a Franka does and franky-sim leaves out: reflexes, buttons, and the real Hand's ways."""

from __future__ import annotations

from typing import Any

import numpy as np
from franky_sim import franka_gripper_protocol as hand
from franky_sim import franka_robot_protocol as arm
from franky_sim.franka_robot_state import RobotMode

_CARTESIAN_REFLEX = 7  # Its place among libfranka's error flags.
_NOT_POSSIBLE = 1  # The status with which a setting or a recovery is refused.
_STALLED_METRES = 5e-6  # Of the gap, in one step.
_SQUEEZE_METRES = 0.001  # In one step. It raises the force by 500 N a second.
_DEEPEST_GOAL = -0.3
_BUTTONS = {"user_stop": RobotMode.kUserStopped, "guiding": RobotMode.kGuiding}


class RobotModes:
    """It replaces methods of franky-sim's classes, so a process can have only one."""

    def __init__(self, link: Any) -> None:
        self._link, self._hand = link, link.gripper_server
        self.force = np.zeros(3)
        """The robot's estimate of what the world exerts on the arm."""
        self._mode: RobotMode | None = None
        self._hand_refuses = self._is_singular = False
        self._width = self._squeeze = 0.0
        self._reflex_force = np.inf
        link._get_state_bytes = self._state_bytes
        for command, intercept in (
            (arm.SetCollisionBehaviorCommand, self._on_thresholds),
            (arm.AutomaticErrorRecoveryCommand, self._on_recovery),
            (arm.MoveCommand, self._on_move),
            (hand.GripperMoveCommand, self._on_fingers),
            (hand.GripperGraspCommand, self._on_grasp),
        ):
            _refuse_if(command, intercept)

    def feel(self, force: np.ndarray) -> None:
        """A reflex fires at the threshold that the client has set."""
        self.force = force
        if np.linalg.norm(force) > self._reflex_force and self._link.current_motion_id:
            self.inject("reflex")

    def squeeze(self) -> None:
        """Call it at each step. franky-sim's fingers are springs, which press a 40 mm object with
        20 N whatever is asked. The real Hand builds up the whole force once it has stalled."""
        fingers, before = self._hand._robot, self._width
        self._width = fingers.hand_width
        if not (self._hand._is_grasping or self._hand._motion_state.name == "GRASPING"):
            self._squeeze = 0.0
        elif abs(self._width - before) < _STALLED_METRES:
            self._squeeze = max(self._squeeze - _SQUEEZE_METRES, _DEEPEST_GOAL)
            fingers._hand_goal_width = self._squeeze

    def inject(self, fault: str) -> None:
        """A reflex lasts until a recovery, or until the user stop is pressed."""
        self._hand_refuses = fault == "hand_refuses"
        self._is_singular = fault == "singularity"
        if fault == "unhomed_hand":
            self._hand._max_width = 0.0
        elif fault == "reflex":
            self._enter(RobotMode.kReflex, arm.MoveStatus.kReflexAborted)
        elif fault in _BUTTONS:
            self._enter(_BUTTONS[fault], arm.MoveStatus.kEmergencyAborted)
        elif self._mode != RobotMode.kReflex:
            self._mode = None

    def _enter(self, mode: RobotMode, status: arm.MoveStatus) -> None:
        link, self._mode = self._link, mode
        if motion := link.current_motion_id:
            link.stop_motion(send_preemption_signal=False)
            link.reset_current_motion_id()
            arm.BaseCommand.send_response(link._tcp_socket, arm.RobotCommand.kMove, motion, status)

    def _on_thresholds(self, command: Any) -> bool:
        if self._mode is not None:
            command.reply(_NOT_POSSIBLE)
            return True
        self._reflex_force = command.upper_force_thresholds_nominal[0]
        return False

    def _on_recovery(self, command: Any) -> bool:
        if self._mode in _BUTTONS.values():
            command.reply(_NOT_POSSIBLE)
            return True
        self._mode = None
        return False

    def _on_move(self, command: Any) -> bool:
        if self._mode is not None:
            command.reply(arm.MoveStatus.kCommandNotPossibleRejected)
        return self._mode is not None

    def _on_fingers(self, command: Any, refuses: bool = False) -> bool:
        refuses |= self._hand_refuses or self._hand._max_width == 0
        if refuses:
            self._answer(command.command_type, command.command_id, hand.GripperCommandStatus.kFail)
        return refuses

    def _on_grasp(self, command: Any) -> bool:
        """A Hand that is grasping fails a second grasp."""
        return self._on_fingers(command, refuses=self._hand._is_grasping)

    def _answer(self, kind: hand.GripperCommand, command_id: int, status: int) -> None:
        socket = self._hand._tcp_socket
        arm.BaseCommand.send_response(socket, kind, command_id, status, b"", "H", "H")

    def _state_bytes(self) -> bytes:
        force = np.zeros(3) if self._is_singular else -self.force
        changes: dict[str, Any] = {"O_F_ext_hat_K": (*force, 0.0, 0.0, 0.0)}
        if self._mode is not None:
            changes["robot_mode"] = self._mode
        if self._mode == RobotMode.kReflex:
            flags = tuple(index == _CARTESIAN_REFLEX for index in range(41))
            changes |= {"errors": flags, "reflex_reason": flags}
        return self._link.robot_state.replace(**changes).pack_state()


def _refuse_if(command_class: Any, intercept: Any) -> None:
    """`intercept` sees each command first, and returns whether it has answered it."""
    handle = command_class.handle
    command_class.handle = lambda command, server: intercept(command) or handle(command, server)
