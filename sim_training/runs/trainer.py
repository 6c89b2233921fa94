"""The training loop. Collectors play a round with the last weights while the learner learns.

The two meet only between rounds, and each round seeds itself, so a run repeats under its seed
whatever the machine's load, and whether or not it was interrupted.
"""

from __future__ import annotations

import contextlib
import ctypes
import logging
import math
import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from policy_core.errors import CggtError, InputError
from policy_core.io.checkpoint import FILE_IN_RUN, Checkpoint
from policy_core.runtime.parts import build_networks
from sim_training.hardware import core_seconds, describe_hardware, peak_megabytes
from sim_training.learning.descent import polyak_update
from sim_training.learning.episodes import Episode, is_judged
from sim_training.methods import find_method
from sim_training.runs.collector_process import Collectors, is_shared
from sim_training.runs.curves import Curves, Row
from sim_training.runs.health import Health
from sim_training.runs.optimiser_state import optimiser_arrays, restore_optimiser
from sim_training.runs.plan import RunPlan
from sim_training.runs.plausibility import plausibility_thresholds
from sim_training.runs.run_folder import TEACHER, RunFolder, under
from sim_training.runs.teachers import plans_of, recent_success, teacher_plan
from sim_training.runs.warm_start import start_from

_LEAST_CONCEPT_SCALE = 0.05
_WIDE_BATCH = 128


def train(
    plan: RunPlan,
    out: Path,
    report: Callable[[Row], None] = lambda row: None,
    save_seconds: float = 30,
    collectors: int | None = None,
    report_teacher: Callable[[Row], None] = lambda row: None,
) -> Path:
    """Train, or carry on training, and return the checkpoint's path."""
    for each in plans_of(plan):
        each.check_can_run()
    with contextlib.closing(RunFolder(out, plan.describe())) as folder:
        if identify := find_method(plan.settings.method).identify:
            task, twin = identify(plan.settings, plan.task)
            plan = replace(plan, task=task, twin=twin)
        if plan.settings.teacher == "learned":
            teacher = _learn_teacher(plan, folder, report_teacher, save_seconds)
            plan = replace(plan, learned_teacher=teacher)
        _run(plan, folder, report, save_seconds, collectors)
    return folder.policy


def _learn_teacher(
    student: RunPlan, beside: RunFolder, report: Callable[[Row], None], save_seconds: float
) -> Path:
    plan, path = teacher_plan(student), beside.path / TEACHER

    def is_enough(rows: list[Row]) -> bool:
        return recent_success(rows) >= student.settings.teaching.enough

    if not beside.policy.exists():  # Once the student has begun, its teacher must not change.
        with contextlib.closing(RunFolder(path, plan.describe())) as folder:
            rows = _run(plan, folder, report, save_seconds, 1, is_enough)
        if not is_enough(rows):
            logging.getLogger(__name__).warning(
                "warning: after teaching.steps, the teacher succeeds in %.0f%% of its trials. "
                "Its student will do little better",
                100 * recent_success(rows),
            )
    return path / FILE_IN_RUN


def _run(
    plan: RunPlan,
    folder: RunFolder,
    report: Callable[[Row], None],
    save_seconds: float,
    collectors: int | None,
    is_enough: Callable[[list[Row]], bool] = lambda rows: False,
) -> list[Row]:
    with contextlib.closing(Collectors(plan, collectors)) as collector:
        is_narrow = is_shared(plan) and plan.settings.learning.batch < _WIDE_BATCH
        learner = find_method(plan.settings.method).learner
        prepare_process(is_narrow or not learner.wants_threads)
        trainer = Trainer(plan, folder, collector)
        saved = -math.inf  # The first round is saved at once, so a failure never leaves nothing.
        while trainer.round < plan.rounds and not is_enough(trainer.rows):
            report(trainer.run_round())
            if time.monotonic() - saved >= save_seconds and trainer.round < plan.rounds:
                trainer.save()
                saved = time.monotonic()
        trainer.save()
    return trainer.rows


def prepare_process(one_thread: bool = False) -> None:
    """Sums are rounded otherwise on each count of threads, and so a seed would not repeat."""
    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(1 if one_thread else max(1, len(os.sched_getaffinity(0)) - 1))
    torch.set_flush_denormal(True)  # Masked pixels shrink into denormals, which are slow.
    torch.backends.cudnn.deterministic = True
    # glibc returns large blocks to the system, and every update would fault them in again.
    with contextlib.suppress(AttributeError):
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**29)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def weights_of(module: torch.nn.Module) -> dict[str, np.ndarray]:
    return {name: value.cpu().numpy() for name, value in module.state_dict().items()}


class Trainer:
    def __init__(self, plan: RunPlan, folder: RunFolder, collector: Collectors) -> None:
        self._plan, self._folder, self._collector = plan, folder, collector
        self._started, self._health = time.monotonic(), Health(plan)
        settings, self._device, self._replay = plan.settings, best_device(), plan.new_replay()
        method = find_method(settings.method)
        self._sampler = method.learner.sampler(self._replay, settings, self._device)
        stored = folder.load_state()
        spec, state_size = collector.describe()
        torch.manual_seed(settings.seed)
        networks = build_networks(spec).to(self._device)
        self._learner = method.build(networks, settings, state_size)
        self.round, self._updates, self._first_round = 0, 0, 0
        self._round_lengths: list[int] = []
        self._earlier_core_seconds = -core_seconds(os.getpid())
        self._parent: dict[str, Any] | None = None
        if settings.start_from and not stored:
            self._parent = start_from(settings.start_from, self._learner)
        rows = self._restore(*stored) if stored else []
        folder.begin()
        self._curves = Curves(folder.path, rows)

    @property
    def rows(self) -> list[Row]:
        return self._curves.rows

    def run_round(self) -> Row:
        plan, learner = self._plan, self._learner
        before = {name: each.copy() for name, each in weights_of(learner.networks).items()}
        told = self._sampler.for_source(np.random.default_rng([plan.settings.seed, self.round, 1]))
        self._collector.begin(self.round, before | told)
        losses = self._learn(plan.updates(self.round))
        self._health.check_weights(before, weights_of(learner.networks), plan.updates(self.round))
        episodes = self._collector.finish()
        self._folder.save_round(self.round, episodes)
        self._remember(episodes)
        self.round += 1
        row = {
            "steps": self.round * plan.steps_per_round,
            "updates": self._updates,
            "seconds": round(time.monotonic() - self._started, 1),
        }
        row |= self._scores([episode for episode in episodes if is_judged(episode)]) | losses
        self._curves.add(row)
        self._health.check_curves(self._curves.rows)
        return row

    def _scores(self, episodes: list[Episode]) -> Row:
        """A round that had only demonstrations repeats the last."""
        if not episodes:
            return {key: self.rows[-1][key] if self.rows else 0.0 for key in ("success", "reward")}
        return {
            "success": float(np.mean([episode["succeeded"][-1] for episode in episodes])),
            "reward": round(float(np.mean([e["reward"][:-1].mean() for e in episodes])), 4),
        }

    def _learn(self, updates: int) -> Row:
        if updates == 0:
            return {}
        plan, learner, replay = self._plan, self._learner, self._replay
        # An actor that knows the task already reads its concepts on its parent's scale.
        knows_task = (self._parent or {}).get("task") == plan.task.name
        is_scaled = knows_task and bool(learner.networks.concept_mean.any())
        if self._updates == 0 and learner.networks.spec.concepts and not is_scaled:
            self._standardise_concepts()
        rng = np.random.default_rng([plan.settings.seed, self.round])
        torch.manual_seed(int(rng.integers(2**62)))
        learner.steps_done = self.round * plan.steps_per_round
        learner.noise = plan.noise(learner.steps_done)
        history = []
        for _ in range(updates):
            batch = self._sampler.sample(rng)
            replay.columns["policy_action"][batch.rows] = learner.update(batch).cpu().numpy()
            history.append(torch.stack(list(learner.losses.values())))
        self._updates += updates
        for part in learner.untrained("masker", "concept_head"):
            raise InputError(
                f"no loss of the method {plan.settings.method} trains its {part}. "
                'To keep the losses of CGGT, make it with METHODS["cggt"].variant'
            )
        polyak_update(learner.averaged, learner.networks, 1 - plan.settings.learning.averaging)
        means = torch.stack(history).mean(0)
        if not all(each.isfinite().all() for each in (means, *learner.networks.parameters())):
            raise CggtError(
                f"a loss or a weight is no longer finite, at {learner.steps_done} steps. "
                f"The last good checkpoint is {self._folder.policy}. Lower learning.rate"
            )
        return {
            name: float(f"{mean:.4g}") for name, mean in zip(learner.losses, means, strict=True)
        }

    def _standardise_concepts(self) -> None:
        concepts = torch.from_numpy(self._replay.columns["concepts"][self._replay.rows])
        for networks in (self._learner.networks, self._learner.averaged):
            networks.concept_mean.copy_(concepts.mean(0))
            networks.concept_scale.copy_(concepts.std(0).clamp(min=_LEAST_CONCEPT_SCALE))

    def _remember(self, episodes: list[Episode]) -> None:
        for episode in episodes:
            self._replay.add(episode)
        self._round_lengths.append(sum(len(episode["reward"]) for episode in episodes))
        while sum(self._round_lengths[1:]) >= self._replay.written - self._replay.oldest:
            self._round_lengths.pop(0)
            self._first_round += 1

    def save(self) -> None:
        learner, replay = self._learner, self._replay
        arrays = {f"learner/{name}": value for name, value in weights_of(learner).items()}
        for name, optimiser in learner.optimisers.items():
            arrays |= {f"{name}/{key}": each for key, each in optimiser_arrays(optimiser).items()}
        arrays["policy_action"] = replay.columns["policy_action"][replay.rows]
        pids = (os.getpid(), *self._collector.pids)
        cost = {
            "core_seconds": round(self._earlier_core_seconds + sum(map(core_seconds, pids))),
            "started_from": self._parent,
        }
        notes = cost | {
            "round": self.round,
            "first_round": self._first_round,
            "round_lengths": self._round_lengths,
            "frames": replay.written,
            "curves": self._curves.rows,
        }
        self._folder.save_state(arrays, notes, self._first_round)
        last = self._curves.rows[-1]
        training = self._plan.describe() | cost | learner.notes(replay)
        training |= {key: last[key] for key in ("steps", "updates", "seconds")}
        if self._plan.learned_teacher is not None:
            taught = Checkpoint.read(self._plan.learned_teacher).training
            training["teacher"] = {key: taught[key] for key in ("steps", "seconds", "core_seconds")}
        training["reaches"] = plausibility_thresholds(learner.networks.spec, replay)
        if (goal := self._plan.task.goal) is not None:
            training["goal"] = goal.model_dump(mode="json")
        training["hardware"] = describe_hardware(self._device)
        training["peak_megabytes"] = sum(map(peak_megabytes, pids))
        Checkpoint(learner.networks.spec, weights_of(learner.averaged), training).write(
            self._folder.policy
        )

    def _restore(self, arrays: dict[str, np.ndarray], notes: dict) -> list[Row]:
        learner, replay = self._learner, self._replay
        learner.load_state_dict(
            {k: torch.from_numpy(v) for k, v in under("learner/", arrays).items()}
        )
        for name, optimiser in learner.optimisers.items():
            restore_optimiser(optimiser, under(f"{name}/", arrays))
        self.round, self._first_round = notes["round"], notes["first_round"]
        if self.round > self._plan.rounds:
            done = notes["curves"][-1]["steps"]
            raise InputError(f"{self._folder.path} has run {done} steps already, more than --steps")
        self._round_lengths = notes["round_lengths"]
        replay.written = notes["frames"] - sum(self._round_lengths)
        for episode in self._folder.load_rounds(range(self._first_round, self.round)):
            replay.add(episode)
        refreshed = arrays["policy_action"]
        replay.columns["policy_action"][replay.rows[-len(refreshed) :]] = refreshed[
            -len(replay.rows) :
        ]
        self._updates = notes["curves"][-1]["updates"]
        seconds = notes["curves"][-1]["seconds"]
        self._started -= seconds
        # A run that kept no count is charged for two busy cores.
        self._earlier_core_seconds += notes.get("core_seconds", 2 * seconds)
        self._parent = notes.get("started_from")
        return notes["curves"]
