"""Runs a sweep's jobs side by side, and tries again those that break."""

from __future__ import annotations

import importlib.util
import os
import queue
from collections.abc import Callable
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Protocol

from policy_core.errors import InputError
from sim_training.studies.sweeps import worker
from sim_training.studies.sweeps.job import Job
from sim_training.studies.sweeps.sweep_file import Resources
from sim_training.studies.sweeps.worker import Failure


class Machines(Protocol):
    places: int
    """How many jobs to hand over at once."""

    def attempt(self, job: Job, folder: Path) -> Failure | None:
        """Carry on from what the folder holds, and leave the result there."""


class ThisMachine:
    def __init__(self, resources: Resources, save_seconds: float) -> None:
        if importlib.util.find_spec("robosuite") is None:  # Every job would fail for it.
            raise ModuleNotFoundError(name="robosuite")
        self._cpus, self._save_seconds = resources.cpus, save_seconds
        gpus = [""] * max(1, len(os.sched_getaffinity(0)) // resources.cpus)
        if resources.gpus:
            gpus = (_visible_gpus() * min(len(gpus), int(1 / resources.gpus)))[: len(gpus)]
        self.places = len(gpus)
        self._free: queue.SimpleQueue[str] = queue.SimpleQueue()
        for gpu in gpus:
            self._free.put(gpu)

    def attempt(self, job: Job, folder: Path) -> Failure | None:
        gpu = self._free.get()
        try:
            with worker.started(job, folder, self._cpus, gpu, self._save_seconds) as process:
                return worker.failure(process.wait(), folder)
        finally:
            self._free.put(gpu)


def _visible_gpus() -> list[str]:
    import torch

    count = torch.cuda.device_count()
    if count == 0:
        raise InputError("resources.gpus asks for a GPU, and torch finds none on this machine")
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    return named.split(",")[:count] if named else [str(index) for index in range(count)]


def run_jobs(
    jobs: list[Job], out: Path, machines: Machines, retries: int, say: Callable[[str], None]
) -> dict[str, str]:
    """Returns why each job that has no result failed."""

    def run(job: Job) -> tuple[Job, Failure | None]:
        folder = out / job.name
        folder.mkdir(exist_ok=True)
        for left in range(retries, -1, -1):
            failure = machines.attempt(job, folder)
            if failure is None or failure.is_final or not left:
                break
            say(f"{job.name}: {failure.cause}. Trying again")
        return job, failure

    failed = {}
    # Its threads are daemons, so Ctrl-C waits for no job.
    with ThreadPool(min(len(jobs), machines.places)) as pool:
        for count, (job, failure) in enumerate(pool.imap_unordered(run, jobs), 1):
            say(f"[{count}/{len(jobs)}] {job.name}: {'failed' if failure else 'done'}")
            if failure:
                failed[job.name] = failure.cause
    return failed
