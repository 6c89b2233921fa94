"""Pick's batches: synthetic samples for perception, and transitions for the actor and critic."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from policy_core.pick.models.perception import Cloud, Perception, Target
from policy_core.pick.terms import HEADINGS, Sight
from sim_training.learning.batches import Sampler
from sim_training.learning.replay import Replay
from sim_training.settings import Settings

_ACROSS = np.array([-1, 1, 1], "f4")
# The hand is mirrored across its own y too, so that its rotation stays a rotation.
_GEOMETRY_SIGNS = np.concatenate([np.ones(4), _ACROSS, np.outer(_ACROSS, (1, -1, 1)).ravel()])
_MIRRORED_HEADINGS = -np.arange(len(HEADINGS)) % len(HEADINGS)


class Samples(NamedTuple):
    """The columns of a sample of the synthetic data set."""

    depth_mm: Tensor
    geometry: Tensor
    labels: Tensor
    sight: Tensor
    top: Tensor
    base: Tensor
    hand_offset: Tensor
    headings: Tensor


def mirrored(samples: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Left for right."""
    return samples | {
        "depth_mm": samples["depth_mm"][..., ::-1],
        "labels": samples["labels"][..., ::-1],
        "geometry": samples["geometry"] * _GEOMETRY_SIGNS.astype("f4"),
        "top": samples["top"] * _ACROSS,
        "hand_offset": samples["hand_offset"] * _ACROSS,
        "headings": samples["headings"][:, _MIRRORED_HEADINGS],
    }


def as_samples(columns: dict[str, np.ndarray], device: torch.device) -> Samples:
    """The first half is mirrored."""
    half = len(columns["sight"]) // 2
    first = mirrored({name: column[:half] for name, column in columns.items()})
    joined = {name: np.concatenate([first[name], columns[name][half:]]) for name in Samples._fields}
    samples = Samples(**{name: torch.from_numpy(each).to(device) for name, each in joined.items()})
    return samples._replace(depth_mm=samples.depth_mm.float())


class PickBatch(NamedTuple):
    rows: np.ndarray
    samples: Samples
    actor_input: Tensor
    action: Tensor
    returns: Tensor
    discount: Tensor
    next_actor_input: Tensor


class PickForwardPass:
    """A batch as perception now sees it. Each part is computed once, if a loss asks for it."""

    def __init__(self, perception: Perception, batch: PickBatch) -> None:
        samples = batch.samples
        self.perception, self.batch, self.samples = perception, batch, samples
        self.cloud = perception.cloud(samples.depth_mm, samples.geometry)
        self.mask_logits, self.sight_logits = perception.masker(self.cloud)
        self.masks = self.mask_logits.detach().sigmoid()
        self.true_masks = torch.stack([samples.labels == 1, samples.labels == 2], 1).float()
        shows_object = samples.sight == Sight.OBJECT
        # A small batch may have none, and a loss needs a row.
        self.with_object = (shows_object | ~shows_object.any()).nonzero()[:, 0]

    @cached_property
    def _object_cloud(self) -> Cloud:
        return self.cloud.rows(self.with_object)

    @cached_property
    def target(self) -> Target:
        """Of the samples that show an object, as is `headings`."""
        return self.perception.target(self._object_cloud, self.masks[self.with_object, :1])

    @cached_property
    def headings(self) -> Tensor:
        masks = self.masks[self.with_object]
        return self.perception.headings(self._object_cloud, masks, self.target)


class PickSampler(Sampler):
    """Each transition in replay carries some synthetic samples, which are unrelated to it."""

    def __init__(self, replay: Replay, settings: Settings, device: torch.device) -> None:
        self.replay, self.settings, self.device = replay, settings, device

    def sample(self, rng: np.random.Generator) -> PickBatch:  # type: ignore[override]
        replay, columns, learning = self.replay, self.replay.columns, self.settings.learning
        carriers = rng.integers(replay.oldest, replay.written, learning.batch) % replay.capacity
        which = rng.integers(columns["sight"].shape[1], size=learning.batch)
        samples = {name: columns[name][carriers, which] for name in Samples._fields}
        rows = replay.sample(learning.state_batch, rng)
        transitions = [columns[name][rows] for name in ("state", "action", "return", "discount")]
        transitions.append(columns["state"][replay.following(rows)])
        tensors = (torch.from_numpy(each).to(self.device) for each in transitions)
        return PickBatch(rows, as_samples(samples, self.device), *tensors)
