"""`cggt train`: settings come from the recipe, then a YAML file, then flags."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

import pydantic
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from policy_core.cell import Cell
from policy_core.errors import InputError, choose, unknown
from policy_core.records import merged
from policy_core.yaml_files import names_placed_in, parse_yaml, read_yaml, to_yaml
from sim_training.learning.plan import Plan
from sim_training.settings import RECIPES, Settings, flatten, resolve

_SHOWN_ROUNDS = 10


def _add_settings(
    parser: argparse.ArgumentParser, model: type[pydantic.BaseModel], prefix: str = ""
) -> None:
    """A flag for each setting. Values stay text, so one check serves flags and files."""
    group = parser.add_argument_group(
        prefix.rstrip(".") or "settings", model.__doc__ if prefix else None
    )
    for name, field in model.model_fields.items():
        if isinstance(field.default, pydantic.BaseModel):
            _add_settings(parser, type(field.default), f"{name}.")
        else:
            flag = f"--{prefix}{name}".replace("_", "-")
            text = (field.description or "").replace("%", "%%")
            group.add_argument(flag, dest=f"set.{prefix}{name}", metavar="X", help=text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cggt train",
        usage="cggt train TASK [options]",
        description="Train a policy. The same command resumes it. Lists are written [a,b].",
        allow_abbrev=False,
    )
    parser.add_argument("task", help="robosuite's name for it; see `cggt list`")
    parser.add_argument("--recipe", help="fast (the default) or paper")
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings as YAML")
    parser.add_argument("--cell", type=Path, metavar="FILE", help="train for this real cell")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: a folder in runs/")
    parser.add_argument("--save-seconds", type=float, default=30, help="time between checkpoints")
    parser.add_argument("--dry-run", action="store_true", help="print the settings and stop")
    _add_settings(parser, Settings)
    return parser


def _flag_changes(options: argparse.Namespace) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for key, text in vars(options).items():
        if key.startswith("set.") and text is not None:
            is_structured = text.startswith("[") or text == "null"
            value = parse_yaml(text, key.removeprefix("set.")) if is_structured else text
            for name in reversed(key.split(".")[1:]):
                value = {name: value}
            changes = merged(changes, value)
    return changes


def _folder(options: argparse.Namespace, plan: Plan) -> Path:
    method = "" if plan.settings.method == "cggt" else f"-{plan.settings.method}"
    name = f"{plan.task.name}{method}-{plan.recipe}-seed{plan.settings.seed}"
    return options.out or Path("runs", name)


def make_plan(options: argparse.Namespace) -> Plan:
    from sim_training.learning.older_runs import as_begun
    from sim_training.tasks import find_task

    task = find_task(options.task)
    from_file = read_yaml(options.config) if options.config else {}
    in_file = from_file.pop("recipe", "fast")
    recipe = choose("recipe", str(options.recipe or in_file), RECIPES)
    flags = _flag_changes(options)

    def source(keys: list[str]) -> object:
        names = {".".join(keys[:depth]) for depth in (1, 2)}
        if not options.config or names & flatten(flags).keys():
            return "flags"
        if not flags or names & flatten(from_file).keys():
            return options.config
        return f"{options.config} or flags"  # A rule between several values is broken.

    changes = merged(from_file, flags)
    fresh = Plan(task, recipe, resolve(task, recipe, changes, source))
    task, defaults = as_begun(_folder(options, fresh), task, recipe, fresh.settings)
    plan = Plan(task, recipe, resolve(task, recipe, merged(defaults, changes), source))
    return plan.for_cell(Cell.read(options.cell)) if options.cell else plan


def run(arguments: list[str]) -> None:
    parser = _parser()
    options, strays = parser.parse_known_args(arguments)
    if strays:
        flags = [flag for action in parser._actions for flag in action.option_strings]
        raise InputError(unknown("flag", strays[0], flags).partition(" Choose from")[0])
    with names_placed_in(options.config):
        plan = make_plan(options)
    if options.dry_run:
        print(to_yaml({"recipe": plan.recipe, **plan.settings.model_dump(mode="json")}), end="")
        return
    out = _folder(options, plan)
    print(f"training in {out}. If it is stopped, the same command resumes it", file=sys.stderr)
    print(f"checkpoint: {_train_with_progress(plan, out, options.save_seconds)}")


def _train_with_progress(plan: Plan, out: Path, save_seconds: float) -> Path:
    from sim_training.learning.trainer import train

    console, total = Console(stderr=True), plan.rounds * plan.steps_per_round
    columns = (
        BarColumn(),
        TextColumn("{task.description}"),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
    )
    rows: list[dict[str, float]] = []
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
        bar = progress.add_task("starting", total=total)

        def report(row: dict[str, float]) -> None:
            rows.append(row)
            recent = rows[-_SHOWN_ROUNDS:]
            success = sum(each["success"] for each in recent) / len(recent)
            line = f"{row['steps']:,}/{total:,} steps, {success:.0%} success while exploring"
            progress.update(bar, completed=row["steps"], description=line)
            if not console.is_terminal and len(rows) % _SHOWN_ROUNDS == 0:
                pace = (row["seconds"] - recent[0]["seconds"]) / (row["steps"] - recent[0]["steps"])
                print(f"{line}, ETA {(total - row['steps']) * pace / 60:.1f} min", file=sys.stderr)

        return train(plan, out, report, save_seconds)
