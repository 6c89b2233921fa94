"""`cggt preview`: see a task in a cell, and score its teacher, before anyone trains."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from policy_core.arguments import within
from policy_core.errors import InputError
from policy_core.intervals import describe_rate
from policy_core.io.cell import Cell
from policy_core.io.files import write_atomically
from sim_training.commands import episodes, picking
from sim_training.randomisation import find_look

if TYPE_CHECKING:
    from sim_training.evaluation.preview import Glimpse
    from sim_training.tasks import Task

_ROWS = 4
_LOOKS_SHOWN = 3


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cggt preview",
        description="Draw what the camera and the policy see, and score the teacher.",
    )
    add = parser.add_argument
    add("task", help="see `cggt list`")
    add("--cell", type=Path, metavar="FILE", help="its camera, table, workspace and limits")
    add("--episodes", type=within(int, 1, 1000), default=10, help="of the teacher (default 10)")
    add("--seed", type=within(int, 0, 2**31), default=0, help="of the first episode")
    add("--out", type=Path, default=Path("preview.png"), metavar="PNG", help="default: preview.png")
    picking.add_arguments(parser)
    return parser


def run(arguments: list[str]) -> None:
    options = _parser().parse_args(arguments)
    if options.out.suffix.lower() != ".png" or not options.out.parent.is_dir():
        raise InputError(f"--out must name a .png file in a folder that exists, not {options.out}")
    cell = options.cell and Cell.read(options.cell)
    from sim_training.tasks import find_task

    task = find_task(options.task)
    if task.name == "Pick":
        glimpses, successes = _preview_pick(options, cell)
    else:
        picking.refuse_arguments(options, task.name, picking.FLAGS)
        glimpses, successes = _preview_task(options, task, cell)
    from sim_training.evaluation.preview import draw_sheet

    write_atomically(options.out, draw_sheet(glimpses))
    score = describe_rate(sum(successes), len(successes)) if successes else "this task has none"
    print(f"picture: {options.out}\nteacher: {score}")


def _preview_pick(
    options: argparse.Namespace, cell: Cell | None
) -> tuple[list[Glimpse], list[bool]]:
    env, look = picking.make_env(options, cell=cell), find_look("deploy")
    from policy_core import load_policy
    from sim_training.evaluation.preview import Glimpse
    from sim_training.pick.evaluation import play_pick, step

    for thing in env.table.things[: len(options.things or ())]:
        width, height = 1000 * thing.grips.widths.min(), 1000 * thing.height
        print(f"{thing.name}: as it lies, {height:.0f} mm high and {width:.0f} mm across the grasp")
    policy, glimpses = load_policy("Pick"), []
    for seed in range(options.seed, options.seed + _ROWS):
        env.reset(seed=seed)
        policy.reset(env.target, env.place)
        out, seen = [step(env, policy) for _ in range(2 * _LOOKS_SHOWN)][-1], env.observe()
        click = env.lens.project(env.true_camera.inverse().apply(env.target))
        title = f"seed {seed}, {env.table.things[env.table.target].name}"
        glimpses.append(Glimpse(title, seen["rgb"], seen["depth"], out, click))
    seeds = episodes.seeds(options.seed, options.episodes, look)
    return glimpses, [play_pick(env, None, look, seed).success for seed in seeds]


def _preview_task(
    options: argparse.Namespace, task: Task, cell: Cell | None
) -> tuple[list[Glimpse], list[bool]]:
    """No policy has been trained for this cell, so the mask is the one that it would be taught."""
    import numpy as np

    from policy_core.runtime.output import PolicyOutput
    from policy_core.runtime.preprocessing import Frame, to_millimetres
    from sim_training.collect.collector import Collector
    from sim_training.evaluation.preview import Glimpse
    from sim_training.evaluation.protocols import play_teacher
    from sim_training.runs.plan import RunPlan
    from sim_training.runs.resolution import default_look_note, resolve

    plan = RunPlan(task, "fast", resolve(task, "fast", {}, task.name))
    env, look = Collector(plan.for_cell(cell) if cell else plan).env, find_look(plan.settings.look)
    if not cell and (note := default_look_note(task, plan.settings)):
        print(note, file=sys.stderr)
    glimpses = []
    for seed in range(options.seed, options.seed + _ROWS):
        seen, _ = env.reset(seed=seed, options={"look": look})
        frame = Frame(seen["rgb"], to_millimetres(seen["depth"]))
        out = PolicyOutput(np.zeros(0), seen["mask"].astype("f4"), {}, frame)
        glimpses.append(Glimpse(f"seed {seed}", seen["rgb"], seen["depth"], out))
    seeds = episodes.seeds(options.seed, options.episodes if task.teacher else 0, look)
    return glimpses, [play_teacher(env, look, seed, plan.settings).success for seed in seeds]
