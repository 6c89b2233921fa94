"""`cggt preview`: see a task in a cell, and score its teacher, before anyone trains."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from policy_core.arguments import within
from policy_core.errors import InputError
from policy_core.intervals import describe_rate
from policy_core.io.cell import Cell
from policy_core.io.files import write_atomically
from sim_training.commands import episodes
from sim_training.evaluation.preview import draw_sheet
from sim_training.randomisation import find_look
from sim_training.tasks import find_task

_ROWS = 4


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cggt preview",
        description="Draw what the camera and the policy see, and score the teacher.",
    )
    add = parser.add_argument
    add("task", help="see `cggt list`")
    add(
        "--cell",
        type=Path,
        metavar="FILE",
        help="use this cell's camera, table, workspace and limits",
    )
    add(
        "--episodes",
        type=within(int, 1, 1000),
        default=10,
        help="episodes in which the teacher is scored (default 10)",
    )
    add("--seed", type=within(int, 0, 2**31), default=0, help="the first episode's seed")
    add("--out", type=Path, default=Path("preview.png"), metavar="PNG", help="default: preview.png")
    episodes.add_evaluators_arguments(parser)
    return parser


def run(arguments: list[str]) -> None:
    options = _parser().parse_args(arguments)
    if options.out.suffix.lower() != ".png" or not options.out.parent.is_dir():
        raise InputError(f"--out must name a .png file in a folder that exists, not {options.out}")
    cell = options.cell and Cell.read(options.cell)
    task = find_task(options.task)
    evaluator = episodes.make_evaluator(options, task.name)
    from sim_training.evaluation.scripts import play_teacher
    from sim_training.runs.plan import RunPlan
    from sim_training.runs.resolution import default_look_note, resolve

    settings = resolve(task, "fast", {}, task.name)
    env = evaluator.preview_env(RunPlan(task, "fast", settings), cell)
    if not cell and (note := default_look_note(task, settings)):
        print(note, file=sys.stderr)
    look, first = find_look(settings.look), options.seed
    glimpses = [evaluator.glimpse(env, look, seed) for seed in range(first, first + _ROWS)]
    seeds = episodes.seeds(first, options.episodes if task.teacher else 0, look)
    successes = [play_teacher(env, look, seed, settings).success for seed in seeds]
    write_atomically(options.out, draw_sheet(glimpses))
    score = describe_rate(sum(successes), len(successes)) if successes else "this task has none"
    print(f"picture: {options.out}\nteacher: {score}")
