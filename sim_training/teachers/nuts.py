"""The teacher for the two NutAssembly tasks."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from sim_training.teachers.motions import (
    UP,
    body_pose,
    carry,
    heading,
    is_grasping,
    let_go,
    nearest,
    pick,
    yaw_to_pinch,
)

if TYPE_CHECKING:
    from sim_training.simulator.scene import Scene

_PEG_HEIGHT = 0.13  # Over the table.


def assemble_nut(scene: Scene) -> np.ndarray:
    robosuite = scene.env
    nut, table = robosuite.nuts[robosuite.nut_id], robosuite.table_offset[2]
    pose, is_held = body_pose(scene, nut.root_body), is_grasping(scene, nut)
    top = np.append(
        body_pose(scene, f"peg{robosuite.nut_id + 1}").position[:2], table + _PEG_HEIGHT
    )
    offset = top - pose.position
    if np.hypot(*offset[:2]) < 0.02 and offset[2] > (0.015 if is_held else -0.005):
        return let_go(scene, top[2])
    if not is_held:
        handle = scene.data.site(nut.important_sites["handle"]).xpos
        # On the arm's left, a quarter turn clockwise runs the wrist into its limit.
        yaw = yaw_to_pinch(scene, pose.rotation[:, 1], bias=0.7 * (handle[1] > 0))
        return pick(scene, handle, 0.032, yaw=yaw)
    # Square to the peg, but never with the handle on the far side, which is out of reach.
    facing = heading(pose.rotation[:, 0])
    yaw = (
        nearest(facing - np.pi, 2 * np.pi)
        if abs(facing) > 0.75 * np.pi
        else facing - np.copysign(np.pi / 2, facing)
    )
    return carry(scene, offset - 0.04 * UP, 0.075, 0.008, -yaw)
