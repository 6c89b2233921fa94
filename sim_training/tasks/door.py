"""Door: turn the lever and pull."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from policy_core.geometry.camera import Camera
from policy_core.geometry.pose import Pose
from sim_training.simulator.task import Point, Task
from sim_training.tasks import common
from sim_training.tasks.motions import OPEN, SHUT, body_pose, move

if TYPE_CHECKING:
    from sim_training.simulator.scene import Scene

# In the latch's frame: fingers over and under the lever, pointing at the door.
_GRASP = Pose(np.array([0.09, -0.095, 0]), np.array([[0.0, -1, 0], [0, 0, 1], [-1, 0, 0]]))
_UNLATCHED = 1.25  # Radians.


def _turned(scene: Scene, joint: str, angle: float, pose: Pose) -> Pose:
    pivot = scene.data.joint(joint)
    turn = Pose.from_rotvec(pivot.xanchor, angle * pivot.xaxis)
    return turn @ Pose(pose.position - pivot.xanchor, pose.rotation)


def open_door(scene: Scene) -> np.ndarray:
    grip, target = scene.grip_pose(), body_pose(scene, "Door_latch") @ _GRASP
    latch, hinge = (scene.data.joint(f"Door_{name}").qpos[0] for name in ("latch_joint", "hinge"))
    error, turn = (target.position - grip.position) @ target.rotation, grip.turn_to(target)
    aside = np.hypot(error[0], 0.5 * error[1]) + 0.05 * max(np.linalg.norm(turn) - 0.2, 0)
    gap = scene.finger_gap()
    is_around = aside < 0.03 and error[2] < 0.025 and gap > 0.02
    if is_around and gap < 0.068:
        pull = 0.15 * np.clip(max((latch - _UNLATCHED) / 0.1 + 1, hinge / 0.05 - 1), 0, 1)
        target = _turned(scene, "Door_latch_joint", np.clip(2 * (1.5 - latch), 0, 0.5), target)
        target = _turned(scene, "Door_hinge", pull, target)
        return move(scene, target.position - grip.position, SHUT, grip.turn_to(target))
    standoff = 0 if is_around else np.clip(3 * (aside - 0.012), 0.06 * (gap < 0.06), 0.08)
    offset = target.position - standoff * target.rotation[:, 2] - grip.position
    return move(scene, offset, SHUT if is_around and error[2] < 0.015 else OPEN, 0.7 * turn)


DOOR = Task(
    name="Door",
    camera=Camera.looking_at((0.5, 0.15, 1.35), (-0.1, -0.16, 1.05)),
    depth_range=(0.4, 1.2),
    visual_concepts=(common.hand(), "Door_latch"),
    spatial_concepts={
        "gripper": common.grip(),
        "handle": Point("site", "Door_handle"),
        "latch": Point("body", "Door_latch"),
        "door": Point("body", "Door_door"),
        "knuckle": common.knuckle(),
    },
    kept_clear=tuple(Point("body", "Door_door", (x, -0.08, 0)) for x in (-0.2, -0.05, 0.1)),
    frozen=(),
    paper_steps=1_000_000,
    episode_steps=120,
    taught={"steps": 36_000, "collection": {"noise_steps": 16_000}},
    teacher=open_door,
)
