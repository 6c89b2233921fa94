"""The tasks for two arms: lift a pot, and put a peg through a plate."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from policy_core.geometry.camera import Camera
from policy_core.geometry.pose import Pose
from sim_training.simulator.task import Point, Task
from sim_training.tasks import common
from sim_training.tasks.motions import (
    OPEN,
    SHUT,
    UP,
    body_pose,
    is_grasping,
    move,
    pick,
    yaw_to_pinch,
)

if TYPE_CHECKING:
    from sim_training.simulator.scene import Scene

_PLATE_HAND = Pose(np.array([-0.18, 0.08, 1.22]), np.diag([1.0, -1, -1]))


def lift_pot(scene: Scene) -> np.ndarray:
    pot = scene.env.pot
    handles = [scene.data.site(f"pot_handle{arm}").xpos for arm in (0, 1)]
    held = [
        is_grasping(scene, geoms, arm)
        for arm, geoms in enumerate((pot.handle0_geoms, pot.handle1_geoms))
    ]
    actions = []
    for arm, handle in enumerate(handles):
        if held[arm]:
            # Neither side gets far ahead of the other.
            rise = min(1.1 - handle[2], 0.04 + handles[1 - arm][2] - handle[2]) * all(held)
            actions.append(move(scene, rise * UP, SHUT, arm=arm))
        else:
            yaw = yaw_to_pinch(scene, handles[1] - handles[0], arm)
            actions.append(pick(scene, handle, 0.02, yaw=yaw, arm=arm))
    return np.concatenate(actions)


def peg_in_hole(scene: Scene) -> np.ndarray:
    """One arm holds the plate up. The other levels the peg in front of it, and pushes it in."""
    peg, plate = body_pose(scene, "peg_main"), body_pose(scene, "hole_main")
    hand, plate_hand = scene.grip_pose(0), scene.grip_pose(1)
    hole, axis, forwards = plate.apply([0.1, 0, 0]), peg.rotation[:, 2], np.array([-1.0, 0, 0])
    plate_turn, peg_turn = plate_hand.turn_to(_PLATE_HAND), np.cross(axis, forwards)
    aside = np.linalg.norm(np.cross(hole - peg.position, forwards))
    aside += 0.1 * (np.linalg.norm(plate_turn) + np.linalg.norm(peg_turn))
    behind = 0.13 + np.clip(4 * (aside - 0.04), 0, 0.22)
    offset = hole - behind * forwards - hand.position
    offset[1:] *= np.clip(1.2 - offset[0] / 0.15, 0, 1)  # Back away from the plate first.
    return np.concatenate(
        [
            move(scene, offset, OPEN, peg_turn)[:6],
            move(scene, _PLATE_HAND.position - plate_hand.position, OPEN, plate_turn, arm=1)[:6],
        ]
    )


POT = Task(
    name="TwoArmLift",
    camera=Camera.looking_at((0.68, 0.0, 1.42), (0.0, 0.0, 0.99)),
    depth_range=(0.4, 1.2),
    visual_concepts=(common.hand(0), common.hand(1), "pot_root"),
    spatial_concepts={
        "gripper": common.grip(0),
        "second_gripper": common.grip(1),
        "handle": Point("site", "pot_handle0"),
        "second_handle": Point("site", "pot_handle1"),
        "knuckle": common.knuckle(0),
        "second_knuckle": common.knuckle(1),
    },
    kept_clear=(Point("body", "pot_root"),),
    arms=2,
    frozen=("roll", "pitch"),
    episode_steps=90,
    taught=common.turning(36_000, 100, 16_000, shuffle_steps=10),
    teacher=lift_pot,
)


PEG_IN_HOLE = Task(
    name="TwoArmPegInHole",
    camera=Camera.looking_at((0.7, 0.3, 1.55), (-0.05, 0.0, 1.04)),
    depth_range=(0.5, 1.5),
    visual_concepts=("peg_main", "hole_main"),
    spatial_concepts={
        "peg": Point("body", "peg_main"),
        "plate": Point("body", "hole_main"),
        "peg_hand": Point("body", "robot0_right_hand"),
        "plate_hand": Point("body", "robot1_right_hand"),
    },
    arms=2,
    frozen=(),
    paper_steps=1_000_000,
    episode_steps=110,
    has_table=False,
    taught={"steps": 30_000, "collection": {"noise_steps": 14_000}},
    teacher=peg_in_hole,
)
