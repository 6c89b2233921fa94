"""The tasks. Each file holds a family's declarations beside its teacher."""

import functools

from policy_core.errors import choose
from sim_training.plugins import load, with_plugins
from sim_training.simulator.task import Point, Task
from sim_training.tasks.bins import BINS
from sim_training.tasks.door import DOOR
from sim_training.tasks.lift import LIFT
from sim_training.tasks.nuts import NUTS
from sim_training.tasks.stack import STACK
from sim_training.tasks.two_arms import PEG_IN_HOLE, POT

__all__ = ["TASKS", "Point", "Task", "all_tasks", "find_task"]

TASKS = {task.name: task for task in (LIFT, DOOR, PEG_IN_HOLE, STACK, *NUTS, *BINS, POT)}
"""The paper's eleven."""
_BY_NAME = {"Pick": "sim_training.pick.task:PICK"}
"""Ours that build on the layers above this one, and so are loaded when they are asked for."""


@functools.cache
def all_tasks() -> dict[str, Task]:
    """Ours, and those that other packages declare as entry points of the group `cggt.tasks`."""
    ours = TASKS | {name: load("task", path) for name, path in _BY_NAME.items()}
    return with_plugins(ours, Task, "cggt.tasks")


def find_task(name: str) -> Task:
    """Another package's broken task does not stand in the way of ours."""
    ours = [*TASKS, *_BY_NAME]
    if name.strip().lower() not in map(str.lower, ours):
        return all_tasks()[choose("task", name, all_tasks())]
    name = choose("task", name, ours)
    return TASKS.get(name) or load("task", _BY_NAME[name])
