"""From a normalised action to a target that is safe to command. No ROS and no torch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from policy_core.errors import CggtError
from policy_core.geometry.pose import Pose, shortened
from policy_core.records import Record, Vector

# In robosuite an action of 1 sets a spring's target this far from the gripper.
METRES_PER_ACTION = 0.05
RADIANS_PER_ACTION = 0.5
STIFFNESS_PER_KG = 150.0
# A critically damped spring whose target stays ahead by d settles at this speed times d.
SPEED_PER_OFFSET = STIFFNESS_PER_KG**0.5 / 2
_TOUCHDOWN_SPEED = 0.012  # Metres a second. At 0.02, the blow of a rigid object can pass 25 N.
ARM_ACTIONS = 7
MAX_TURN = 1.6


class UnsafeError(CggtError):
    """An action, or the arm's state, after which the arm must hold."""


class Limits(Record):
    table_clearance: float = Field(0.019, ge=0, le=0.2)
    """Metres from the table to the grip point's lowest target. Fingertips reach 0.016 below it."""
    max_speed: float = Field(0.2, gt=0, le=0.5)
    """Metres a second."""
    max_descent_speed: float = Field(0.1, gt=0, le=0.5)
    """Metres a second downwards."""
    landing_speed: float = Field(0.05, gt=0, le=0.5)
    """Metres a second downwards near anything below the hand. It bounds the blow of a landing."""
    landing_height: float = Field(0.08, ge=0, le=1)
    """Metres from the grip point down to the table, or to an object, within which it is near."""
    max_turn_speed: float = Field(1.0, gt=0, le=3)
    """Radians a second."""
    max_turn: float = Field(MAX_TURN, gt=0, le=3)
    """Radians from the orientation in which the episode began."""
    yield_force: float = Field(8.0, gt=0, le=100)
    """Newtons. Above this, the target no longer pushes into the contact."""
    max_force: float = Field(25.0, gt=0, le=100)
    """Newtons. Above this, the arm holds. Keep it under the robot's reflex threshold."""
    gripper_debounce: int = Field(3, ge=1, le=20)
    """Actions in a row that must agree before the gripper changes."""


@dataclass(frozen=True)
class Target:
    pose: Pose
    gripper_closed: bool
    opening: float | None = None
    """The gap between the fingers while they are not closed, if that is to change."""


def checked_action(action: np.ndarray) -> np.ndarray:
    action = np.asarray(action, float)
    if action.shape != (ARM_ACTIONS,):
        raise UnsafeError(f"an action must have {ARM_ACTIONS} values, not {action.size}")
    if not np.isfinite(action).all():
        raise UnsafeError("the action holds NaN or infinity")
    if np.abs(action).max() > 1.001:
        raise UnsafeError(
            f"an action must lie in [-1, 1], and one value has the size {np.abs(action).max():.3g}"
        )
    return action


def lowered(target: float, hand: float, seconds: float, limits: Limits) -> float:
    """The height of a target that sets an object down, this much later. It sinks at a set speed,
    so that a stiffer arm lands no harder, and leads the hand by no more than a landing may."""
    return max(target - _TOUCHDOWN_SPEED * seconds, hand - limits.landing_speed / SPEED_PER_OFFSET)


class SafetyFilter:
    """Works in any frame whose z points up. Poses are those of robosuite's grip site."""

    def __init__(self, limits: Limits, workspace: tuple[Vector, Vector], table_z: float) -> None:
        self.limits, self._table_z = limits, table_z
        self.low, self.high = np.array(workspace, float)
        self.low[2] = max(self.low[2], table_z + limits.table_clearance)
        self.reset(Pose())

    def reset(self, start: Pose, gripper_closed: bool = False, now: Pose | None = None) -> None:
        """The hand's turn is limited from `start`. `now` is its pose, if it is elsewhere."""
        self._start, self._latched = start, now or start
        self._closed, self._disagreements = gripper_closed, 0
        self._way_in = (self.low, self.high)

    def enter_from(self, position: np.ndarray) -> None:
        """Let targets lead in from outside the box, where clipping them would yank the arm.

        Each may then be only as far outside as the one before.
        """
        limits = self.limits
        slowest = min(limits.max_speed, limits.max_descent_speed, limits.landing_speed)
        is_near = np.linalg.norm(self.inside(position) - position) * SPEED_PER_OFFSET <= slowest
        self._stretch_to(self.inside(position) if is_near else position)

    def inside(self, position: np.ndarray) -> np.ndarray:
        """The nearest point of the workspace."""
        return np.clip(position, self.low, self.high)

    def check_force(self, force: np.ndarray) -> None:
        newtons = float(np.linalg.norm(force))
        if not newtons <= self.limits.max_force:
            raise UnsafeError(
                f"external force of {newtons:.0f} N is over the {self.limits.max_force:g} N limit"
            )

    def target(self, action: np.ndarray, measured: Pose, force: np.ndarray) -> Target:
        """`force` is what the world exerts on the gripper."""
        action = checked_action(action)
        self.check_force(force)
        offset = self._yielding(action[:3] * METRES_PER_ACTION, force)
        position = self._position(offset, measured)
        rotation = self._rotation(action[3:6] * RADIANS_PER_ACTION, measured)
        return Target(Pose(position, rotation), self._gripper(action[6]))

    def admit(
        self, pose: Pose, measured: Pose, *, is_landing: bool = False, is_lifting_off: bool = False
    ) -> Pose:
        """The nearest pose that is in the box, and that pulls the arm no faster than its caps.

        The landing speed applies downwards if something may be close below the hand, and upwards
        while an object of unknown weight is being lifted off its support.
        """
        turn, reach = measured.turn_to(pose), self.limits.max_turn_speed / SPEED_PER_OFFSET
        rotation = _matrix(shortened(turn, reach)) @ measured.rotation
        offset, gentle = pose.position - measured.position, self.limits.landing_speed
        speeds = (-gentle if is_landing else -np.inf, gentle if is_lifting_off else np.inf)
        offset[2] = np.clip(offset[2], *np.divide(speeds, SPEED_PER_OFFSET))
        return Pose(self._position(offset, measured), rotation)

    def _yielding(self, offset: np.ndarray, force: np.ndarray) -> np.ndarray:
        newtons = float(np.linalg.norm(force))
        if newtons > self.limits.yield_force:
            return offset - min(0.0, offset @ force) * force / newtons**2
        return offset

    def _stretch_to(self, position: np.ndarray) -> None:
        self._way_in = (np.minimum(self.low, position), np.maximum(self.high, position))

    def _position(self, offset: np.ndarray, measured: Pose) -> np.ndarray:
        limits = self.limits
        is_landing = measured.position[2] < self._table_z + limits.landing_height
        descent = min(limits.max_descent_speed, limits.landing_speed if is_landing else np.inf)
        offset[2] = max(offset[2], -descent / SPEED_PER_OFFSET)
        offset = shortened(offset, limits.max_speed / SPEED_PER_OFFSET)
        position = np.clip(measured.position + offset, *self._way_in)
        self._stretch_to(position)
        return position

    def _rotation(self, turn: np.ndarray, measured: Pose) -> np.ndarray:
        # The latched orientation moves only as commanded. Read back from the arm, it would sag.
        if turn.any():
            reach = self.limits.max_turn_speed / SPEED_PER_OFFSET
            commanded = turn != 0
            step = np.where(commanded, self._latched.turn_to(measured) + shortened(turn, reach), 0)
            turned = Pose(rotation=_matrix(shortened(step, reach)) @ self._latched.rotation)
            from_start = shortened(self._start.turn_to(turned), self.limits.max_turn)
            self._latched = Pose(rotation=_matrix(from_start) @ self._start.rotation)
        return self._latched.rotation

    def _gripper(self, command: float) -> bool:
        wants_change = command != 0 and (command > 0) != self._closed
        self._disagreements = self._disagreements + 1 if wants_change else 0
        if self._disagreements >= self.limits.gripper_debounce:
            self._closed, self._disagreements = not self._closed, 0
        return self._closed


def _matrix(rotvec: np.ndarray) -> np.ndarray:
    return Pose.from_rotvec((0, 0, 0), rotvec).rotation
