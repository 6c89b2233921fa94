"""What `evaluate`, `inspect` and `preview` share: which episodes to play, and where."""

from __future__ import annotations

import argparse
import dataclasses
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from policy_core.arguments import within
from policy_core.errors import CheckpointError, InputError
from policy_core.io.checkpoint import Checkpoint, locate
from policy_core.io.validation import validate
from policy_core.safety import Limits
from policy_core.spec import PolicySpec
from sim_training.evaluation.evaluator import Evaluator, evaluator_class
from sim_training.free_view import evaluator as free_view
from sim_training.pick import options as pick
from sim_training.randomisation import BENCHMARK, Look, find_look
from sim_training.runs.completion import why_unfinished

if TYPE_CHECKING:
    from policy_core.runtime.policy import Policy
    from sim_training.envs.env import TaskEnv

FLAGS = pick.FLAGS | free_view.FLAGS
"""Those that only some evaluators take, and whom each is for."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", help="a file, a run folder, or a task's name for the shipped checkpoint")
    add(
        "--looks",
        nargs="+",
        metavar="PRESET",
        help=f"randomisation presets, see `cggt list`; all is {', '.join(BENCHMARK)}",
    )
    add("--textures", type=Path, metavar="DIR", help="your own textures for easy, medium and hard")
    add(
        "--simulator",
        type=str.lower,
        choices=("fast", "stock"),
        default="fast",
        help="stock is unmodified robosuite, and fast is cggt's quicker controller and renderer",
    )
    add(
        "--spawn",
        type=within(float, 0, 0.12),
        metavar="METRES",
        help="how far from the table's centre objects start. Default: as in robosuite",
    )
    add("--seed", type=within(int, 0, 2**31), default=0, help="the first episode's seed")
    add_evaluators_arguments(parser)


def add_evaluators_arguments(parser: argparse.ArgumentParser) -> None:
    pick.add_arguments(parser)
    free_view.add_arguments(parser)


def make_evaluator(options: argparse.Namespace, task: str, view: str | None = None) -> Evaluator:
    """It is given the flags that it has fields for. Another evaluator's flag is refused."""
    kind = evaluator_class(task, view)
    given = {name: value for name, value in vars(options).items() if value is not None}
    fields = {field.name for field in dataclasses.fields(kind)}
    for name, whom in FLAGS.items():
        if name in given and name not in fields:
            raise InputError(f"--{name.replace('_', '-')} is for {whom}, and this is {task}")
    return kind(**{name: given[name] for name in fields & given.keys()})


def read_spec(checkpoint: str) -> PolicySpec:
    try:
        locate(checkpoint)
    except CheckpointError:
        from sim_training.tasks import all_tasks

        for name in all_tasks():
            if name.lower() == checkpoint.lower():
                raise CheckpointError(
                    f"{name} has no shipped checkpoint. Train one with `cggt train {name}`, "
                    "and give the folder that it prints"
                ) from None
        raise
    return Checkpoint.read(checkpoint).spec


def warn_if_unfinished(checkpoint: str) -> str | None:
    """Returns why the run is unfinished, for the command's own output."""
    if why := why_unfinished(Checkpoint.read(checkpoint).training):
        print(
            f"warning: {checkpoint} is unfinished: {why}. "
            "If the run is not still going, its `cggt train` command resumes it",
            file=sys.stderr,
        )
    return why


def chosen_looks(
    options: argparse.Namespace, evaluator: Evaluator, usual: Sequence[str]
) -> list[Look]:
    default = evaluator.default_looks(usual)
    names = [
        name for given in options.looks or default for name in given.lower().split(",") if name
    ]
    looks = {
        name: find_look(name) for each in names for name in (BENCHMARK if each == "all" else [each])
    }
    if not looks:
        raise InputError("--looks names no preset")
    evaluator.check_looks(list(looks.values()))
    if options.textures and not any(look.pool for look in looks.values()):
        raise InputError("--textures is for the presets easy, medium and hard")
    folder = options.textures and options.textures.expanduser().resolve()
    return [dataclasses.replace(look, texture_folder=folder) for look in looks.values()]


def prepare(options: argparse.Namespace, evaluator: Evaluator) -> tuple[Policy, TaskEnv]:
    import torch

    from policy_core import load_policy

    torch.set_num_threads(1)
    policy = load_policy(options.checkpoint)
    overlays = policy.training.get("settings", {}).get("augmentation", {}).get("overlay_folder")
    if overlays and options.textures:
        trained, tested = (
            Path(each).expanduser().resolve() for each in (overlays, options.textures)
        )
        if trained.is_relative_to(tested) or tested.is_relative_to(trained):
            raise InputError(f"--textures shares images with {overlays}, which training overlaid")
    stored = policy.training.get("cell_limits")
    limits = stored and validate(Limits, stored, options.checkpoint)
    return policy, evaluator.make_env(policy.spec, limits)


def seeds(first: int, count: int, look: Look) -> Iterable[int]:
    """With a progress bar, on a terminal."""
    from rich.console import Console
    from rich.progress import track

    quiet = not sys.stderr.isatty()
    return track(
        range(first, first + count),
        look.name,
        console=Console(stderr=True),
        transient=True,
        disable=quiet,
    )
