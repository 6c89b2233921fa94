"""`crl train`: settings come from the recipe, then the checkpoint transferred from, then flags."""

from __future__ import annotations

import argparse
import difflib
import json
import sys
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic_settings import BaseSettings, CliSettingsSource, SettingsError

from crl_training.commands.options import GAME_HELP, add_data, check_same_family
from crl_training.errors import CrlError, choose
from crl_training.games import GAMES
from crl_training.recipes import resolve
from crl_training.settings import Settings

if TYPE_CHECKING:
    from crl_training.learning.trainer import Plan

_SECONDS_BETWEEN_LINES = 15


def _parse(arguments: list[str]) -> tuple[argparse.Namespace, dict[str, object]]:
    parser = argparse.ArgumentParser(
        "crl train",
        usage="crl train GAME [options]",
        description="Train an agent on one core. The same command resumes it.",
        epilog="A game and a recipe change the defaults shown. --dry-run prints a run's own.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("game", help=GAME_HELP)
    add("--recipe", default="fast", help="fast (the default), or paper for none of our additions")
    add("--from", dest="source", metavar="CHECKPOINT", help="transfer from this agent")
    add("--out", type=Path, metavar="DIR", help="default: runs/GAME-MODEL-RECIPE-seedN")
    add("--dry-run", action="store_true", help="print the settings and stop")
    add_data(parser)
    flags: CliSettingsSource = CliSettingsSource(
        type("Flags", (BaseSettings, Settings), {}),
        root_parser=parser,
        cli_kebab_case=True,
        cli_hide_none_type=True,
    )
    options, strays = parser.parse_known_args(arguments)
    if strays:
        close = difflib.get_close_matches(strays[0], parser._option_string_actions, 1)
        raise CrlError(
            f"unknown flag '{strays[0]}'." + "".join(f" Did you mean '{c}'?" for c in close)
        )
    try:
        return options, {k: _in_lower_case(k, v) for k, v in flags(parsed_args=options)().items()}
    except SettingsError as error:
        raise CrlError(str(error)) from None


def _in_lower_case(name: str, value: object) -> object:
    """`Settings` reads a list from text with commas."""
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return text if name == "bert" else text.lower()


def run(arguments: list[str]) -> None:
    options, flags = _parse(arguments)
    game, source = choose("game", options.game, GAMES), None
    if options.source is not None:
        from crl_training.checkpoint import Checkpoint

        source = Checkpoint.read(options.source)
        check_same_family(game, source.training.game)
    inherited = source.training.settings if source else None
    chosen = partial(resolve, game, options.recipe, flags, inherited)
    settings = chosen()
    name = f"{game}-{settings.model}-{options.recipe.lower()}{'-transfer' * bool(source)}"
    out = options.out or Path("runs", f"{name}-seed{settings.seed}")
    if out.exists():
        from crl_training.learning.run_folder import read_record

        settings = chosen(read_record(out))
    if options.dry_run:
        print(json.dumps(settings.model_dump(), indent=2))
        return
    from crl_training.learning.trainer import Plan

    print(f"training in {out}. If it is stopped, the same command resumes it", file=sys.stderr)
    print(f"checkpoint: {_train_with_progress(Plan(game, settings, options.data, source), out)}")


def _train_with_progress(plan: Plan, out: Path) -> Path:
    from rich.console import Console
    from rich.progress import Progress

    from crl_training.learning.trainer import train

    console, printed = Console(stderr=True), -float("inf")
    with Progress(console=console, disable=not console.is_terminal) as progress:
        bar = progress.add_task("starting", total=1)

        def report(row: dict[str, float]) -> None:
            nonlocal printed
            line = f"{row['steps']:,} steps, {row['win_rate']:.0%} won while exploring"
            progress.update(bar, completed=row["progress"], description=line)
            if not console.is_terminal and time.monotonic() - printed > _SECONDS_BETWEEN_LINES:
                printed = time.monotonic()
                print(f"{row['progress']:.0%} done: {line}", file=sys.stderr)

        return train(plan, out, report)
