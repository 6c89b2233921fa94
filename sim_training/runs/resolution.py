"""From a task, a recipe, a method and a user's changes to a run's settings."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from policy_core.errors import InputError, choose
from policy_core.io.validation import validate
from policy_core.spec import Architecture
from sim_training.demos.files import read_recording
from sim_training.methods import Method, find_method
from sim_training.randomisation import find_look
from sim_training.runs.views import VIEWS
from sim_training.settings import Changes, Collection, Settings, flatten, overrides
from sim_training.settings.recipes import FAST, FROM_DEMOS, LEARNED, RECIPES, TAUGHT
from sim_training.tasks import Task
from sim_training.tasks.pruning import pruned

_STUDENTS_EPISODES = 250


def resolve(task: Task, recipe: str, changes: Changes, source: object) -> Settings:
    """The recipe's settings for a task, with the method's changes on top, then the user's."""
    default = f"{task.method}-recordings" if changes.get("recordings") else task.method
    method = find_method(str(changes.get("method", default)))
    changes = _in_lower_case(changes, method.record.paths)
    usual = find_method(task.method)
    is_alike = (method.task or method.view) == (usual.task or usual.view)
    if not (method.suits(task) if method.suits else is_alike):
        raise InputError(f"the method {method.name} cannot train {task.name}. Use {task.method}")
    defaults = _defaults(task, choose("recipe", recipe, RECIPES), method, changes, source)
    values = overrides(*defaults, changes, method=method.name)
    _fit_masker_batch(values.get("learning"), changes.get("learning"))
    settings = validate(method.record, values, source)
    method.check(settings)
    pruned(task, **settings.concepts.model_dump())
    for name in settings.architecture.close_ups:
        choose("concept", name, task.spatial_concepts)
    if find_look(settings.look).is_for_evaluation:
        raise InputError(
            f"the preset '{settings.look}' is kept unseen for evaluation, and not for training"
        )
    VIEWS[settings.view].check(task, settings)
    _check_teacher(task, settings)
    return settings


def default_look_note(task: Task, settings: Settings) -> str | None:
    """For a run whose look nobody chose: that the task's workspace chose it, if it did."""
    is_methods = "look" in find_method(settings.method).changes
    if settings.look != "deploy" or task.workspace is None or is_methods:
        return None
    return (
        f"{task.name} has a workspace, so its default preset is deploy "
        f"({find_look('deploy').summary}). Set `look` to train for robosuite's own scene"
    )


def _defaults(
    task: Task, recipe: str, method: Method, asked: Changes, source: object
) -> Iterator[Changes]:
    """The layers beneath a user's changes, lowest first."""
    usual = "scripted" if recipe == "fast" and task.teacher else "none"
    teacher = asked.get("teacher", "demos" if asked.get("demos") else usual)
    yield overrides(steps=task.paper_steps, frozen=task.frozen, teacher=teacher)
    if recipe == "fast":
        yield overrides(
            FAST,
            {"collection": {"episode_steps": task.episode_steps}},
            frozen=tuple(axis for axis in task.frozen if axis not in task.freed),
            look="deploy" if task.workspace else "train",
        )
        yield from _for_teacher(task, teacher)
        if teacher == "scripted" and method.source is None:
            yield task.scripted
    if (view := VIEWS.get(str(asked.get("view")))) and method.source is None:
        yield view.changes  # They suit the view's own source of episodes.
    if asked.get("demos"):
        given = {key: value for key, value in asked.items() if key.startswith("demos")}
        shown = validate(Settings, given | {"steps": 1}, source)
        recording = read_recording(str(shown.demos), shown.demos_count)
        recording.check_is_of(task, shown.demos_environment)
        yield overrides(frozen=tuple(axis for axis in task.frozen if axis not in recording.driven))
    yield method.settings(recipe)
    if asked.get("start_from"):
        yield method.continued
    yield method.record.defaults_for(asked)


def _for_teacher(task: Task, teacher: object) -> Iterator[Changes]:
    if teacher == "learned":  # The rest of a task's own changes suit its script's pace.
        sizes = {"architecture": task.taught.get("architecture", {})}
        steps = max(LEARNED["steps"], _STUDENTS_EPISODES * task.episode_steps)
        yield overrides(TAUGHT, sizes, LEARNED, steps=steps)
        if task.arms == 2:  # Two learned hands seldom recover when their object moves.
            yield overrides(Collection(shuffle_steps=0))
    elif teacher != "none":
        yield overrides(TAUGHT, task.taught, FROM_DEMOS if teacher == "demos" else {})


def _check_teacher(task: Task, settings: Settings) -> None:
    if settings.teacher == "scripted" and task.teacher is None:
        raise InputError(f"{task.name} has no teacher. Try --teacher learned")
    if settings.teacher == "demos" and not settings.demos:
        raise InputError("--teacher demos needs --demos FILE")
    if settings.demos and settings.teacher not in ("demos", "learned"):
        raise InputError(f"--demos is for the teachers demos and learned, not {settings.teacher}")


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
    record = find_method(str(values.get("method", "cggt"))).record
    return validate(record, Architecture.migrated(values), source)


def departures(task: Task, settings: Settings) -> dict[str, Any]:
    """Every setting that differs from the paper's for the same method."""
    method, skipped = find_method(settings.method), {"method", "seed"}
    if method.departures:  # The paper has no recipe for it, so CGGT's stands in.
        baseline = Settings(steps=task.paper_steps)
        skipped |= {*method.ignores, *method.own_settings}
    else:
        baseline = resolve(task, "paper", {"method": method.name}, "paper")
    paper, own = (flatten(each.model_dump(mode="json")) for each in (baseline, settings))
    changed = {k: v for k, v in own.items() if k not in skipped and v != paper.get(k)}
    return method.departures | changed


def _in_lower_case(value: Any, paths: tuple[str, ...]) -> Any:
    """Every word among the settings is a choice, except for a path."""
    if isinstance(value, dict):
        return {k: v if k in paths else _in_lower_case(v, paths) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_in_lower_case(each, paths) for each in value]
    return value.lower() if isinstance(value, str) else value
