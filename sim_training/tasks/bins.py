"""The four PickPlace tasks: carry an object from one bin to its place in the other."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from policy_core.geometry.camera import Camera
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

_FLOOR, _RIM = 0.82, 0.9
_EASY_WRIST = 2.1
# A lower grip would land the hand's housing on the object, and set off a real arm's reflex.
# From a higher one, the milk's gable slips out.
_SHAPES = {  # Width, the grip's height over the centre, and the centre's over the floor.
    "Can": (0.05, 0.028, 0.04),
    "Bread": (0.04, 0.008, 0.025),
    "Cereal": (0.03, 0.06, 0.08),
    "Milk": (0.04, 0.055, 0.065),
}
_COMPARTMENTS = {  # Their middles, in the second bin.
    "Can": (0.1975, 0.4025),
    "Bread": (0.1975, 0.1575),
    "Cereal": (0.0025, 0.4025),
    "Milk": (0.0025, 0.1575),
}


def pick_place(scene: Scene) -> np.ndarray:
    robosuite = scene.env
    item = robosuite.objects[robosuite.object_id]
    width, grip_height, half_height = _SHAPES[item.name]
    pose, is_held = body_pose(scene, item.root_body), is_grasping(scene, item)
    offset = np.append(
        robosuite.target_bin_placements[robosuite.object_id, :2], _RIM + half_height - 0.02
    )
    offset -= pose.position
    if np.abs(offset[:2]).max() < (0.04 if is_held else 0.095):
        return let_go(scene, 1.06)
    if is_held:
        # The base turns on the way, which would wind a turned wrist into its limit.
        wound = scene.data.qpos[scene.arms[0].joints[-1]] - _EASY_WRIST
        return carry(scene, offset, 0.055, 0.03, max(wound, 0) * (item.name == "Cereal"))
    is_upright = pose.rotation[2, 2] > 0.8
    across = pose.rotation[:, 1] if is_upright else np.cross(UP, pose.rotation[:, 2])
    yaw = yaw_to_pinch(scene, across) if item.name == "Cereal" or not is_upright else 0
    point = pose.position + (grip_height if is_upright else 0.005) * UP
    height, travel = max(0.07, _RIM + 0.04 - point[2]), _FLOOR + OVER_CLUTTER - point[2]
    return pick(scene, point, width, yaw=yaw, height=height, travel=travel)


def _task(item: str) -> Task:
    x, y = _COMPARTMENTS[item]
    return Task(
        name=f"PickPlace{item}",
        # From a corner, so that the grasp is near and the drop, which is coarse, far.
        camera=Camera.looking_at((0.68, -0.72, 1.45), (0.06, -0.1, 0.92)),
        depth_range=(0.55, 1.55),
        visual_concepts=(common.hand(), f"{item}_main"),
        spatial_concepts={"gripper": common.grip(), item.lower(): Point("body", f"{item}_main")}
        | ({"knuckle": common.knuckle()} if item == "Cereal" else {}),
        episode_steps=220,
        workspace=((-0.09, -0.48, _FLOOR), (0.27, 0.48, 1.16)),
        table_z=_FLOOR,
        base_shift=(0.1, 0.06),  # From robosuite's base, the furthest place is 0.86 m away.
        kept_clear=(Point("body", f"Visual{item}_main"),),
        freed=("yaw",) if item == "Cereal" else (),
        loose=f"{item}_main",
        taught=common.turning(75_000, 270, 20_000, ("gripper", "cereal"), shuffle_steps=36)
        if item == "Cereal"
        else {"collection": {"episode_steps": 260}},
        # Behind a filter, an actor does not learn the cereal's turn as quickly.
        scripted={} if item == "Cereal" else common.filtered(120_000, hand_weight=1.0),
        goal=Goal(
            carried=item.lower(), low=(x - 0.095, y - 0.12, 0.78), high=(x + 0.095, y + 0.12, 0.92)
        ),
        teacher=pick_place,
    )


BINS = tuple(_task(item) for item in _SHAPES)
