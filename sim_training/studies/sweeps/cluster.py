"""Runs jobs on a Ray cluster. Files travel through Ray, so the nodes share no disk."""

from __future__ import annotations

import contextlib
import logging
import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError

from policy_core.errors import InputError
from sim_training.studies.sweeps import worker
from sim_training.studies.sweeps.job import RESULT, Job
from sim_training.studies.sweeps.mirror import Change, Mirror, stamps
from sim_training.studies.sweeps.sweep_file import Resources
from sim_training.studies.sweeps.worker import Failure

_MOST_AT_ONCE = 512


def _attempt(
    job: Job, files: list[Any], resources: Resources, save_seconds: float
) -> Iterator[Change | Failure]:
    """On a node: carries on from `files`, and yields what changes."""
    with tempfile.TemporaryDirectory(prefix="cggt-sweep-") as name:
        folder = Path(name)
        for file in files:
            ray.get(file).apply(folder)
        mirror, gpu = Mirror(folder), None if resources.gpus else ""
        with worker.started(job, folder, resources.cpus, gpu, save_seconds) as process:
            while process.returncode is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(min(5, max(0.5, save_seconds)))
                yield from mirror.changes()
        if failure := worker.failure(process.returncode, folder):
            yield failure


class Cluster:
    def __init__(self, address: str, resources: Resources, save_seconds: float) -> None:
        self._arguments = (resources, save_seconds)
        _connect(address)
        fits = sum(_places(node["Resources"], resources) for node in ray.nodes() if node["Alive"])
        if fits == 0:
            raise InputError(
                f"no node at {address} has the {resources.cpus} CPUs and {resources.gpus:g} GPUs "
                "that a run asks for"
            )
        # A waiting job holds its replay in Ray's store. Some wait all the same, for new nodes.
        self.places = min(2 * fits, _MOST_AT_ONCE)
        # Ray's own retry would start from the files that it was first given.
        self._remote: Any = ray.remote(
            num_cpus=resources.cpus, num_gpus=resources.gpus, max_retries=0
        )(_attempt)

    def attempt(self, job: Job, folder: Path) -> Failure | None:
        names = [name for name in stamps(folder) if name != RESULT]
        try:
            files = [ray.put(Change(name, (folder / name).read_bytes())) for name in names]
            for reference in self._remote.remote(job, files, *self._arguments):
                news = ray.get(reference)
                if isinstance(news, Failure):
                    return news
                news.apply(folder)
        except RayError as error:
            lines = str(getattr(error, "cause", error)).strip().splitlines()
            return Failure(f"{type(error).__name__}: {''.join(lines[:1])[:200]}")
        return None


def _places(has: dict[str, float], asked: Resources) -> int:
    by_cpus = has.get("CPU", 0) / asked.cpus
    return int(min(by_cpus, has.get("GPU", 0) / asked.gpus) if asked.gpus else by_cpus)


def _connect(address: str) -> None:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16) or "/" in host:
        raise InputError(f"--ray takes the head node's HOST:PORT, not '{address}'")
    try:  # Ray itself would try for many minutes.
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except OSError as error:
        raise InputError(f"no Ray head answers at {address}: {error}") from None
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError, RayError) as error:
        raise InputError(f"cannot join {address}. Run this on one of its nodes. {error}") from None
