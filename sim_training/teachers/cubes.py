"""Teachers for Lift and Stack."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from sim_training.teachers.motions import (
    SHUT,
    UP,
    body_pose,
    carry,
    is_grasping,
    let_go,
    move,
    pick,
    yaw_to_pinch,
)

if TYPE_CHECKING:
    from sim_training.simulator.scene import Scene


def lift(scene: Scene) -> np.ndarray:
    if is_grasping(scene, scene.env.cube):
        return move(
            scene, (scene.env.table_offset[2] + 0.13 - scene.grip_pose().position[2]) * UP, SHUT
        )
    return pick(scene, body_pose(scene, "cube_main").position, 0.042)


def stack(scene: Scene) -> np.ndarray:
    small, large = (body_pose(scene, f"cube{name}_main").position for name in "AB")
    offset, is_held = large + 0.045 * UP - small, is_grasping(scene, scene.env.cubeA)
    if np.hypot(*offset[:2]) < (0.018 if is_held else 0.03) and -0.012 < offset[2] < 0.02:
        return let_go(scene, large[2] + 0.11)
    if is_held:
        action = carry(scene, offset, 0.03, 0.015)
        action[2] = max(action[2], -0.2)  # A quicker landing can set off a real arm's reflex.
        return action
    # When the cubes are close, the hand turns just enough that no finger lands on the large one.
    in_line = yaw_to_pinch(scene, offset)
    needed = 0.9 * np.clip((0.11 - np.hypot(*offset[:2])) / 0.02, 0, 1)
    return pick(scene, small, 0.04, yaw=-np.copysign(max(needed - abs(in_line), 0), in_line))
