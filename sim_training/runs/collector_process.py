"""Runs a source of episodes on other cores."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import sys
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
import numpy as np
import torch

from policy_core.errors import CggtError
from policy_core.spec import PolicySpec
from sim_training.learning.episodes import Episode, EpisodeSource
from sim_training.methods import find_method
from sim_training.plugins import load
from sim_training.runs.plan import RunPlan
from sim_training.runs.twin_source import TwinSource

_STEPS_A_PROCESS = 5000
_SOURCES = {
    "fixed": "sim_training.collect.collector:Collector",
    "free": "sim_training.free_view.collector:FreeViewCollector",
    "demos": "sim_training.collect.demo_collector:DemoCollector",
}


def open_source(plan: RunPlan) -> EpisodeSource:
    """The method's own source of episodes, or the demonstrations', or the view's."""
    settings = plan.settings
    usual = _SOURCES["demos" if settings.teacher == "demos" else settings.view]
    source = load("source of episodes", find_method(settings.method).source or usual)
    if plan.twin is None:
        return source(plan)
    twin = source(replace(plan, task=plan.twin))
    return TwinSource(source(plan), twin, settings.collection.episodes_per_round)


class Collectors:
    """Processes that share out each round's episodes, which are the same however many there are."""

    def __init__(self, plan: RunPlan, most: int | None = None) -> None:
        """By default there is one for each core, if the run is long enough to repay starting it."""
        self._episodes = plan.settings.collection.episodes_per_round
        worthwhile = 1 + plan.settings.steps // _STEPS_A_PROCESS
        count = min(most or min(len(os.sched_getaffinity(0)), worthwhile), self._episodes)
        self._processes = [CollectorProcess(plan) for _ in range(count if is_shared(plan) else 1)]
        self.pids = [process.pid for process in self._processes]

    def describe(self) -> tuple[PolicySpec, int]:
        return [process.describe() for process in self._processes][-1]

    def begin(self, number: int, weights: dict[str, np.ndarray]) -> None:
        shares = np.array_split(range(self._episodes), len(self._processes))
        for process, share in zip(self._processes, shares, strict=True):
            process.begin(number, weights, share.tolist() if len(shares) > 1 else None)

    def finish(self) -> list[Episode]:
        return [episode for process in self._processes for episode in process.finish()]

    def close(self) -> None:
        for process in self._processes:
            process.close()


def is_shared(plan: RunPlan) -> bool:
    """A method's own source makes a round as a whole."""
    return find_method(plan.settings.method).source is None


class CollectorProcess:
    def __init__(self, plan: RunPlan) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(_packed(plan), far_end), daemon=True)
        # The child inherits this, and so leaves Ctrl-C to its parent from its first instant.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        self._process.start()
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        far_end.close()
        self.pid: int = self._process.pid or 0

    def describe(self) -> tuple[PolicySpec, int]:
        """The collector's first message: the policy's spec and the size of the state."""
        return self._receive()

    def begin(self, number: int, weights: dict[str, np.ndarray], indices: list[int] | None) -> None:
        """The whole round, or these of its episodes."""
        with contextlib.suppress(BrokenPipeError):  # `finish` reports it.
            self._pipe.send((number, weights, indices))

    def finish(self) -> list[Episode]:
        return self._receive()

    def close(self) -> None:
        self._process.kill()
        self._process.join()

    def _receive(self) -> Any:
        try:
            answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            raise CggtError("the simulator's process died. The same command resumes") from None
        if isinstance(answer, CggtError | ModuleNotFoundError):
            raise answer
        return answer


def _packed(plan: RunPlan) -> bytes:
    """A fresh process has registered none of the user's environments. So classes
    travel in place of names, and by value if a script or a notebook defined them."""
    task = plan.task
    registered = getattr(sys.modules.get("robosuite.environments.base"), "REGISTERED_ENVS", {})
    environment = registered.get(task.environment or task.name, task.environment)
    twin = plan.twin and replace(plan.twin, environment=environment)
    return cloudpickle.dumps(replace(plan, task=replace(task, environment=environment), twin=twin))


def _serve(plan: bytes, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    torch.set_num_threads(1)
    with contextlib.suppress(EOFError, ConnectionError):  # The parent has gone.
        try:
            source: Any = open_source(cloudpickle.loads(plan))
            pipe.send((source.spec, source.state_size()))
            while True:
                *round_, indices = pipe.recv()
                pipe.send(
                    source.collect_some(*round_, indices) if indices else source.collect(*round_)
                )
        except (CggtError, ModuleNotFoundError) as error:
            pipe.send(error)
