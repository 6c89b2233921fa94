"""What a sweep would cost on machines like this one."""

from __future__ import annotations

from dataclasses import replace

from sim_training.envs.env import HORIZON
from sim_training.runs.timing import Pace, measure_pace
from sim_training.runs.trainer import best_device
from sim_training.studies.sweeps.job import Job

_CPU_BATCH = 48


def _pace(job: Job) -> Pace:
    """On a CPU, a large batch is timed at a small size and scaled up."""
    plan = job.plan()
    settings, learning = plan.settings, plan.settings.learning
    share = min(1, _CPU_BATCH / learning.batch) if best_device().type == "cpu" else 1
    if share < 1:
        share /= 4
        counts = {key: getattr(learning, key) for key in ("batch", "augmented", "masker_batch")}
        smaller = {key: max(2, round(share * count)) for key, count in counts.items() if count}
        settings = settings.model_copy(update={"learning": learning.model_copy(update=smaller)})
    pace = measure_pace(replace(plan, settings=settings), 1 if share < 1 else 5)
    return Pace(pace.step_seconds, pace.update_seconds / share)


def estimate_hours(jobs: list[Job]) -> float:
    """For jobs that share a variant and a method, one after another. The first is timed for all."""
    pace, seconds = _pace(jobs[0]), 0.0
    for job in jobs:
        steps, asked = job.settings["steps"], job.evaluation
        seconds += (steps + len(asked.looks) * asked.episodes * HORIZON) * pace.step_seconds
        seconds += steps / job.settings["collection"]["steps_per_update"] * pace.update_seconds
    return seconds / 3600
