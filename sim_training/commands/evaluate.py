"""`cggt evaluate`."""

from __future__ import annotations

import argparse
import contextlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from policy_core.arguments import within
from policy_core.errors import InputError
from sim_training.commands import episodes
from sim_training.evaluation.evaluator import Evaluator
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
        help="quick is 10 episodes in the train preset, and full the paper's 100 in each",
    )
    add(
        "--episodes",
        type=within(int, 1, 100_000),
        help="episodes in each preset, in place of the protocol's",
    )
    add(
        "--until-success",
        action="store_true",
        help="end each episode at success, which is quick but gives no return",
    )
    add(
        "--blind",
        action="store_true",
        help="run a script that sees nothing and grasps at the table's centre",
    )
    add("--video", type=Path, metavar="FILE.mp4", help="film the episodes, one after another")
    add("--json", action="store_true", help="print one JSON object")
    return parser


def run(arguments: list[str]) -> None:
    options = _parser().parse_args(arguments)
    count, default_looks = _PROTOCOLS[options.protocol]
    options.episodes = options.episodes or count
    spec = episodes.read_spec(options.checkpoint)
    evaluator = episodes.make_evaluator(options, spec.task, spec.view)
    looks = episodes.chosen_looks(options, evaluator, default_looks)
    if options.blind and spec.task != "Lift":
        raise InputError(f"--blind is only for Lift, and this checkpoint is for {spec.task}")
    video = options.video
    if video and not (video.suffix.lower() == ".mp4" and video.parent.is_dir()):
        raise InputError(f"--video must end in .mp4, in a folder that exists, not {video}")
    unfinished = None if options.blind else episodes.warn_if_unfinished(options.checkpoint)
    policy, env = episodes.prepare(options, evaluator)
    with _filming(env, video) if video else contextlib.nullcontext():
        report = _evaluate(evaluator, policy, env, options, looks) | {"unfinished": unfinished}
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        evaluator.print_report(report)
    if unfinished and not options.json:
        print(f"This policy is unfinished: {unfinished}.")


def _filming(env: TaskEnv, path: Path) -> contextlib.AbstractContextManager[object]:
    from sim_training.video import VideoFile

    video = VideoFile(path)
    env.after_step = lambda: video.write(env.render())
    return contextlib.closing(video)


def _evaluate(
    evaluator: Evaluator,
    policy: Policy,
    env: TaskEnv,
    options: argparse.Namespace,
    looks: list[Look],
) -> dict[str, Any]:
    from sim_training.evaluation.scripts import play_blind
    from sim_training.hardware import describe_hardware

    results, short = {}, options.until_success
    for look in looks:
        played = (
            play_blind(env, look, seed, until_success=short)
            if options.blind
            else evaluator.play(env, policy, look, seed, until_success=short)
            for seed in episodes.seeds(options.seed, options.episodes, look)
        )
        results[look.name] = evaluator.summarise(played, until_success=short)
    return {
        "task": policy.spec.task,
        "policy": "blind script" if options.blind else options.checkpoint,
        **evaluator.describe(),
        "hardware": describe_hardware(),
        "lacks": policy.spec.lacks,
        "looks": results,
        "training": None
        if options.blind
        else {k: v for k, v in policy.training.items() if k != "settings"},
    }
