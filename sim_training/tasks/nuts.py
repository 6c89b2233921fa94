"""The two NutAssembly tasks: drop a nut over its peg.

The nuts lie where the Panda's wrist is nearly singular, and a turn there can wind a joint into its
limit. So a held nut is turned only on its way to the peg.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from policy_core.geometry.camera import Camera
from policy_core.geometry.pose import heading, shortened
from policy_core.goal import Goal
from sim_training.simulator.task import Point, Task
from sim_training.tasks import common
from sim_training.tasks.motions import (
    OVER_CLUTTER,
    SHUT,
    UP,
    body_pose,
    is_grasping,
    let_go,
    move,
    pick,
    yaw_to_pinch,
)
from sim_training.tasks.nut_reward import nut_reward

if TYPE_CHECKING:
    from sim_training.simulator.scene import Scene

_PEG_HEIGHT = 0.13  # Over the table.
_MOST_TURN = 2.7  # A nut that faces up to this may be held by a hand turned as far.


def assemble_nut(scene: Scene) -> np.ndarray:
    robosuite = scene.env
    nut, table = robosuite.nuts[robosuite.nut_id], robosuite.table_offset[2]
    pose = body_pose(scene, nut.root_body)
    width = round(2 * scene.model.geom(nut.contact_geoms[-1]).size[1], 3)  # The handle's.
    is_held = is_grasping(scene, nut) and scene.finger_gap() < width + 0.012
    top = np.append(
        body_pose(scene, f"peg{robosuite.nut_id + 1}").position[:2], table + _PEG_HEIGHT
    )
    offset, facing = top - pose.position, heading(pose.rotation[:, 0])
    if np.hypot(*offset[:2]) < 0.02 and offset[2] > (0.015 if is_held else -0.005):
        return let_go(scene, top[2])
    if is_held:
        return _carry_to_peg(scene, offset, _turn_to_fit(facing, nut.name))
    handle = scene.data.site(nut.important_sites["handle"]).xpos
    # On the arm's left, a quarter turn clockwise runs the wrist into its limit.
    yaw = yaw_to_pinch(scene, pose.rotation[:, 1], bias=float(handle[1] > 0))
    # Fingers that rub on the table or the ring close slowly.
    point = handle + pose.rotation @ (0.009, 0, 0.006)
    return pick(scene, point, width, yaw=yaw, travel=OVER_CLUTTER - 0.02)


def _turn_to_fit(facing: float, shape: str) -> float:
    """Square to the peg, and never with the handle on the far side, which is out of reach."""
    if shape == "RoundNut":
        wanted = max(abs(facing), np.pi / 2)
    else:
        wanted = np.pi / 2 if -0.75 * np.pi < facing < _MOST_TURN else np.pi
    return float(np.copysign(wanted, facing) - facing)


def _carry_to_peg(scene: Scene, offset: np.ndarray, yaw: float) -> np.ndarray:
    """Climb a slope to over the peg's top, and sink once in line with it."""
    distance = float(np.hypot(*offset[:2]))
    aside = distance + 0.04 * max(abs(yaw) - 0.1, 0)
    over_top = np.clip(8 * (aside - 0.012), -0.04, 0.035) - np.clip(distance - 0.2, 0, 0.05)
    rise = offset[2] + over_top
    onwards = np.clip(1.3 - rise / 0.05, 0, 1)
    turn = yaw * np.clip((0.3 - distance) / 0.06, 0, 1)
    # Gently, or latency carries the nut past the peg and lands it hard on the top.
    step = [*onwards * shortened(0.7 * offset[:2], 0.05), np.clip(rise, -0.011, 0.05)]
    return move(scene, step, SHUT, turn * UP)


def _nut_assembly(shape: str, peg: str, side: int) -> Task:
    return Task(
        name=f"NutAssembly{shape}",
        camera=Camera.looking_at((0.6, 0.12 * side, 1.32), (0.03, 0.12 * side, 0.945)),
        depth_range=(0.3, 1.1),
        visual_concepts=(common.hand(), f"{shape}Nut_main", peg),
        spatial_concepts={
            "gripper": common.grip(),
            "handle": Point("site", f"{shape}Nut_handle_site"),
            "nut": Point("body", f"{shape}Nut_main"),
            "peg": Point("body", peg),
            "knuckle": common.knuckle(),
            "finger": common.finger(),
        },
        episode_steps=260,
        workspace=((-0.22, -0.32, 0.82), (0.28, 0.32, 1.08)),
        freed=("yaw",),
        max_turn=2.7,
        moved=((peg, (-0.1, 0.0, 0.0)),),  # robosuite's is 0.8 m out, where the elbow is straight.
        loose=f"{shape}Nut_main",
        taught=common.turning(90_000, 260, 50_000, ("gripper", "nut"), 48),
        scripted=common.filtered(160_000, episode_steps=300, spin_steps=28),
        training_reward=nut_reward,
        goal=Goal(
            carried="nut",
            grasped="handle",
            support="peg",
            low=(-0.03, -0.03, 0.78),
            high=(0.03, 0.03, 0.865),
        ),
        teacher=assemble_nut,
    )


NUTS = (_nut_assembly("Round", "peg2", -1), _nut_assembly("Square", "peg1", 1))
