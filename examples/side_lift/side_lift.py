"""A task in a package of its own: robosuite's cube, seen from the side."""

import numpy as np

from policy_core import Camera
from sim_training import Point, Scene, Task
from sim_training.tasks import motions


def teacher(scene: Scene) -> np.ndarray:
    if motions.is_grasping(scene, scene.env.cube):
        rise = 0.93 - scene.grip_pose().position[2]
        return motions.move(scene, rise * motions.UP, motions.SHUT)
    return motions.pick(scene, motions.body_pose(scene, "cube_main").position, width=0.042)


TASK = Task(
    name="SideLift",
    environment="Lift",  # robosuite's name for it, or your own class.
    camera=Camera.looking_at((0.3, 0.4, 1.25), (-0.02, 0, 0.89)),
    depth_range=(0.3, 1.1),
    visual_concepts=("gripper0_right_right_gripper", "cube_main"),
    spatial_concepts={
        "gripper": Point("site", "gripper0_right_grip_site"),
        "cube": Point("body", "cube_main"),
    },
    episode_steps=72,
    teacher=teacher,
)
