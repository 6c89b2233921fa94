"""What `evaluate` and `inspect` share: which episodes to play, and where."""

from __future__ import annotations

import argparse
import dataclasses
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from policy_core.arguments import within
from policy_core.errors import CheckpointError, InputError
from policy_core.io.checkpoint import Checkpoint, locate
from policy_core.io.validation import validate
from policy_core.safety import Limits
from policy_core.spec import PolicySpec
from sim_training.commands import picking
from sim_training.randomisation import BENCHMARK, Look, find_look
from sim_training.runs.completion import why_unfinished

if TYPE_CHECKING:
    from policy_core.runtime.policy import Policy
    from sim_training.envs.env import TaskEnv

PICK_LOOKS = ("deploy",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", help="a file, a run folder, or a task's name for the shipped checkpoint")
    add(
        "--looks", nargs="+", metavar="LOOK", help=f"see `cggt list`; all is {', '.join(BENCHMARK)}"
    )
    add("--textures", type=Path, metavar="DIR", help="images for easy, medium and hard")
    add("--simulator", type=str.lower, choices=("fast", "stock"), default="fast")
    add("--spawn", type=within(float, 0, 0.12), metavar="METRES", help="default: robosuite's")
    add("--seed", type=within(int, 0, 2**31), default=0, help="of the first episode")
    picking.add_arguments(parser)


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


def chosen_looks(options: argparse.Namespace, default: Iterable[str]) -> list[Look]:
    names = [
        name for given in options.looks or default for name in given.lower().split(",") if name
    ]
    looks = {
        name: find_look(name) for each in names for name in (BENCHMARK if each == "all" else [each])
    }
    if not looks:
        raise InputError("--looks names no look")
    if "clutter" in looks and default == PICK_LOOKS:
        raise InputError("the look clutter is not for Pick, which has solid clutter in every look")
    if options.textures and not any(look.pool for look in looks.values()):
        raise InputError("--textures is for the looks easy, medium and hard")
    folder = options.textures and options.textures.expanduser().resolve()
    return [dataclasses.replace(look, texture_folder=folder) for look in looks.values()]


def prepare(options: argparse.Namespace) -> tuple[Policy, TaskEnv]:
    import torch

    from policy_core import load_policy
    from sim_training.evaluation.protocols import env_for

    torch.set_num_threads(1)
    policy = load_policy(options.checkpoint)
    if policy.spec.takes_target:
        return policy, picking.make_env(options, options.simulator)
    refused = picking.THING_FLAGS if policy.spec.is_free else picking.FLAGS
    picking.refuse_arguments(options, policy.spec.task, refused)
    free = picking.camera_options(options) if policy.spec.is_free else {}
    overlays = policy.training.get("settings", {}).get("augmentation", {}).get("overlay_folder")
    if overlays and options.textures:
        trained, tested = (
            Path(each).expanduser().resolve() for each in (overlays, options.textures)
        )
        if trained.is_relative_to(tested) or tested.is_relative_to(trained):
            raise InputError(f"--textures shares images with {overlays}, which training overlaid")
    stored = policy.training.get("cell_limits")
    limits = stored and validate(Limits, stored, options.checkpoint)
    return policy, env_for(policy.spec, options.simulator, options.spawn, limits, **free)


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
