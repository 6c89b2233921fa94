"""Where an object with a handle lies in the hand, which kinematics alone cannot tell."""

import functools

import numpy as np

from policy_core.errors import InputError
from sim_training.tasks import find_task

_SCENES, _LIFTED = 5, 0.04


@functools.cache
def taught_hold(task_name: str) -> dict[str, np.ndarray]:
    """The goal's grasped and carried concepts in the grip site's frame, as the scripted teacher
    holds them. The hand is the same after half a turn, so both lie towards its positive y."""
    from sim_training.envs.env import TaskEnv  # Listing the methods needs no simulator.

    task, holds = find_task(task_name), []
    assert task.teacher and task.goal and task.goal.grasped
    env, names = TaskEnv(task), (task.goal.grasped, task.goal.carried)
    rows = [list(task.spatial_concepts).index(name) for name in names]
    for seed in range(_SCENES):
        env.begin(seed)
        lowest = np.inf
        while env.steps < task.episode_steps:
            env.advance(task.teacher(env.scene))
            points = env.scene.concepts()[rows]
            if points[0, 2] > (lowest := min(lowest, points[0, 2])) + _LIFTED:
                hold = env.scene.grip_pose().inverse().apply(points)
                holds.append(hold * (0, np.sign(hold[1, 1]), 1))
                break
    if not holds:
        raise InputError(f"the scripted teacher of {task.name} never lifts its object")
    return dict(zip(names, np.median(holds, axis=0), strict=True))
