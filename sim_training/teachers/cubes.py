"""Scripts that act on the simulator's state. They label training data, and are never evaluated in
a policy's place."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from policy_core.geometry import shortened
from policy_core.safety import METRES_PER_ACTION

if TYPE_CHECKING:
    from sim_training.simulator.scene import Scene

Teacher = Callable[["Scene"], np.ndarray]


def _move(offset: np.ndarray, gripper: float) -> np.ndarray:
    """Stay within the safety filter's top speeds, so that a label holds with or without it."""
    offset[2] = max(offset[2], -0.016)
    return np.concatenate([shortened(offset, 0.032) / METRES_PER_ACTION, np.zeros(3), [gripper]])


def lift(scene: Scene) -> np.ndarray:
    """Keeps no memory, so it can label any state that a student reaches."""
    grip, cube = scene.concepts().astype(float)
    robosuite, gap = scene.env, scene.finger_gap()
    offset = cube - grip
    aside, above = float(np.hypot(*offset[:2])), -offset[2]
    if robosuite._check_grasp(robosuite.robots[0].gripper, robosuite.cube):
        return _move(np.array([0, 0, robosuite.table_offset[2] + 0.13 - grip[2]]), 1.0)
    around_cube = aside < 0.022 and above < 0.025 and gap > 0.036
    # A funnel: the further aside, the higher the fingers stay.
    clearance = np.clip(2.5 * (aside - (0.018 if around_cube else 0.008)), 0, 0.06)
    if gap < 0.07 and not around_cube:
        clearance = max(clearance, 0.05)
    closeness = min(0.018 - aside, 0.016 - above) + (0.005 if gap < 0.07 else 0)
    gripper = np.clip(closeness / 0.005, -1, 1) if around_cube else -1.0
    return _move(0.9 * (offset + np.array([0, 0, clearance])), float(gripper))


TEACHERS: dict[str, Teacher] = {"Lift": lift}
