"""The tasks. Each file holds a family's declarations beside its teacher."""

import functools

from policy_core.errors import choose
from sim_training.plugins import with_plugins
from sim_training.simulator.task import Point, Task
from sim_training.tasks.bins import BINS
from sim_training.tasks.door import DOOR
from sim_training.tasks.lift import LIFT
from sim_training.tasks.nuts import NUTS
from sim_training.tasks.pick import PICK
from sim_training.tasks.stack import STACK
from sim_training.tasks.two_arms import PEG_IN_HOLE, POT

__all__ = ["TASKS", "Point", "Task", "all_tasks", "find_task"]

TASKS = {task.name: task for task in (LIFT, DOOR, PEG_IN_HOLE, STACK, *NUTS, *BINS, POT)}
"""The paper's eleven."""
_OURS = TASKS | {PICK.name: PICK}


@functools.cache
def all_tasks() -> dict[str, Task]:
    """Ours, and those that other packages declare as entry points of the group `cggt.tasks`."""
    return with_plugins(_OURS, Task, "cggt.tasks")


def find_task(name: str) -> Task:
    """Another package's broken task does not stand in the way of ours."""
    tasks = _OURS if name.strip().lower() in map(str.lower, _OURS) else all_tasks()
    return tasks[choose("task", name, tasks)]
