"""Who labels a student's frames."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from policy_core.io.checkpoint import Checkpoint
from sim_training.collect.state import teachers_state
from sim_training.methods import teacher
from sim_training.runs.plan import RunPlan
from sim_training.simulator.scene import Scene

Labeller = Callable[[np.ndarray], np.ndarray]
"""From the state, with the scene standing in it, to the free actions."""


def labeller(plan: RunPlan, scene: Scene) -> Labeller | None:
    free, script = list(scene.free_actions(plan.settings.frozen)), plan.task.teacher
    if plan.learned_teacher is not None:
        stored = Checkpoint.read(plan.learned_teacher)
        actor = teacher.StateActor(stored.spec)
        actor.load_arrays(stored.weights)
        frozen = plan.settings.frozen
        return lambda state: actor.act(teachers_state(state, scene, plan.task, frozen))
    if plan.settings.teacher == "scripted" and script is not None:
        return lambda state: script(scene)[free]
    if plan.settings.teacher == "demos":  # They say nothing of the states that a student reaches.
        return lambda state: np.full(len(free), np.nan)
    return None
