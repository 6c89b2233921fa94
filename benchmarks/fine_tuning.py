"""Corrected trials in a cell that training never drew, and the success before and after them.

The learner sees the cell only through the bags that the graph records. Each stage keeps its result
in --out, so the same command resumes. Both cells of a task share that folder, and the two stages
that are the same for them.
"""

import argparse
import contextlib
import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks.simulated_cells import running
from cggt_robot.commands.trials import run_trials
from cggt_robot.launching.graph import NodeSpec
from cggt_robot.recording.trial_log import TrialLog
from cggt_robot.status.codes import Mode
from cggt_sim.episodes import Operator
from cggt_sim.graph import sim_graph
from policy_core.intervals import describe_rate
from policy_core.io.files import write_atomically
from sim_training.hardware import describe_hardware
from sim_training.recordings.task_method import METHOD
from sim_training.settings import flatten

_TRIAL_SECONDS = 30
_SHARED_STAGES = ("shipped_in_original", "control_training")
_TRIALS_SEED = 9000  # Episodes are judged from --seed, which is below it.


class _StandIn(NodeSpec):
    module = "benchmarks.stand_in_cell"


@contextlib.contextmanager
def stand_in(
    checkpoint: str, difference: str, seed: int, person: bool = False
) -> Iterator[Operator]:
    cell, *rest = sim_graph(checkpoint=checkpoint, lockstep=True, seed=seed)
    cell.parameters.update(difference=difference, person=person)
    with running([_StandIn(**asdict(cell)), *rest]) as operator:
        yield operator


def record(operator: Operator, folder: Path, trials: int) -> str:
    def ask(question: str) -> str:
        if "Set the scene" in question or question.startswith("Fault"):
            operator.prepare()
        if not question.startswith("Running"):
            return ""
        until = operator.cell.stamp + _TRIAL_SECONDS * 1e9

        def is_over() -> bool:
            cell = operator.cell
            return cell.success or cell.stamp > until or operator.client.arm.mode == Mode.FAULT

        operator.client.wait_for("the trial's end", is_over, 600)
        return "y" if operator.cell.success else "n"

    operator.prepare()
    with contextlib.redirect_stdout(sys.stderr):
        run_trials(operator.client, log := TrialLog(folder), ["stand-in"], trials, ask)
    return log.summary()


def _judge(checkpoint: str, difference: str, seed: int, episodes: int) -> dict[str, Any]:
    with stand_in(checkpoint, difference, seed) as operator:
        results = [operator.run_episode() for _ in range(episodes)]
    failures = Counter(str(each.reason or each.code) for each in results if not each.success)
    successes = sum(each.success for each in results)
    return {"success": describe_rate(successes, episodes), "failures": dict(failures)}


def _train(task: str, out: Path, *flags: object) -> dict[str, Any]:
    began, command = time.monotonic(), [str(Path(sys.executable).with_name("cggt")), "train", task]
    command += ["--start-from", task, "--out", str(out), *map(str, flags)]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return {
        "minutes": round((time.monotonic() - began) / 60, 1),
        "report": printed.splitlines()[:-1],
    }


def measure(options: argparse.Namespace) -> dict[str, Any]:
    task, difference, out = options.task, options.difference, options.out / options.difference
    trials, tuned, control = out / "trials", out / "fine-tuned", options.out / "control"
    same = [
        word
        for k, v in flatten(METHOD.continued).items()
        for word in (f"--{k}".replace("_", "-"), v)
    ]

    def judged(checkpoint: object, cell: str) -> Callable[[], object]:
        return lambda: _judge(str(checkpoint), cell, options.seed, options.episodes)

    def recorded() -> list[str]:
        with stand_in(task, difference, _TRIALS_SEED + len(TrialLog(trials).trials), True) as cell:
            return record(cell, trials, options.trials).splitlines()

    stages: dict[str, Callable[[], object]] = {
        "shipped": judged(task, difference),
        "trials": recorded,
        "fine_tuning": lambda: _train(task, tuned, "--recordings", trials),
        "fine_tuned": judged(tuned, difference),
        "fine_tuned_in_original": judged(tuned, "none"),
        "shipped_in_original": judged(task, "none"),
        "control_training": lambda: _train(task, control, *same),
        "control": judged(control, difference),
    }
    out.mkdir(parents=True, exist_ok=True)
    report = {"hardware": describe_hardware(), "seed": options.seed}
    for name, stage in stages.items():
        file = (options.out if name in _SHARED_STAGES else out) / f"{name}.json"
        if not file.exists() and name in (options.stages or stages):
            write_atomically(file, json.dumps(stage()))
        if file.exists():
            report[name] = json.loads(file.read_text())
    return report


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=("Stack", "NutAssemblyRound"))
    parser.add_argument("difference", choices=("sizes", "dynamics"))
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--stages", nargs="+", help="run only these")
    for flag, default in {"--trials": 20, "--episodes": 30, "--seed": 1000}.items():
        parser.add_argument(flag, type=int, default=default)
    print(json.dumps(measure(parser.parse_args()), indent=2))
