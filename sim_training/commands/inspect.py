"""`cggt inspect`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from policy_core.arguments import within
from policy_core.errors import InputError
from policy_core.io.files import write_atomically
from policy_core.spec import PolicySpec
from sim_training.commands import episodes
from sim_training.evaluation.traces import Trace

_LOOKS = ("train", "hard", "clutter")
_FOR_SIMULATION = ("looks", "textures", "simulator", "spawn", "seed", "episodes", *episodes.FLAGS)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cggt inspect",
        description=f"Write a page that explains failures. Default presets: {', '.join(_LOOKS)}.",
    )
    episodes.add_arguments(parser)
    add = parser.add_argument
    add(
        "--episodes", type=within(int, 1, 50), default=4, help="episodes in each preset (default 4)"
    )
    add(
        "--trial",
        type=Path,
        nargs="+",
        metavar="BAG",
        help="a robot's trials, recordings or saved faults, in place of simulation",
    )
    add(
        "--tolerance",
        type=within(float, 1, 1000),
        default=30,
        metavar="MM",
        help="a position that is further off counts as wrong (default 30)",
    )
    add(
        "--out",
        type=Path,
        default=Path("inspect.html"),
        metavar="FILE",
        help="default: inspect.html",
    )
    return parser


def run(arguments: list[str]) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    for name in _FOR_SIMULATION if options.trial else ():
        if getattr(options, name) != parser.get_default(name):
            print(f"warning: --{name} has no effect with --trial", file=sys.stderr)
    spec = episodes.read_spec(options.checkpoint)
    if not (spec.concepts or options.trial):
        raise InputError(
            f"{options.checkpoint} has no concepts, so its failures cannot be explained. "
            "`cggt evaluate` measures it"
        )
    if options.out.is_dir() or not options.out.parent.is_dir():
        raise InputError(f"--out must name a file in a folder that exists, not {options.out}")
    unfinished = episodes.warn_if_unfinished(options.checkpoint)
    from sim_training.evaluation.page import render

    if options.trial:
        from sim_training.evaluation.trial import read_trial

        where, traces = "in recordings", [read_trial(bag, spec) for bag in options.trial]
    else:
        where, traces = f"in the {options.simulator} simulator", _simulate(options, spec)
    title = f"{spec.task} {where}" + (f" (unfinished: {unfinished})" if unfinished else "")
    write_atomically(options.out, render(title, traces, options.tolerance))
    print(options.out)


def _simulate(options: argparse.Namespace, spec: PolicySpec) -> list[Trace]:
    evaluator = episodes.make_evaluator(options, spec.task, spec.view)
    looks = episodes.chosen_looks(options, evaluator, _LOOKS)
    policy, env = episodes.prepare(options, evaluator)
    return [
        evaluator.trace(env, policy, look, seed)
        for look in looks
        for seed in episodes.seeds(options.seed, options.episodes, look)
    ]
