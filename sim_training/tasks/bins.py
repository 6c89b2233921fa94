"""The four PickPlace tasks: carry a thing from one bin to its place in the other."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from policy_core.camera import Camera
from sim_training.simulator.task import Point, Task
from sim_training.tasks import common
from sim_training.tasks.motions import (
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

_RIM = 0.9
_SHAPES = {  # Width, the grip's height over the centre, and the centre's over the floor.
    "Can": (0.05, 0.015, 0.04),
    "Bread": (0.04, 0.008, 0.025),
    "Cereal": (0.03, 0.05, 0.08),
    "Milk": (0.04, 0.035, 0.065),
}


def pick_place(scene: Scene) -> np.ndarray:
    robosuite = scene.env
    thing = robosuite.objects[robosuite.object_id]
    width, grip_height, half_height = _SHAPES[thing.name]
    pose, is_held = body_pose(scene, thing.root_body), is_grasping(scene, thing)
    offset = np.append(
        robosuite.target_bin_placements[robosuite.object_id, :2], _RIM + half_height - 0.02
    )
    offset -= pose.position
    if np.abs(offset[:2]).max() < (0.04 if is_held else 0.095):
        return let_go(scene, 1.06)
    if is_held:
        return carry(scene, offset, 0.055, 0.03)
    is_upright = pose.rotation[2, 2] > 0.8
    across = pose.rotation[:, 1] if is_upright else np.cross(UP, pose.rotation[:, 2])
    yaw = yaw_to_pinch(scene, across) if thing.name == "Cereal" or not is_upright else 0
    point = pose.position + (grip_height if is_upright else 0.005) * UP
    return pick(scene, point, width, yaw=yaw, height=max(0.07, _RIM + 0.04 - point[2]))


def _task(item: str) -> Task:
    return Task(
        name=f"PickPlace{item}",
        # From a corner, so that the grasp is near and the drop, which is coarse, far.
        camera=Camera.looking_at((0.68, -0.72, 1.45), (0.06, -0.1, 0.92)),
        depth_range=(0.55, 1.55),
        visual_concepts=(common.hand(), f"{item}_main"),
        spatial_concepts={"gripper": common.grip(), item.lower(): Point("body", f"{item}_main")}
        | ({"knuckle": common.knuckle()} if item == "Cereal" else {}),
        episode_steps=150,
        freed=("yaw",) if item == "Cereal" else (),
        loose=f"{item}_main",
        taught=common.turning(75_000, 20_000, ("gripper", "cereal"), 24)
        if item == "Cereal"
        else {},
        teacher=pick_place,
    )


BINS = tuple(_task(item) for item in _SHAPES)
