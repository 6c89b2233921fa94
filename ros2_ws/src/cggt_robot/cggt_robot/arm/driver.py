"""What the supervisor needs from an arm, real or simulated."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cggt_robot.status.codes import NO_CAUSE, Cause, Code, FaultError
from policy_core.geometry.pose import Pose
from policy_core.safety import Target

ELBOW = 3
STRAIGHTEST_ELBOW = -0.55
"""Radians. The arm is longest at -0.467. Past that, pulling the hand in locks the elbow."""
_SINGULAR = Cause(
    "the robot gives no estimate of force, as happens near a singularity. "
    "Disarm, and guide the arm into a more bent posture",
    Code.NO_FORCE_ESTIMATE,
)


class ArmError(FaultError):
    """The arm has stopped by itself or cannot be reached."""

    code = Code.ROBOT_ERROR


class LinkError(ArmError):
    """There is no link to the arm. The driver keeps trying to make one."""

    code = Code.LINK_LOST


class HandError(ArmError):
    """The Hand did not do as it was told."""

    code = Code.HAND_FAILED


class RobotMode(enum.Enum):
    """The robot's own mode. The value says what keeps it from moving, and what to press."""

    READY = NO_CAUSE
    REFLEX = Cause(
        "the robot is in a reflex. Free the arm, then run `cggt-robot recover`", Code.REFLEX
    )
    USER_STOP = Cause(
        "the user stop is pressed. Release it; on an FR3, also choose Execution in Desk",
        Code.USER_STOP,
    )
    GUIDING = Cause("the arm is being guided. Let go of the guiding buttons", Code.GUIDING)
    RECOVERING = Cause("the robot is clearing an error. Wait for it", Code.RECOVERING)
    LOCKED = Cause(
        "the robot is not ready. Unlock the joints in Desk, and confirm any message there",
        Code.LOCKED,
    )


@dataclass(frozen=True)
class ArmState:
    """In the base frame."""

    time: float
    """Seconds on the robot's own clock, which a simulated arm runs at its own pace."""
    joints: np.ndarray
    grip: Pose
    """robosuite's grip site."""
    force: np.ndarray
    """What the world exerts on the arm, as the robot estimates it: with a bias."""
    finger_gap: float
    fingers_are_moving: bool = False
    robot_mode: RobotMode = RobotMode.READY
    hand_mismatch: str = ""
    """How the hand that the robot reports differs from the cell's, if it does."""
    force_is_known: bool = True

    @property
    def problem(self) -> Cause:
        """Why the arm must not move on this state, if it must not."""
        if self.hand_mismatch:
            return Cause(self.hand_mismatch, Code.WRONG_END_EFFECTOR)
        return NO_CAUSE if self.force_is_known else _SINGULAR


class Driver(Protocol):
    def read(self) -> ArmState:
        """The latest state. Raises ArmError once for each mishap, and LinkError while it lasts."""

    def command(self, target: Target) -> None:
        """Pull towards the target until the next one. Never blocks."""

    def hold(self, target: Target) -> None:
        """Stay at the target, firmly."""

    def carry(self, newtons: float) -> None:
        """From now on, push up by this much, so that a held object does not pull the hand down."""

    def move_fingers(self, closed: bool) -> None:
        """Start to close or open them, and leave the arm as it is."""

    def disarm(self) -> None:
        """End the motion, and leave the arm to the robot's own control."""

    def recover(self) -> None:
        """Clear a reflex, or raise what stands in the way. It starts no motion."""

    def close(self) -> None: ...
