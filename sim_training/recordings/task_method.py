"""CGGT with a second, recorded batch in each update. It has the losses that its labels allow."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from policy_core import load_policy
from policy_core.errors import InputError
from policy_core.io.checkpoint import Checkpoint
from policy_core.models.networks import PolicyNetworks
from sim_training.learning.batches import Batch, Sampler
from sim_training.learning.descent import Step
from sim_training.learning.episodes import UNKNOWN_PIXEL
from sim_training.learning.forward_pass import ForwardPass
from sim_training.learning.replay import Replay
from sim_training.methods import cggt
from sim_training.methods.drqv2 import imitation
from sim_training.recordings.episodes import RecordedEpisode, recorded_episodes
from sim_training.recordings.identification import Identified, identify
from sim_training.recordings.loading import Split, comparison, load
from sim_training.recordings.settings import RecordingSettings
from sim_training.settings import Collection, Settings, Update, overrides
from sim_training.tasks import find_task

_JUDGED_BATCHES = 40


def _split(settings: RecordingSettings) -> Split[RecordedEpisode]:
    return load(settings.recordings, str(settings.start_from), recorded_episodes)


@lru_cache(1)
def _identified(settings: RecordingSettings) -> Identified:
    spec = Checkpoint.read(str(settings.start_from)).spec
    return identify(find_task(spec.task), spec, _split(settings).learned)


def _sampler_of(
    recorded: list[RecordedEpisode],
    found: Identified,
    settings: RecordingSettings,
    device: torch.device,
) -> Sampler:
    """Its frames have no stored masks, which would grow stale as the masker learns from them."""
    names = Checkpoint.read(str(settings.start_from)).spec.concepts
    episodes = [found.relabelled(phase, names) for each in recorded for phase in each.phases]
    frames = sum(len(episode["reward"]) for episode in episodes)
    replay = Replay(2**20, frames, settings.architecture.frames, 1, settings.learning.discount)
    for episode in episodes:
        replay.add(episode)
    batch = settings.recorded_batch
    sizes = {"batch": batch, "augmented": min(batch // 4, settings.learning.augmented)}
    learning = settings.learning.model_copy(update=sizes | {"masker_batch": None, "state_batch": 2})
    return Sampler(replay, settings.model_copy(update={"learning": learning}), device)


@dataclass(frozen=True, kw_only=True)
class MixedBatch(Batch):
    recorded: Batch
    recorded_gaps: Tensor


class MixedSampler(Sampler):
    def __init__(self, replay: Replay, settings: Settings, device: torch.device) -> None:
        super().__init__(replay, settings, device)
        assert isinstance(settings, RecordingSettings)
        self._recorded = _sampler_of(
            _split(settings).learned, _identified(settings), settings, device
        )

    def sample(self, rng: np.random.Generator) -> MixedBatch:
        simulated, recorded = super().sample(rng), self._recorded.sample(rng)
        gaps = self._recorded.finger_gaps(recorded.rows, rng)
        return MixedBatch(**vars(simulated), recorded=recorded, recorded_gaps=gaps)


class MixedPass(ForwardPass):
    batch: MixedBatch

    @cached_property
    def recorded(self) -> ForwardPass:
        return ForwardPass(self.networks, self.batch.recorded)


class FineTuning(cggt.Cggt):
    record = RecordingSettings
    sampler = MixedSampler

    def __init__(self, networks: PolicyNetworks, settings: Settings, state_size: int) -> None:
        super().__init__(networks, settings, state_size)
        start, own = Checkpoint.read(str(settings.start_from)).spec, networks.spec
        for name in ("task", "camera", "view", "architecture", "concepts", "free_actions"):
            if getattr(start, name) != getattr(own, name):
                raise InputError(
                    f"{settings.start_from} has another {name.replace('_', ' ')} than this run. "
                    "Give the task, the --cell and the settings that it was trained with"
                )
        assert isinstance(settings, RecordingSettings)
        # The recordings are few, so their losses count only in proportion to their batch.
        self._recorded_weight = settings.recorded_batch / settings.learning.batch

    def steps(self) -> list[Step]:
        spec, losses = self.networks.spec, [self.recorded_actor_loss]
        losses += [self.recorded_spatial_loss] * bool(spec.concepts)
        if spec.has_mask:
            return [*super().steps(), Step([*losses, self.recorded_mask_loss], ("main", "masker"))]
        return [*super().steps(), Step(losses)]

    def encode(self, batch: Batch) -> ForwardPass:
        return MixedPass(self.networks, batch)

    def recorded_actor_loss(self, seen: MixedPass) -> Tensor:
        return self._recorded_weight * self._imitation(seen)

    def _imitation(self, seen: MixedPass) -> Tensor:
        """Behind a filter, the actor is told the labels, which are as steady as its own input."""
        recorded, batch = seen.recorded, seen.batch.recorded
        if self.networks.filter is None:
            return imitation(recorded.raw_action.tanh(), recorded.both(batch.teacher_action))
        predicted = self.networks.concepts(recorded.bottleneck, recorded.keypoints).detach()
        told = batch.concepts.where(batch.concepts.isfinite(), predicted[: recorded.size])
        raw = self.networks.decide_on(told, batch.now.past_actions, seen.batch.recorded_gaps)
        return imitation(raw.tanh(), batch.teacher_action)

    def recorded_spatial_loss(self, seen: MixedPass) -> Tensor:
        return self._recorded_weight * self.spatial_loss(seen.recorded)

    def recorded_mask_loss(self, seen: MixedPass) -> Tensor:
        return self._recorded_weight * self.mask_loss(seen.recorded)


@torch.no_grad()
def _errors(checkpoint: str | Path, sampler: Sampler) -> dict[str, float]:
    """Means over the labels that there are."""
    networks, rng = load_policy(checkpoint).networks, np.random.default_rng(0)
    found: dict[str, list[Tensor]] = {}
    for _ in range(_JUDGED_BATCHES):
        seen = ForwardPass(networks, batch := sampler.sample(rng))
        clean = slice(seen.size)
        errors = {"action": (seen.raw_action[clean].tanh() - batch.teacher_action).abs()}
        misses = networks.concepts(seen.bottleneck, seen.keypoints)[clean] - batch.concepts
        for name, each in zip(networks.spec.concepts, misses.unbind(1), strict=True):
            errors[f"{name}, in mm"] = 1000 * each[each[:, 0].isfinite()].nan_to_num().norm(dim=1)
        if networks.spec.has_mask:
            is_wrong = (seen.mask_logits > 0) != batch.true_mask
            errors["mask, in % of pixels"] = 100.0 * is_wrong[batch.true_mask != UNKNOWN_PIXEL]
        for name, each in errors.items():
            found.setdefault(name, []).append(each.flatten())
    means = {name: float(torch.cat(each).nanmean()) for name, each in found.items()}
    return {name: mean for name, mean in means.items() if np.isfinite(mean)}


def report(settings: RecordingSettings, checkpoint: Path) -> str:
    split, found = _split(settings), _identified(settings)
    if not split.held_out:
        return f"{found}\n{comparison(split.bags, {}, {})}"
    unshifted = settings.augmentation.model_copy(update={"shift": 0})
    plain = settings.model_copy(update={"augmentation": unshifted})
    sampler = _sampler_of(split.held_out, found, plain, torch.device("cpu"))
    before, after = (_errors(each, sampler) for each in (str(settings.start_from), checkpoint))
    return f"{found}\n{comparison(split.bags, before, after)}"


METHOD = cggt.METHOD.variant(
    "cggt-recordings",
    "CGGT, fine-tuned on --recordings beside simulated episodes",
    learner=FineTuning,
    # A precise grasp that is already learned survives only small steps. The critic starts anew.
    continued=overrides(
        Update(optimiser="adam", rate=3e-4, masker_rate=1e-3, cooling=0.5, value_weight=0.0),
        Update(masker_warmup_steps=0, masker_batch=4, filter_rate=1e-3),
        Collection(random_steps=1600, noise_steps=1, steps_per_update=10.0),
        steps=40_000,
    ),
    ignores=cggt.METHOD.ignores,
    report=report,
    identify=lambda settings, task: _identified(settings).tasks(task),
)
