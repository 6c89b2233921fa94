"""Resumes a run as it began, though its task's view, concepts or defaults have changed since."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from policy_core.io.checkpoint import FILE_IN_RUN, Checkpoint
from sim_training.methods import find_method
from sim_training.runs.resolution import stored_settings
from sim_training.runs.run_folder import read_record
from sim_training.settings import Settings
from sim_training.tasks import Task

_TRACKING = "cggt-tracking"


def method_for(folder: Path, task: Task, recipe: str, asked: dict[str, Any]) -> str | None:
    """For a run that names none, if it is not the task's usual one. It is that of the run in this
    folder or of the weights to start from. A new run for any camera tracks its objects."""
    record = read_record(folder) or {}
    if not record and isinstance(start := asked.get("start_from"), str):
        record = Checkpoint.read(start).training
    if not record:
        return _TRACKING if _can_track(task, recipe, asked) else None
    method = (record.get("settings") or {}).get("method")
    is_earlier = method == task.earlier_method and record.get("task") == task.name
    return method if is_earlier or method == _TRACKING else None


def _can_track(task: Task, recipe: str, asked: dict[str, Any]) -> bool:
    view, teacher = str(asked.get("view")).lower(), str(asked.get("teacher", "scripted")).lower()
    if (view, teacher, recipe) != ("free", "scripted", "fast") or asked.get("demos"):
        return False
    suits = find_method(_TRACKING).suits
    return suits is not None and suits(task)


def as_begun(
    folder: Path, task: Task, recipe: str, fresh: Settings | None = None
) -> tuple[Task, dict[str, Any]]:
    """The task as the run in this folder knows it, and the defaults that it had.

    `fresh` is what the command would train in an empty folder.
    """
    record = read_record(folder)
    if not record or (record.get("task"), record.get("recipe")) != (task.name, recipe):
        return task, {}
    settings = stored_settings(record.get("settings") or {}, f"the run in {folder}")
    fresh = fresh or settings
    if fresh.method != settings.method:
        return task, {}
    if (folder / FILE_IN_RUN).exists():
        trained = task.as_trained(Checkpoint.read(folder).spec)
        # A baseline's checkpoint has no concepts, and a pruned one not the task's.
        is_own = settings.concepts.spatial == "task" and not settings.concepts.fingers
        is_whole = trained.spatial_concepts and is_own
        task = trained if is_whole else replace(trained, spatial_concepts=task.spatial_concepts)
    stored = settings.model_dump(exclude={"concepts"})
    defaults: dict[str, Any] = {k: v for k, v in stored.items() if isinstance(v, dict)}
    defaults["steps"] = max(settings.steps, fresh.steps)
    if record["format_version"] == 1 and task.name != "Lift" and recipe == "fast":
        # Only Lift had a teacher then.
        defaults |= {"teacher": "none", "look": "deploy", "frozen": task.frozen}
    return task, defaults
