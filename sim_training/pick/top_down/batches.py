"""The top-down Pick's batches: synthetic samples for perception, and transitions."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from policy_core.pick.top_down.perception import Cloud, Perception, Target
from policy_core.pick.top_down.terms import HEADINGS, Sight
from sim_training.learning.batches import Sampler
from sim_training.learning.replay import Replay
from sim_training.pick.batches import Transitions, carried, transitions_at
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


class TopDownBatch(NamedTuple):
    rows: np.ndarray
    samples: Samples
    transitions: Transitions


class PickForwardPass:
    """A batch as perception now sees it. Each part is computed once, if a loss asks for it."""

    def __init__(self, perception: Perception, batch: TopDownBatch) -> None:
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


class TopDownSampler(Sampler):
    """Each transition in replay carries some synthetic samples, which are unrelated to it."""

    def __init__(self, replay: Replay, settings: Settings, device: torch.device) -> None:
        self.replay, self.settings, self.device = replay, settings, device

    def sample(self, rng: np.random.Generator) -> TopDownBatch:  # type: ignore[override]
        replay, learning, device = self.replay, self.settings.learning, self.device
        samples = carried(replay, Samples._fields, learning.batch, rng)
        rows = replay.sample(learning.state_batch, rng)
        return TopDownBatch(rows, as_samples(samples, device), transitions_at(replay, rows, device))
