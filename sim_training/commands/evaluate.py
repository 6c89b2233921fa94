"""`cggt evaluate`."""

from __future__ import annotations

import argparse
import contextlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table

from policy_core.arguments import within
from policy_core.errors import InputError
from policy_core.intervals import describe_rate
from sim_training.commands import episodes, picking
from sim_training.randomisation import BENCHMARK, SCENES, Look

if TYPE_CHECKING:
    from policy_core.runtime.policy import Policy
    from sim_training.envs.env import TaskEnv

_PROTOCOLS = {"quick": (SCENES, ("train",)), "full": (10 * SCENES, BENCHMARK)}
"""Episodes in each look, and the looks."""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("cggt evaluate", description="Measure a checkpoint.")
    episodes.add_arguments(parser)
    add = parser.add_argument
    add(
        "--protocol",
        type=str.lower,
        choices=_PROTOCOLS,
        default="quick",
        help="quick: 10 episodes, one a scene, in train. full: the paper's 100, in all looks",
    )
    add("--episodes", type=within(int, 1, 100_000), help="in each look; default: the protocol's")
    add("--until-success", action="store_true", help="end at success: quick, but gives no return")
    add("--blind", action="store_true", help="run the script that grabs at the centre instead")
    add("--video", type=Path, metavar="FILE.mp4", help="film the episodes, one after another")
    add("--json", action="store_true", help="print one JSON object")
    return parser


def run(arguments: list[str]) -> None:
    options = _parser().parse_args(arguments)
    count, default_looks = _PROTOCOLS[options.protocol]
    options.episodes = options.episodes or count
    spec = episodes.read_spec(options.checkpoint)
    looks = episodes.chosen_looks(
        options, episodes.PICK_LOOKS if spec.takes_target else default_looks
    )
    if options.blind and spec.task != "Lift":
        raise InputError(f"the blind script lifts a cube, and this checkpoint is for {spec.task}")
    video = options.video
    if video and not (video.suffix.lower() == ".mp4" and video.parent.is_dir()):
        raise InputError(f"--video must end in .mp4, in a folder that exists, not {video}")
    unfinished = None if options.blind else episodes.warn_if_unfinished(options.checkpoint)
    policy, env = episodes.prepare(options)
    with _filming(env, video) if video else contextlib.nullcontext():
        report = _evaluate(policy, env, options, looks) | {"unfinished": unfinished}
    if options.json:
        print(json.dumps(report, indent=2))
    elif spec.takes_target:
        _print_picks(report)
    else:
        _print_table(report)
    if unfinished and not options.json:
        print(f"This policy is unfinished: {unfinished}.")


def _filming(env: TaskEnv, path: Path) -> contextlib.AbstractContextManager[object]:
    from sim_training.video import VideoFile

    video = VideoFile(path)
    env.after_step = lambda: video.write(env.render())
    return contextlib.closing(video)


def _evaluate(
    policy: Policy, env: TaskEnv, options: argparse.Namespace, looks: list[Look]
) -> dict[str, Any]:
    from sim_training.evaluation.protocols import play, play_blind, summarise
    from sim_training.hardware import describe_hardware
    from sim_training.pick.env import PickEnv
    from sim_training.pick.evaluation import play_pick, summarise_picks

    results, short = {}, options.until_success
    for look in looks:
        seeds = episodes.seeds(options.seed, options.episodes, look)
        if isinstance(env, PickEnv):
            results[look.name] = summarise_picks([play_pick(env, policy, look, s) for s in seeds])
            continue
        played = (
            play_blind(env, look, seed, until_success=short)
            if options.blind
            else play(env, policy, look, seed, until_success=short)
            for seed in seeds
        )
        results[look.name] = summarise(played, until_success=short)
    return {
        "task": policy.spec.task,
        "policy": "blind script" if options.blind else options.checkpoint,
        "simulator": options.simulator,
        "spawn": options.spawn,
        **picking.describe(options, policy.spec),
        "first_seed": options.seed,
        "hardware": describe_hardware(),
        "lacks": policy.spec.lacks,
        "looks": results,
        "training": None
        if options.blind
        else {k: v for k, v in policy.training.items() if k != "settings"},
    }


def _print_picks(report: dict[str, Any]) -> None:
    print(f"{report['policy']}, to {report['goal']}, in the {report['simulator']} simulator")
    for look, result in report["looks"].items():
        print(f"{look}: {describe_rate(result['successes'], result['episodes'])}")
        for each in result["failures"]:
            moved = f"it ran out of time, and moved other things by {each['disturbance_mm']:.0f} mm"
            cause = each["doubt"] or ("a contact set off the reflex" if each["reflex"] else moved)
            print(f"  seed {each['seed']}, {each['thing']}: {cause}")


def _print_table(report: dict[str, Any]) -> None:
    table = Table(
        "look", "success (95% interval)", "return", "mask IoU", "concept error, mm", box=None
    )
    for look, result in report["looks"].items():
        errors = ", ".join(
            f"{name} {mm}" for name, mm in (result["concept_error_mm"] or {}).items()
        )
        rate = describe_rate(result["successes"], result["episodes"])
        # A doubt at the first frame leaves a return of 0, which is not the lack of one.
        figures = (
            "-" if result[key] is None else str(result[key]) for key in ("return", "mask_iou")
        )
        table.add_row(look, rate, *figures, errors or "-")
    console = Console(markup=False, highlight=False)
    console.print(f"{report['policy']} on {report['task']}, {report['simulator']} simulator", table)
    for look, result in report["looks"].items():
        if seeds := ", ".join(map(str, result["doubted_seeds"])):
            console.print(f"In {look}, a doubt ended these seeds as failures: {seeds}")
    if report["lacks"]:
        console.print(f"This policy has no {' and no '.join(report['lacks'])}.")
    departures = (report["training"] or {}).get("departures_from_paper", {})
    if departures:
        listed = ", ".join(f"{key.rpartition('.')[2]}={value}" for key, value in departures.items())
        console.print(f"Departs from the paper's recipe in: {listed}", style="dim")
