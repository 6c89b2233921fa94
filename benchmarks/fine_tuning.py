"""Corrected trials in a cell that training never drew, and the success before and after them.

The learner sees the cell only through the bags that the graph records. Each stage keeps its result
in --out, so the same command resumes. Both cells of a task share that folder, and the two stages
that are the same for them.
"""

import argparse
import contextlib
import json
import resource
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks.simulated_cells import running
from benchmarks.stand_in.cells import DIFFERENCES
from benchmarks.stand_in.judge import SUCCESS, outcomes
from cggt_robot import names
from cggt_robot.commands.trials import run_trials
from cggt_robot.launching.graph import NodeSpec
from cggt_robot.recording.trial_log import TrialLog
from cggt_robot.status.codes import Mode
from cggt_sim import names as sim_names
from cggt_sim.episodes import Operator
from cggt_sim.graph import sim_graph
from policy_core.errors import CggtError
from policy_core.intervals import describe_rate
from policy_core.io.checkpoint import FILE_IN_RUN, Checkpoint
from policy_core.io.files import write_atomically
from sim_training import TASKS, resolve
from sim_training.hardware import describe_hardware
from sim_training.settings import flatten

_TRIAL_SECONDS, _SETTLING_SECONDS = 30, 0.3
_SHARED_STAGES = ("shipped_in_original", "control_training")
_TRIALS_SEED = 9000  # Episodes are judged from --seed, which is below it.


class _StandIn(NodeSpec):
    module = "benchmarks.stand_in.node"


@contextlib.contextmanager
def stand_in(
    checkpoint: str, difference: str, seed: int, person: bool = False
) -> Iterator[Operator]:
    cell, *rest = sim_graph(checkpoint=checkpoint, lockstep=True, seed=seed)
    cell.parameters.update(difference=difference, person=person)
    with running([_StandIn(**asdict(cell)), *rest]) as operator:
        yield operator


def _set_scene(operator: Operator) -> None:
    with contextlib.suppress(CggtError):  # An arm in a fault is disarmed with what it holds.
        operator.client.move_fingers(closed=False)
    operator.client.request(names.DISARM)
    operator.wait_seconds(_SETTLING_SECONDS)  # Its last target is still on the way.
    operator.client.call(sim_names.PLACE)
    operator.wait_seconds(_SETTLING_SECONDS)
    operator.prepare()
    operator.wait_seconds(_SETTLING_SECONDS)


def record(operator: Operator, folder: Path, trials: int) -> dict[str, Any]:
    def ask(question: str) -> str:
        if question.startswith(("Stand clear", "Fault")):
            _set_scene(operator)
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
    return {
        "successes": sum(trial.success for trial in log.trials),
        "corrected": sum("person" in (e.driver for e in trial.turns) for trial in log.trials),
    }


def _tally(results: Iterable[str]) -> dict[str, Any]:
    failures = Counter(results)
    episodes, successes = failures.total(), failures.pop(SUCCESS, 0)
    return {"success": describe_rate(successes, episodes), "failures": dict(failures)}


def _through_graph(checkpoint: Path, difference: str, seeds: range) -> Iterator[str]:
    with stand_in(str(checkpoint), difference, seeds.start) as operator:
        for _ in seeds:
            _set_scene(operator)
            operator.start()
            result = operator.finish()
            yield SUCCESS if result.success else str(result.reason or result.code)


def _children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _train(task: str, out: Path, *flags: object) -> dict[str, Any]:
    """A run that resumes is also charged for its earlier part."""
    earlier = Checkpoint.read(out).training if (out / FILE_IN_RUN).exists() else {}
    began = time.monotonic() - earlier.get("seconds", 0)
    used = _children_seconds() - earlier.get("core_seconds", 0)
    command = [str(Path(sys.executable).with_name("cggt")), "train", task]
    command += ["--start-from", task, "--out", str(out), *map(str, flags)]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return {
        "minutes": round((time.monotonic() - began) / 60, 1),
        "core_minutes": round((_children_seconds() - used) / 60, 1),
        "report": printed.splitlines()[:-1],
    }


def _flags_of_fine_tuning(task: str) -> list[str]:
    """Those that give a run without recordings the same settings."""
    plain, tuned = (
        flatten(resolve(TASKS[task], "fast", {"start_from": task} | changes, "").model_dump())
        for changes in ({}, {"recordings": ["trials"]})
    )
    changed = {k: tuned[k] for k, value in plain.items() if k != "method" and tuned[k] != value}
    return [f"--{name.replace('_', '-')}={value}" for name, value in changed.items()]


def measure(options: argparse.Namespace) -> dict[str, Any]:
    task, difference, out = options.task, options.difference, options.out / options.difference
    trials, tuned, control = out / "trials", out / "fine-tuned", options.out / "control"
    seeds = range(options.seed, options.seed + options.episodes)

    def judged(checkpoint: object, cell: str) -> Callable[[], object]:
        return lambda: _tally(outcomes(str(checkpoint), DIFFERENCES[cell], seeds))

    def recorded() -> dict[str, Any]:
        with stand_in(
            task, difference, _TRIALS_SEED + 10 * len(TrialLog(trials).trials), True
        ) as cell:
            return record(cell, trials, options.trials)

    stages: dict[str, Callable[[], object]] = {
        "shipped": judged(task, difference),
        "trials": recorded,
        "fine_tuning": lambda: _train(task, tuned, "--recordings", trials),
        "fine_tuned": judged(tuned, difference),
        "fine_tuned_in_original": judged(tuned, "none"),
        "shipped_in_original": judged(task, "none"),
        "control_training": lambda: _train(task, control, *_flags_of_fine_tuning(task)),
        "control": judged(control, difference),
        "fine_tuned_through_graph": lambda: _tally(_through_graph(tuned, difference, seeds[:10])),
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
