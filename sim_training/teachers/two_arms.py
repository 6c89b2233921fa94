"""Teachers for TwoArmLift and TwoArmPegInHole."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from policy_core.geometry import Pose
from sim_training.teachers.motions import (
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
