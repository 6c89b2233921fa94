"""`cggt evaluate`."""

from __future__ import annotations

import argparse
import json
import sys
from typing import Any

from rich.console import Console
from rich.progress import track
from rich.table import Table

from policy_core.arguments import within
from policy_core.checkpoint import Checkpoint
from policy_core.errors import InputError
from policy_core.intervals import describe_rate
from sim_training.looks import find_look


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("cggt evaluate", description="Measure a checkpoint.")
    add = parser.add_argument
    add("checkpoint", help="a file, a run folder, or a task's name for the shipped checkpoint")
    add("--looks", nargs="+", default=["train"], metavar="LOOK", help="see `cggt list`")
    add("--episodes", type=within(int, 1, 100_000), default=10, help="in each look (default 10)")
    add("--simulator", type=str.lower, choices=("fast", "stock"), default="fast")
    add("--spawn", type=within(float, 0, 0.12), metavar="METRES", help="default: robosuite's")
    add("--seed", type=within(int, 0, 2**31), default=0, help="of the first episode")
    add("--until-success", action="store_true", help="end at success: quick, but gives no return")
    add("--blind", action="store_true", help="run the script that grabs at the centre instead")
    add("--json", action="store_true", help="print one JSON object")
    return parser


def run(arguments: list[str]) -> None:
    options = _parser().parse_args(arguments)
    looks = [find_look(name).name for given in options.looks for name in given.split(",") if name]
    task = Checkpoint.read(options.checkpoint).spec.task
    if options.blind and task != "Lift":
        raise InputError(f"the blind script lifts a cube, and this checkpoint is for {task}")
    report = _evaluate(options, looks)
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        _print_table(report)


def _evaluate(options: argparse.Namespace, looks: list[str]) -> dict[str, Any]:
    import torch

    from policy_core import load_policy
    from sim_training.evaluation import play, play_blind, summarise
    from sim_training.hardware import describe_hardware
    from sim_training.simulator.env import TaskEnv

    torch.set_num_threads(1)
    policy, short = load_policy(options.checkpoint), options.until_success
    spec = policy.spec
    env = TaskEnv(
        spec.task,
        simulator=options.simulator,
        camera=spec.camera,
        image_size=spec.image_size,
        spawn=options.spawn,
    )
    results = {}
    for look in looks:
        seeds = range(options.seed, options.seed + options.episodes)
        shown = track(
            seeds,
            look,
            console=Console(stderr=True),
            transient=True,
            disable=not sys.stderr.isatty(),
        )
        episodes = (
            play_blind(env, look, seed, until_success=short)
            if options.blind
            else play(env, policy, look, seed, until_success=short)
            for seed in shown
        )
        results[look] = summarise(episodes, until_success=short)
    return {
        "task": spec.task,
        "policy": "blind script" if options.blind else options.checkpoint,
        "simulator": options.simulator,
        "spawn": options.spawn,
        "first_seed": options.seed,
        "hardware": describe_hardware(),
        "looks": results,
        "training": None
        if options.blind
        else {k: v for k, v in policy.training.items() if k != "settings"},
    }


def _print_table(report: dict[str, Any]) -> None:
    table = Table(
        "look", "success (95% interval)", "return", "mask IoU", "concept error, mm", box=None
    )
    for look, result in report["looks"].items():
        errors = ", ".join(
            f"{name} {mm}" for name, mm in (result["concept_error_mm"] or {}).items()
        )
        rate = describe_rate(result["successes"], result["episodes"])
        table.add_row(
            look, rate, str(result["return"] or "-"), str(result["mask_iou"] or "-"), errors or "-"
        )
    console = Console(markup=False, highlight=False)
    console.print(f"{report['policy']} on {report['task']}, {report['simulator']} simulator", table)
    departures = (report["training"] or {}).get("departures_from_paper", {})
    if departures:
        listed = ", ".join(f"{key.rpartition('.')[2]}={value}" for key, value in departures.items())
        console.print(f"Departs from the paper's recipe in: {listed}", style="dim")
