"""From a task, a recipe, a method and a user's changes to a run's settings."""

from __future__ import annotations

import contextlib
from typing import Any

from policy_core.errors import InputError, choose
from policy_core.io.validation import validate
from policy_core.records import merged
from sim_training.demos.files import read_recording
from sim_training.methods import find_method
from sim_training.randomisation import find_look
from sim_training.settings import Settings, flatten
from sim_training.settings.recipes import FAST, FREE, FROM_DEMOS, LEARNED, RECIPES, TAUGHT
from sim_training.tasks import Task
from sim_training.tasks.pruning import pruned

_STUDENTS_EPISODES = 250


def resolve(task: Task, recipe: str, changes: dict[str, Any], source: object) -> Settings:
    """The recipe's settings for a task, with the method's changes on top, then the user's."""
    method = find_method(str(changes.get("method", task.method)))
    changes = _in_lower_case(changes, method.record.paths)
    if method.view != find_method(task.method).view:
        raise InputError(f"the method {method.name} cannot train {task.name}. Use {task.method}")
    values: dict[str, Any] = {"steps": task.paper_steps, "frozen": task.frozen}
    recipe = choose("recipe", recipe, RECIPES)
    if recipe == "fast":
        values = merged(merged(values, FAST), {"collection": {"episode_steps": task.episode_steps}})
        values["frozen"] = tuple(axis for axis in task.frozen if axis not in task.freed)
        values["look"] = "deploy" if task.workspace else "train"
        values["teacher"] = "scripted" if task.teacher else "none"
    values["teacher"] = "demos" if changes.get("demos") else values.get("teacher", "none")
    if recipe == "fast" and (teacher := changes.get("teacher", values["teacher"])) != "none":
        values = merged(values, _taught(task, teacher))
    if changes.get("view") == "free" and method.source is None:
        values = merged(values, FREE)
    if changes.get("demos"):
        recording = read_recording(str(changes["demos"]))
        recording.check_is_of(task)
        values["frozen"] = tuple(axis for axis in task.frozen if axis not in recording.driven)
    values = merged(values, method.settings(recipe))
    values = merged(merged(values, method.continued if changes.get("start_from") else {}), changes)
    _fit_masker_batch(values.get("learning"), changes.get("learning"))
    settings = validate(method.record, values | {"method": method.name}, source)
    method.check(settings)
    pruned(task, **settings.concepts.model_dump())
    for name in settings.architecture.close_ups:
        choose("concept", name, task.spatial_concepts)
    if find_look(settings.look).is_for_evaluation:
        raise InputError(
            f"the look '{settings.look}' is for evaluation: training in it spoils the test"
        )
    if settings.view == "free" and task.workspace is None:
        raise InputError(f"--view free is for one arm at a table, and {task.name} has no such cell")
    if settings.view == "free" and settings.collection.second_view:
        raise InputError(
            f"the method {method.name} has a moving camera of its own, not --view free"
        )
    _check_teacher(task, settings)
    return settings


def default_look_note(task: Task, settings: Settings) -> str | None:
    """For a run whose look nobody chose: that the task's workspace chose it, if it did."""
    if settings.look != "deploy" or task.workspace is None or task.name == "Pick":
        return None
    return (
        f"{task.name} has a workspace, so its default look is deploy "
        f"({find_look('deploy').summary}). Set the look to train for robosuite's own scene"
    )


def _taught(task: Task, teacher: object) -> dict[str, Any]:
    if teacher == "learned":  # The rest of a task's own changes suit its script's pace.
        sizes = {"architecture": task.taught.get("architecture", {})}
        steps = max(LEARNED["steps"], _STUDENTS_EPISODES * task.episode_steps)
        values = merged(merged(TAUGHT, sizes), LEARNED | {"steps": steps})
        # Two learned hands that have set out for a thing seldom recover when it moves.
        return merged(values, {"collection": {"shuffle_steps": 0}} if task.arms == 2 else {})
    return merged(merged(TAUGHT, task.taught), FROM_DEMOS if teacher == "demos" else {})


def _check_teacher(task: Task, settings: Settings) -> None:
    if settings.teacher == "scripted" and task.teacher is None:
        raise InputError(f"{task.name} has no teacher. Try --teacher learned")
    if settings.teacher == "demos" and not settings.demos:
        raise InputError("--teacher demos needs --demos FILE")
    if settings.demos and settings.teacher not in ("demos", "learned"):
        raise InputError(f"--demos is for the teachers demos and learned, not {settings.teacher}")
    if settings.teacher == "demos" and settings.view == "free":
        raise InputError("with --view free, demonstrations need --teacher learned")


def _fit_masker_batch(learning: Any, asked: Any) -> None:
    """The recipe's gives way to a smaller batch of the user's."""
    if isinstance(asked, dict) and "batch" in asked and "masker_batch" not in asked:
        with contextlib.suppress(TypeError, ValueError, OverflowError):  # Validation will say why.
            if learning.get("masker_batch"):
                learning["masker_batch"] = min(
                    learning["masker_batch"], max(1, int(asked["batch"]))
                )


def stored_settings(values: dict[str, Any], source: object) -> Settings:
    """Settings that were resolved before, as their method's record."""
    return validate(find_method(str(values.get("method", "cggt"))).record, values, source)


def departures(task: Task, settings: Settings) -> dict[str, Any]:
    """Every setting that differs from the paper's for the same method."""
    paper = resolve(task, "paper", {"method": settings.method}, "paper").model_dump(mode="json")
    paper = flatten(paper)
    own = flatten(settings.model_dump(mode="json"))
    method = find_method(settings.method)
    if method.reads is not None:  # Such a method has no paper recipe of its own.
        paper = flatten(Settings(steps=task.paper_steps).model_dump(mode="json"))
        own = {key: value for key, value in own.items() if key.split(".")[-1] in method.reads}
    changed = {key: value for key, value in own.items() if value != paper.get(key)}
    return method.departures | {key: changed[key] for key in changed if key != "seed"}


def _in_lower_case(value: Any, paths: tuple[str, ...]) -> Any:
    """Every word among the settings is a choice, except for a path."""
    if isinstance(value, dict):
        return {k: v if k in paths else _in_lower_case(v, paths) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_in_lower_case(each, paths) for each in value]
    return value.lower() if isinstance(value, str) else value
