"""Episodes that a script plays in a policy's place: the best and the blindest that one could do."""

from __future__ import annotations

import numpy as np

from policy_core.safety import METRES_PER_ACTION
from sim_training.envs.env import TaskEnv
from sim_training.evaluation.runner import EpisodeResult, Until, run_episode
from sim_training.randomisation import Look
from sim_training.settings import Settings


def play_teacher(env: TaskEnv, look: Look, seed: int, settings: Settings) -> EpisodeResult:
    """The teacher, held to a student's axes and pace. It is the ceiling of what can be taught."""
    assert env.task.teacher is not None
    env.begin(seed, look)
    teacher, action = env.task.teacher, np.zeros(env.scene.action_size)
    free = list(env.scene.free_actions(settings.frozen))

    def act() -> np.ndarray:
        if env.steps % settings.architecture.action_repeat == 0:
            action[free] = teacher(env.scene)[free]
        return action

    return run_episode(env, act, Until.SUCCESS)


def play_blind(env: TaskEnv, look: Look, seed: int, *, until_success: bool) -> EpisodeResult:
    """Grab at the table's centre and lift: the score of a Lift policy that sees nothing."""
    env.begin(seed, look)
    table = env.scene.env.table_offset

    def act() -> np.ndarray:
        height = 0.07 if env.steps < 25 else 0.02 if env.steps < 70 else 0.15
        offset = table + np.array([0, 0, height]) - env.scene.grip_pose().position
        return np.array(
            [*np.clip(2 * offset / METRES_PER_ACTION, -1, 1), 0, 0, 0, np.sign(env.steps - 50)]
        )

    return run_episode(env, act, Until.SUCCESS if until_success else Until.HORIZON)
