"""`cggt train`: settings come from the recipe, then a YAML file, then flags."""

from __future__ import annotations

import argparse
import functools
import math
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_settings import BaseSettings, CliSettingsSource, SettingsError
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from policy_core.arguments import within
from policy_core.errors import InputError, choose, unknown
from policy_core.io.cell import Cell
from policy_core.io.yaml_files import line_of, names_placed_in, read_yaml, to_yaml
from policy_core.records import merged
from sim_training.settings import RECIPES, Settings, flatten

if TYPE_CHECKING:
    from sim_training.runs.plan import RunPlan

_SHOWN_ROUNDS = 10
_STUDENT = "{steps}/{total} steps, {success} success while exploring"
_TEACHER = "teacher: {steps} of at most {total} steps, {success} success"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cggt train",
        usage="cggt train TASK [options]",
        description="Train a policy. The same command resumes it. Lists are written [a,b].",
        epilog="The defaults shown are the paper recipe's, and --dry-run prints a run's own. "
        "`cggt list` has the settings that only some methods take.",
        allow_abbrev=False,
        conflict_handler="resolve",
    )
    parser.add_argument("task", help="a task's name; see `cggt list`")
    parser.add_argument("--recipe", help="fast (the default) or paper")
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings as YAML")
    parser.add_argument("--cell", type=Path, metavar="FILE", help="train for this real cell")
    parser.add_argument(
        "--things", nargs="+", help="your own parts for Pick: mesh files or box:WxLxH"
    )
    parser.add_argument(
        "--recordings", nargs="+", metavar="FOLDER", help="trials or bags to fine-tune on"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: a folder in runs/")
    parser.add_argument(
        "--save-seconds",
        type=within(float, 0, math.inf),
        default=30,
        help="time between checkpoints",
    )
    parser.add_argument("--dry-run", action="store_true", help="print the settings and stop")
    return parser


def _flags(parser: argparse.ArgumentParser, record: type[Settings]) -> CliSettingsSource:
    """Adds a flag for each setting. Values stay text, so one check serves flags and files."""
    return CliSettingsSource(
        type(record.__name__, (BaseSettings, record), {}),
        root_parser=parser,
        cli_kebab_case=True,
        cli_avoid_json=True,
        cli_hide_none_type=True,
        cli_parse_none_str="null",
    )


def _without_file_lists(arguments: list[str]) -> tuple[list[str], dict[str, Any]]:
    """These take several words, as a shell's `*.stl` gives them, and any may hold a comma."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in ("--things", "--recordings"):
        parser.add_argument(flag, nargs="+", default=argparse.SUPPRESS)
    found, rest = parser.parse_known_args(arguments)
    return rest, vars(found)


def _parse(arguments: list[str]) -> tuple[argparse.Namespace, dict[str, Any]]:
    """The options, and the changes that flags make to the settings."""
    parser = _parser()
    sources = [_flags(parser, Settings)]
    arguments, lists = _without_file_lists(arguments)
    options, strays = parser.parse_known_args(arguments)
    if strays:  # Only now are the methods loaded, and torch with them.
        from sim_training.methods import all_methods

        records = dict.fromkeys(method.record for method in all_methods().values())
        sources = [_flags(parser, record) for record in records]
        options, strays = parser.parse_known_args(arguments)
    if strays:
        known = parser._option_string_actions
        raise InputError(unknown("flag", strays[0], known).partition(" Choose from")[0])
    try:
        return options, functools.reduce(
            merged, (each(parsed_args=options)() for each in sources), lists
        )
    except SettingsError as error:
        raise InputError(f"flags: {error}") from None


def _folder(options: argparse.Namespace, plan: RunPlan) -> Path:
    """By default, the task's name and what sets this run apart from the task's usual one."""
    from sim_training.methods import find_method
    from sim_training.runs.views import VIEWS

    settings, usual = plan.settings, find_method(plan.task.method)
    name = plan.task.name + settings.label()
    name += "" if settings.method == plan.task.method else f"-{settings.method}"
    name += "" if usual.task else VIEWS[settings.view].label
    name += f"-{settings.teacher}" if settings.teacher in ("learned", "demos") else ""
    return options.out or Path("runs", f"{name}-{plan.recipe}-seed{settings.seed}")


def make_plan(options: argparse.Namespace, flags: dict[str, Any]) -> RunPlan:
    from sim_training.runs.older_runs import as_begun, method_for
    from sim_training.runs.plan import RunPlan
    from sim_training.runs.resolution import default_look_note, resolve
    from sim_training.runs.unused import warnings_about
    from sim_training.tasks import find_task

    task = find_task(options.task)
    from_file = read_yaml(options.config) if options.config else {}
    in_file = from_file.pop("recipe", "fast")
    if in_file is None:
        where = f"{options.config}, line {line_of(options.config, ['recipe'])}"
        raise InputError(f"{where}: recipe has no value. Write {' or '.join(RECIPES)}")
    recipe = choose("recipe", str(options.recipe or in_file), RECIPES)

    def source(keys: list[str]) -> object:
        names = {".".join(keys[:depth]) for depth in (1, 2)}
        if not options.config or names & flatten(flags).keys():
            return "flags"
        if not flags or names & flatten(from_file).keys():
            return options.config
        return f"{options.config} or flags"  # A rule between several values is broken.

    changes = merged(from_file, flags)
    fresh = RunPlan(task, recipe, resolve(task, recipe, changes, source))
    folder = _folder(options, fresh)
    has_method = changes.keys() & {"method", "recordings"}
    if not has_method and (method := method_for(folder, task, recipe, changes)):
        task = replace(task, method=method)
        fresh = RunPlan(task, recipe, resolve(task, recipe, changes, source))
        folder = _folder(options, fresh)
    task, defaults = as_begun(folder, task, recipe, fresh.settings)
    plan = RunPlan(task, recipe, resolve(task, recipe, merged(defaults, changes), source))
    for warning in warnings_about(changes, [plan]):
        print(warning, file=sys.stderr)
    is_chosen = "look" in changes or options.cell or options.dry_run
    if not is_chosen and (note := default_look_note(task, plan.settings)):
        print(note, file=sys.stderr)
    return plan.for_cell(Cell.read(options.cell)) if options.cell else plan


def run(arguments: list[str]) -> None:
    options, flags = _parse(arguments)
    with names_placed_in(options.config):
        plan = make_plan(options, flags)
    plan.settings.check_files()
    if options.dry_run:
        print(to_yaml({"recipe": plan.recipe, **plan.settings.model_dump(mode="json")}), end="")
        return
    from sim_training.hardware import describe_hardware
    from sim_training.methods import find_method
    from sim_training.runs.teachers import plans_of
    from sim_training.runs.trainer import best_device

    for each in plans_of(plan):
        each.check_can_run()
    device = best_device()
    print(f"device: {device} ({describe_hardware(device)})", file=sys.stderr)
    out = _folder(options, plan)
    print(f"training in {out}. If it is stopped, the same command resumes it", file=sys.stderr)
    checkpoint = _train_with_progress(plan, out, options.save_seconds)
    if report := find_method(plan.settings.method).report:
        print(report(plan.settings, checkpoint))
    print(f"checkpoint: {checkpoint}")


def _train_with_progress(plan: RunPlan, out: Path, save_seconds: float) -> Path:
    from sim_training.runs.teachers import teacher_plan
    from sim_training.runs.trainer import train

    console = Console(stderr=True)
    columns = (
        BarColumn(),
        TextColumn("{task.description}"),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
        bar = progress.add_task("starting", total=None)
        student = _reporter(progress, bar, plan, _STUDENT)
        teacher = _reporter(progress, bar, teacher_plan(plan), _TEACHER)
        return train(plan, out, student, save_seconds, report_teacher=teacher)


def _reporter(
    progress: Progress, bar: TaskID, plan: RunPlan, wording: str
) -> Callable[[dict[str, float]], None]:
    total = plan.rounds * plan.steps_per_round
    rows: list[dict[str, float]] = []

    def report(row: dict[str, float]) -> None:
        rows.append(row)
        recent = rows[-_SHOWN_ROUNDS:]
        success = sum(each["success"] for each in recent) / len(recent)
        line = wording.format(
            steps=f"{row['steps']:,}", total=f"{total:,}", success=f"{success:.0%}"
        )
        if len(rows) == 1:
            progress.reset(bar, total=total)
        progress.update(bar, completed=row["steps"], description=line)
        if progress.disable and len(rows) % _SHOWN_ROUNDS == 0:
            pace = (row["seconds"] - recent[0]["seconds"]) / (row["steps"] - recent[0]["steps"])
            print(f"{line}, ETA {(total - row['steps']) * pace / 60:.1f} min", file=sys.stderr)

    return report
