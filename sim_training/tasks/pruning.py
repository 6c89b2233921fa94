"""Table III: any task with too few concepts, or too many."""

from dataclasses import replace

from policy_core.errors import InputError
from sim_training.simulator.task import Task


def pruned(task: Task, visual: str, spatial: str, fingers: bool = False) -> Task:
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
    if fingers and not task.finger_points:
        raise InputError(f"concepts.fingers: {task.name} has no hand among its visual concepts")
    points = points | (task.finger_points if fingers else {})
    return replace(task, visual_concepts=bodies, spatial_concepts=points)
