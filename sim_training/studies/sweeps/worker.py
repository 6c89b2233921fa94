"""Trains and judges one job, in a process that ends when the one that started it does."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from policy_core.errors import InputError, run_command
from policy_core.io.files import write_atomically
from sim_training.studies.sweeps.job import JOB, LOG, RESULT, RUN, Job, Played, Result

_REFUSED = 2


class Failure(NamedTuple):
    cause: str
    is_final: bool = False
    """The job itself is at fault, so trying again is no use."""


@contextlib.contextmanager
def started(
    job: Job, folder: Path, cpus: int, gpu: str | None, save_seconds: float
) -> Iterator[subprocess.Popen[bytes]]:
    """`gpu` is the visible device, "" for none, or None to leave that as it is."""
    write_atomically(folder / JOB, job.model_dump_json(indent=2))
    environment = os.environ | {"OMP_NUM_THREADS": str(max(1, cpus - 1))}
    if gpu is not None:
        environment["CUDA_VISIBLE_DEVICES"] = gpu
    command = [
        sys.executable,
        "-Pm",
        "sim_training.studies.sweeps.worker",
        str(folder),
        str(save_seconds),
    ]
    with (
        (folder / LOG).open("ab") as log,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the sweep, which would take it for a crash.
        ) as process,
    ):
        yield process


def failure(status: int, folder: Path) -> Failure | None:
    if status < 0:
        return Failure(f"killed by signal {-status}")
    lines = (folder / LOG).read_text(errors="replace").splitlines() or [f"exit status {status}"]
    return Failure(lines[-1].removeprefix("error: "), status == _REFUSED) if status else None


def _work(folder: Path, save_seconds: float) -> None:
    import torch

    from policy_core import load_policy
    from sim_training.evaluation.evaluator import env_for, play
    from sim_training.evaluation.runner import summarise
    from sim_training.runs.curves import read_curves
    from sim_training.runs.trainer import train

    job = Job.model_validate_json((folder / JOB).read_bytes())
    plan, asked = job.plan(), job.evaluation
    policy = load_policy(train(plan, folder / RUN, save_seconds=save_seconds))
    torch.set_num_threads(1)
    env, looks = env_for(policy.spec, asked.simulator, plan.settings.spawn), {}
    seeds = range(asked.seed, asked.seed + asked.episodes)
    for look in asked.looks:
        played = (play(env, policy, look, seed, until_success=False) for seed in seeds)
        summary = summarise(played, until_success=False)
        looks[look] = Played(
            returns=summary["returns"],
            successes=tuple(seed not in summary["failed_seeds"] for seed in seeds),
            concept_errors_mm=summary["mean_errors_mm"],
            mask_iou=summary["mask_iou"],
        )
    rows = read_curves(folder / RUN)
    Result(
        job=job,
        looks=looks,
        curve=tuple((int(row["steps"]), row["success"], row["reward"]) for row in rows),
        **{k: policy.training[k] for k in ("core_seconds", "hardware", "departures_from_paper")},
    ).write(folder / RESULT)


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


def _main() -> int:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        _work(Path(sys.argv[1]), float(sys.argv[2]))
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return _REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(run_command(_main, "train"))
