"""Table III: any task with too few concepts, or too many."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from policy_core.errors import InputError

if TYPE_CHECKING:
    from sim_training.tasks import Task

Amount = Literal["task", "few", "many"]


def pruned(task: Task, visual: Amount, spatial: Amount) -> Task:
    """`few` drops the first concept, which is the gripper if there is one. `many` adds the arms."""
    arms = tuple(f"robot{arm}_base" for arm in range(task.arms))
    bodies, points = task.visual_concepts, task.spatial_concepts
    bodies = {"task": bodies, "few": bodies[1:], "many": bodies + arms}[visual]
    points = {
        "task": points,
        "few": dict(list(points.items())[1:]),
        "many": points | {k: v for k, v in task.arm_points.items() if k not in points},
    }[spatial]
    if not (bodies and points):
        raise InputError(f"{task.name} has too few concepts to prune")
    return replace(task, visual_concepts=bodies, spatial_concepts=points)
