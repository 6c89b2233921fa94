"""The motions that teachers are made of."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from policy_core.geometry.pose import Pose, heading, shortened
from policy_core.safety import METRES_PER_ACTION, RADIANS_PER_ACTION

if TYPE_CHECKING:
    from sim_training.simulator.scene import Scene

OPEN, SHUT = -1.0, 1.0
_WRIST_RANGE = 2.78
OVER_CLUTTER = 0.17
"""Metres above the table at which the grip point travels. A student's mask hides what stands about,
so a teacher cannot teach it to steer round objects, only to pass over them."""
UP = np.array([0.0, 0.0, 1.0])


def move(
    scene: Scene, offset: ArrayLike, gripper: float, turn: ArrayLike = (0, 0, 0), arm: int = 0
) -> np.ndarray:
    """One arm's action. In a task for a real arm it stays within the safety filter's top speeds,
    so that a label holds with or without the filter."""
    metres, radians = METRES_PER_ACTION, RADIANS_PER_ACTION
    offset = np.array(offset, float)
    if scene.mounting is not None:
        metres = float(np.clip(np.hypot(*offset[:2]), 0.032, metres))  # It only slows a level move.
        offset[2], radians = max(offset[2], -0.016), 0.2
    step, turn = shortened(offset, metres), shortened(np.asarray(turn, float), radians)
    to_base = scene.data.xmat[scene.arms[arm].base].reshape(3, 3).T
    return np.hstack(
        [to_base @ step / METRES_PER_ACTION, to_base @ turn / RADIANS_PER_ACTION, gripper]
    )


def body_pose(scene: Scene, name: str) -> Pose:
    body = scene.data.body(name)
    return Pose(body.xpos.copy(), body.xmat.reshape(3, 3).copy())


def nearest(angle: float, period: float) -> float:
    """The angle's smallest equal, for a shape that repeats with this period."""
    return (angle + period / 2) % period - period / 2


def yaw_to_pinch(scene: Scene, across: np.ndarray, arm: int = 0, bias: float = 0) -> float:
    """The turn, nearest to `bias`, that has the fingers close along this direction."""
    yaw = heading(across) - heading(scene.grip_pose(arm).rotation[:, 0])
    wrist = scene.data.qpos[scene.arms[arm].joints[-1]]
    return float(
        np.clip(nearest(yaw - bias, np.pi) + bias, wrist - _WRIST_RANGE, wrist + _WRIST_RANGE)
    )


def is_grasping(scene: Scene, thing: Any, arm: int = 0) -> bool:
    return bool(scene.env._check_grasp(scene.env.robots[arm].gripper, thing))


def pick(
    scene: Scene,
    point: np.ndarray,
    width: float,
    *,
    yaw: float = 0,
    height: float = 0.06,
    arm: int = 0,
    travel: float = 0,
) -> np.ndarray:
    """Come down on an object of this width, from this height over the point, and shut the fingers.

    From further off, it passes over other objects at up to `travel` over the point.
    """
    offset, gap = point - scene.grip_pose(arm).position, scene.finger_gap(arm)
    aside, above = float(np.hypot(*offset[:2])) + 0.04 * max(abs(yaw) - 0.1, 0), -offset[2]
    is_around = aside < 0.022 and above < 0.025 and gap > width - 0.006
    # A funnel: the further aside, the higher the fingers stay.
    mouth = 0.018 if is_around else 0.008
    # A turn still to be made does not count towards `travel`: from so high, it is hard to see.
    passing = np.clip(2.5 * (np.hypot(*offset[:2]) - mouth), 0, travel)
    clearance = max(np.clip(2.5 * (aside - mouth), 0, height), passing)
    if gap < 0.07 and not is_around:
        clearance = max(clearance, 0.05)
    if (clearance if height > 0.06 else passing) - above > 0.03 and max(height, travel) > 0.06:
        offset[:2] *= 0.2  # Rise first, or a tall object is knocked over.
    closeness = min(0.018 - aside, 0.016 - above) + (0.005 if gap < 0.07 else 0)
    gripper = np.clip(closeness / 0.005, OPEN, SHUT) if is_around else OPEN
    return move(scene, 0.9 * (offset + clearance * UP), float(gripper), yaw * UP, arm)


def carry(
    scene: Scene, offset: np.ndarray, height: float, slack: float, yaw: float = 0
) -> np.ndarray:
    """Take a held object by `offset`, over whatever is in the way, and lower it within `slack`."""
    aside = float(np.hypot(*offset[:2])) + 0.04 * max(abs(yaw) - 0.1, 0)
    rise = offset[2] + np.clip(height * (aside - slack) / slack, 0, height)
    onwards = np.clip(1.3 - rise / 0.05, 0, 1)
    return move(
        scene,
        [*onwards * shortened(offset[:2], 0.05), np.clip(rise, -0.05, 0.05)],
        SHUT,
        onwards * yaw * UP,
    )


def let_go(scene: Scene, height: float) -> np.ndarray:
    """Open the fingers, and rise to this height once they are free."""
    rise = (height - scene.grip_pose().position[2]) * np.clip(scene.finger_gap() / 0.02 - 2.8, 0, 1)
    return move(scene, rise * UP, OPEN)
