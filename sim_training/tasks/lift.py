"""Lift: raise a cube from the table."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from policy_core.geometry.camera import Camera
from policy_core.geometry.world import TABLE_Z
from policy_core.goal import Goal
from sim_training.simulator.task import Point, Task
from sim_training.tasks import common
from sim_training.tasks.motions import OVER_CLUTTER, SHUT, UP, body_pose, is_grasping, move, pick

if TYPE_CHECKING:
    from sim_training.simulator.scene import Scene


def lift(scene: Scene) -> np.ndarray:
    if is_grasping(scene, scene.env.cube):
        return move(
            scene, (scene.env.table_offset[2] + 0.13 - scene.grip_pose().position[2]) * UP, SHUT
        )
    return pick(scene, body_pose(scene, "cube_main").position, 0.042, travel=OVER_CLUTTER - 0.02)


LIFT = Task(
    name="Lift",
    camera=Camera.looking_at((0.47, 0.0, 1.28), (-0.02, 0.0, 0.89)),
    depth_range=(0.3, 1.0),
    visual_concepts=(common.hand(), "cube_main"),
    spatial_concepts={"gripper": common.grip(), "cube": Point("body", "cube_main")},
    paper_steps=1_000_000,
    episode_steps=72,
    workspace=((-0.17, -0.15, TABLE_Z), (0.14, 0.15, 1.05)),
    box_sizes={"cube_main": (0.020, 0.022)},
    taught={
        "steps": 48_000,
        "spawn": 0.1,
        "collection": {"episode_steps": 140},
    },
    goal=Goal(carried="cube", low=(-1, -1, 0.895), high=(1, 1, 2), is_held=True),
    teacher=lift,
)
