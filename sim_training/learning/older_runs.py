"""Resumes a run as it began, though its task's view, concepts or defaults have changed since."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from policy_core.checkpoint import FILE_IN_RUN, Checkpoint
from sim_training.learning.run_folder import read_record
from sim_training.tasks import Task


def as_begun(folder: Path, task: Task, recipe: str) -> tuple[Task, dict[str, Any]]:
    """The task as the run in this folder knows it, and the defaults that it had."""
    record = read_record(folder)
    if not record or record.get("task") != task.name:
        return task, {}
    if (folder / FILE_IN_RUN).exists():
        task = task.as_trained(Checkpoint.read(folder).spec)
    if record["format_version"] > 1 or task.name == "Lift" or recipe != "fast":
        return task, {}
    # In format 1, only Lift had a teacher.
    defaults = {"teacher": "none", "look": "deploy", "frozen": task.frozen}
    return task, defaults | {"collection": {"episode_steps": 200}}
