"""The sweep file: a grid of tasks, variants, methods and seeds."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import Field

from policy_core.errors import InputError, choose
from policy_core.io.validation import refuse_newer, validate
from policy_core.io.yaml_files import names_placed_in, read_yaml
from policy_core.records import Record, merged
from sim_training.methods import find_method
from sim_training.randomisation import find_look
from sim_training.runs.resolution import default_look_note, resolve, stored_settings
from sim_training.runs.run_folder import read_record
from sim_training.runs.teachers import plans_of
from sim_training.runs.unused import warnings_about
from sim_training.settings import RECIPES
from sim_training.studies.sweeps.job import RESULT, RUN, Evaluation, Job, Name, Result
from sim_training.tasks import find_task

VERSION = 2
MAX_JOBS = 10_000


class Resources(Record):
    """What one run asks for."""

    cpus: int = Field(1, ge=1, le=256)
    gpus: float = Field(0.0, ge=0, le=1)


class Variant(Record):
    settings: dict[str, Any] = Field(default_factory=dict)
    """Laid over the sweep's."""
    methods: tuple[str, ...] = ()
    """In place of the sweep's, as `seeds` and `tasks` are."""
    seeds: tuple[int, ...] = ()
    tasks: tuple[str, ...] = ()


class Sweep(Record):
    format_version: int = Field(VERSION, ge=1)
    tasks: tuple[str, ...] = Field(min_length=1)
    methods: tuple[str, ...] = Field(("cggt",), min_length=1)
    seeds: tuple[int, ...] = Field((0,), min_length=1)
    recipe: str = "fast"
    settings: dict[str, Any] = Field(default_factory=dict)
    variants: dict[Name, Variant | None] = Field({"default": None}, min_length=1)
    evaluation: Evaluation = Evaluation()
    resources: Resources = Resources()
    retries: int = Field(2, ge=0, le=100)


def read_sweep(path: Path, out: Path | None = None) -> tuple[Sweep, list[Job]]:
    """Every run is checked before any starts. Each row's first seed comes before any second.

    `out` is the sweep's folder, which may hold runs from before the recipe last changed.
    """
    values = read_yaml(path)
    refuse_newer(values, VERSION, path)
    sweep = validate(Sweep, values, path)
    rows = [
        (variant.seeds or sweep.seeds, variant.tasks or sweep.tasks, (name, variant, method))
        for name, variant in ((name, each or Variant()) for name, each in sweep.variants.items())
        for method in variant.methods or sweep.methods
    ]
    count = sum(len(seeds) * len(tasks) for seeds, tasks, _ in rows)
    if count > MAX_JOBS:
        raise InputError(f"{path} makes {count:,} runs, over the limit of {MAX_JOBS:,}")
    try:
        with names_placed_in(path):
            for look in sweep.evaluation.looks:
                find_look(look)
            jobs = [
                _job(path, out, sweep, seeds[turn], tasks[place], *row)
                for turn in range(max(len(seeds) for seeds, _, _ in rows))
                for place in range(max(len(tasks) for _, tasks, _ in rows))
                for seeds, tasks, row in rows
                if turn < len(seeds) and place < len(tasks)
            ]
    except InputError as error:
        is_placed = str(error).startswith(str(path))
        raise InputError(str(error) if is_placed else f"{path}: {error}") from None
    name, times = Counter(job.name for job in jobs).most_common(1)[0]
    if times > 1:
        raise InputError(f"{path} lists the run {name} twice")
    return sweep, jobs


def unused_in(sweep: Sweep, jobs: list[Job]) -> list[str]:
    """Warnings of the sweep's settings, and each variant's, that none of their runs uses."""
    runs = {(job.variant, job.task, job.method): job for job in jobs}  # One seed of each.
    parts = {name: variant.settings for name, variant in sweep.variants.items() if variant}
    found = []
    for name, changes in (parts | {"": sweep.settings}).items():
        plans = [job.plan() for job in runs.values() if name in ("", job.variant)]
        found += warnings_about(changes, plans)
    return found


def default_look_notes(sweep: Sweep, jobs: list[Job]) -> list[str]:
    """One for each task whose workspace chose a run's look."""
    chosen = {name for name, each in sweep.variants.items() if each and "look" in each.settings}
    rest = [] if "look" in sweep.settings else [job for job in jobs if job.variant not in chosen]
    plans = (job.plan() for job in {(j.task, j.settings["look"]): j for j in rest}.values())
    return [note for plan in plans if (note := default_look_note(plan.task, plan.settings))]


def check_can_run(jobs: list[Job], *, here: bool) -> None:
    """Refuses what `cggt train` would. Memory and files are checked only for runs made `here`."""
    for job in {(job.task, job.variant, job.method): job for job in jobs}.values():
        try:
            for plan in plans_of(job.plan()):
                if here:
                    plan.check_can_run()
                    plan.settings.check_files()
                else:
                    plan.check_has_updates()
        except InputError as error:
            raise InputError(f"{job.name}: {error}") from None


def _job(
    path: Path,
    out: Path | None,
    sweep: Sweep,
    seed: int,
    task_name: str,
    name: str,
    variant: Variant,
    method: str,
) -> Job:
    task, changes = find_task(task_name), merged(sweep.settings, variant.settings)
    for key in sorted(changes.keys() & {"seed", "method"}):
        raise InputError(f"'{key}' does not go in settings. List it under '{key}s'")
    # What makes a method itself wins over settings that are meant for the whole grid.
    changes = merged(changes, find_method(method).needs)
    changes = _without(changes, _others_settings(sweep, method))
    recipe = choose("recipe", sweep.recipe, RECIPES)
    if out is not None:
        changes = merged(
            _as_begun(out, f"{task.name}.{name}.{find_method(method).name}", recipe), changes
        )
    settings = resolve(task, recipe, changes | {"method": method, "seed": seed}, path)
    job = {"task": task.name, "variant": name, "method": settings.method, "seed": seed}
    job |= {"recipe": recipe, "settings": settings.model_dump(mode="json")}
    return validate(Job, job | {"evaluation": sweep.evaluation}, "")


def _as_begun(out: Path, row: str, recipe: str) -> dict[str, Any]:
    """A row that began before checkpoints had version 3 keeps the defaults of that time."""
    for folder in sorted(out.glob(f"{row}.*")):
        has_result = (folder / RESULT).exists()
        stored = dict(Result.read(folder / RESULT).job) if has_result else read_record(folder / RUN)
        settings = stored and stored.get("recipe") == recipe and stored.get("settings")
        if settings and "heat_floor" not in settings.get("architecture", {}):
            return stored_settings(settings, folder).model_dump(mode="json")
    return {}


def _others_settings(sweep: Sweep, method: str) -> set[str]:
    """Those that belong to other methods of the sweep, and not to this one."""
    listed = (name for each in sweep.variants.values() if each for name in each.methods)
    theirs = {key for name in {*sweep.methods, *listed} for key in find_method(name).own_settings}
    return theirs - set(find_method(method).own_settings)


def _without(values: dict[str, Any], keys: set[str], prefix: str = "") -> dict[str, Any]:
    kept = {
        key: _without(value, keys, f"{prefix}{key}.") if isinstance(value, dict) else value
        for key, value in values.items()
        if prefix + key not in keys
    }
    return {key: value for key, value in kept.items() if value != {}}
