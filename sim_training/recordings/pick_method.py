"""Pick's method, whose scorer also learns from grasps that a real arm tried."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn import functional

from policy_core import load_policy
from policy_core.errors import InputError
from policy_core.io.checkpoint import Checkpoint
from sim_training.learning.descent import Step
from sim_training.learning.replay import Replay
from sim_training.pick import method
from sim_training.pick.batches import PickBatch, PickSampler, TriedGrasps, augment_grasps
from sim_training.pick.learner import OPTIMISERS
from sim_training.recordings.grasps import TriedGrasp, recorded_grasps
from sim_training.recordings.loading import Split, comparison, load
from sim_training.recordings.settings import PickRecordingSettings
from sim_training.settings import Settings

_WEIGHT = 0.3  # Beside the simulated grasps' 2. A few dozen real ones are soon known by heart.


def _split(settings: PickRecordingSettings) -> Split[TriedGrasp]:
    if Checkpoint.read(start := str(settings.start_from)).spec.networks != method.METHOD.networks:
        raise InputError(f"{start} has no grasp scorer to fine-tune. Start from the shipped Pick")
    return load(settings.recordings, start, recorded_grasps)


def _stacked(grasps: list[TriedGrasp]) -> dict[str, np.ndarray]:
    return {name: np.array([each[name] for each in grasps]) for name in TriedGrasps._fields}


class MixedBatch(NamedTuple):
    rows: np.ndarray
    simulated: PickBatch
    recorded: TriedGrasps


class MixedSampler(PickSampler):
    def __init__(self, replay: Replay, settings: Settings, device: torch.device) -> None:
        super().__init__(replay, settings, device)
        assert isinstance(settings, PickRecordingSettings)
        self._recorded, self._count = _stacked(_split(settings).learned), settings.recorded_batch

    def sample(self, rng: np.random.Generator) -> MixedBatch:  # type: ignore[override]
        rows = rng.integers(len(self._recorded["results"]), size=self._count)
        grasps = {name: each[rows] for name, each in self._recorded.items()}
        augment_grasps(grasps, rng)
        tensors = {k: torch.from_numpy(v).to(self.device).float() for k, v in grasps.items()}
        simulated = super().sample(rng)
        return MixedBatch(simulated.rows, simulated, TriedGrasps(**tensors))


class GraspFineTuning(method.GraspCggt):
    record = PickRecordingSettings
    sampler = MixedSampler

    def steps(self) -> list[Step]:
        return [*super().steps(), Step([self.recorded_grasp_loss], OPTIMISERS)]

    def update(self, batch: MixedBatch) -> Tensor:  # type: ignore[override]
        self.recorded = batch.recorded
        return super().update(batch.simulated)

    def recorded_grasp_loss(self, _: object) -> Tensor:
        grids, context, results = self.recorded
        logits, is_known = self.networks.scorer(grids, context).logits, results.isfinite()
        entropy = functional.binary_cross_entropy_with_logits
        return _WEIGHT * entropy(logits, results.nan_to_num(), is_known.float())


def _errors(checkpoint: str | Path, grasps: list[TriedGrasp]) -> dict[str, float]:
    seen = _stacked(grasps)
    held = seen.pop("results")[:, 0]
    chances = expit(load_policy(checkpoint).networks.call("scorer", **seen)["logits"][:, 0])
    return {f"Brier score of {len(held)} grasp(s)": float(np.mean((chances - held) ** 2))}


def report(settings: PickRecordingSettings, checkpoint: Path) -> str:
    split = _split(settings)
    if not split.held_out:
        return comparison(split.bags, {}, {})
    both = (_errors(each, split.held_out) for each in (str(settings.start_from), checkpoint))
    return comparison(split.bags, *both)


METHOD = method.METHOD.variant(
    "cggt-grasp-recordings",
    "Pick, with its scorer fine-tuned on the grasps of --recordings",
    learner=GraspFineTuning,
    ignores=method.METHOD.ignores,
    report=report,
)
