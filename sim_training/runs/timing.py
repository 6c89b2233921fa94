"""Times a plan's simulator and its update, on this machine."""

from __future__ import annotations

import statistics
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from policy_core.runtime.parts import build_networks
from sim_training.methods import find_method
from sim_training.runs.collector_process import open_source
from sim_training.runs.plan import RunPlan
from sim_training.runs.trainer import best_device, prepare_process, weights_of

_EPISODE_STEPS = 40


class Pace(NamedTuple):
    step_seconds: float
    update_seconds: float


def measure_pace(plan: RunPlan, updates: int) -> Pace:
    """Each is run once beforehand, untimed. An update includes drawing its batch."""
    prepare_process()
    short = {"episodes_per_round": 1, "episode_steps": _EPISODE_STEPS}
    collection = plan.settings.collection.model_copy(update=short)
    settings = plan.settings.model_copy(update={"collection": collection, "steps": 1})
    plan, device = replace(plan, settings=settings), best_device()
    collector, replay = open_source(plan), plan.new_replay()
    networks = build_networks(collector.spec).to(device)
    replay.add(collector.collect(0, weights_of(networks))[0])
    began = time.perf_counter()
    frames = len(collector.collect(0, weights_of(networks))[0]["reward"])
    step_seconds = (time.perf_counter() - began) / (frames * settings.architecture.action_repeat)

    learner = find_method(settings.method).build(networks, settings, collector.state_size())
    learner.steps_done = 10**9  # Every loss is on.
    sampler, rng, times = learner.sampler(replay, settings, device), np.random.default_rng(0), []
    for _ in range(updates + 1):
        began = time.perf_counter()
        learner.update(sampler.sample(rng)).cpu()
        times.append(time.perf_counter() - began)
    return Pace(step_seconds, statistics.median(times[1:]))
