"""Stack: put the small cube on the large one."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from policy_core.geometry.camera import Camera
from policy_core.geometry.world import TABLE_Z
from policy_core.goal import Goal
from sim_training.simulator.task import Point, Task
from sim_training.tasks import common
from sim_training.tasks.motions import (
    OVER_CLUTTER,
    UP,
    body_pose,
    carry,
    is_grasping,
    let_go,
    pick,
    yaw_to_pinch,
)

if TYPE_CHECKING:
    from sim_training.simulator.scene import Scene


def stack(scene: Scene) -> np.ndarray:
    small, large = (body_pose(scene, f"cube{name}_main").position for name in "AB")
    upper, lower = (scene.model.geom(f"cube{name}_g0").size for name in "AB")
    offset = large + (upper[2] + lower[2]) * UP - small
    is_held = is_grasping(scene, scene.env.cubeA)
    if np.hypot(*offset[:2]) < (0.018 if is_held else 0.03) and -0.012 < offset[2] < 0.02:
        return let_go(scene, large[2] + 0.11)
    if is_held:
        action = carry(scene, offset, 0.045, 0.015)
        action[2] = max(action[2], -0.2)  # A quicker landing can set off a real arm's reflex.
        return action
    # When the cubes are close, the hand turns just enough that no finger lands on the large one.
    in_line = yaw_to_pinch(scene, offset)
    needed = 0.9 * np.clip((0.11 - np.hypot(*offset[:2])) / 0.02, 0, 1)
    yaw = -np.copysign(max(needed - abs(in_line), 0), in_line)
    return pick(scene, small, 2 * upper[0], yaw=yaw, travel=OVER_CLUTTER - 0.02)


STACK = Task(
    name="Stack",
    camera=Camera.looking_at((0.47, 0.0, 1.28), (-0.02, 0.0, 0.89)),
    depth_range=(0.3, 1.0),
    visual_concepts=(common.hand(), "cubeA_main", "cubeB_main"),
    spatial_concepts={
        "gripper": common.grip(),
        "small_cube": Point("body", "cubeA_main"),
        "large_cube": Point("body", "cubeB_main"),
        "knuckle": common.knuckle(),
        "finger": common.finger(),
    },
    episode_steps=160,
    workspace=((-0.17, -0.15, TABLE_Z), (0.14, 0.15, 1.05)),
    freed=("yaw",),
    taught=common.turning(64_000, 210, 40_000, shuffle_steps=40) | {"spawn": 0.1},
    scripted=common.filtered(128_000, shuffle_steps=24),
    goal=Goal(
        carried="small_cube",
        support="large_cube",
        low=(-0.025, -0.025, 0.85),
        high=(0.025, 0.025, 0.89),
    ),
    teacher=stack,
)
