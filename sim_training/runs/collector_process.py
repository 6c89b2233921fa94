"""Runs a source of episodes on a core of its own."""

from __future__ import annotations

import contextlib
import multiprocessing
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

_SOURCES = {
    "fixed": "sim_training.runs.collector:Collector",
    "free": "sim_training.runs.free_collector:FreeCollector",
}


def open_source(plan: RunPlan) -> EpisodeSource:
    """The method's own source of episodes, or the view's."""
    source = find_method(plan.settings.method).source or _SOURCES[plan.settings.view]
    return load("source of episodes", source)(plan)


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
        """The first thing that the collector says: the policy's spec and the size of the state."""
        return self._receive()

    def begin(self, number: int, weights: dict[str, np.ndarray]) -> None:
        with contextlib.suppress(BrokenPipeError):  # `finish` reports it.
            self._pipe.send((number, weights))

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
    return cloudpickle.dumps(replace(plan, task=replace(task, environment=environment)))


def _serve(plan: bytes, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    torch.set_num_threads(1)
    with contextlib.suppress(EOFError, ConnectionError):  # The parent has gone.
        try:
            source = open_source(cloudpickle.loads(plan))
            pipe.send((source.spec, source.state_size()))
            while True:
                pipe.send(source.collect(*pipe.recv()))
        except (CggtError, ModuleNotFoundError) as error:
            pipe.send(error)
