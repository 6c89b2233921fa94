"""Pick's batches: stills for perception, and moments of episodes for the actor and the critic."""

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


class Stills(NamedTuple):
    """The columns of `looks.stills.draw_still`."""

    depth_mm: Tensor
    geometry: Tensor
    labels: Tensor
    sight: Tensor
    top: Tensor
    base: Tensor
    hand_offset: Tensor
    headings: Tensor


def mirrored(stills: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Left for right."""
    return stills | {
        "depth_mm": stills["depth_mm"][..., ::-1],
        "labels": stills["labels"][..., ::-1],
        "geometry": stills["geometry"] * _GEOMETRY_SIGNS.astype("f4"),
        "top": stills["top"] * _ACROSS,
        "hand_offset": stills["hand_offset"] * _ACROSS,
        "headings": stills["headings"][:, _MIRRORED_HEADINGS],
    }


def as_stills(columns: dict[str, np.ndarray], device: torch.device) -> Stills:
    """The first half is mirrored."""
    half = len(columns["sight"]) // 2
    first = mirrored({name: column[:half] for name, column in columns.items()})
    joined = {name: np.concatenate([first[name], columns[name][half:]]) for name in Stills._fields}
    stills = Stills(**{name: torch.from_numpy(each).to(device) for name, each in joined.items()})
    return stills._replace(depth_mm=stills.depth_mm.float())


class SeenStills:
    """Stills as perception now sees them. Each part is computed once, if a loss asks for it."""

    def __init__(self, perception: Perception, stills: Stills) -> None:
        self.perception, self.stills = perception, stills
        self.cloud = perception.cloud(stills.depth_mm, stills.geometry)
        self.mask_logits, self.sight_logits = perception.masker(self.cloud)
        self.masks = self.mask_logits.detach().sigmoid()
        self.true_masks = torch.stack([stills.labels == 1, stills.labels == 2], 1).float()
        shows_thing = stills.sight == Sight.OBJECT
        # A small batch may have none, and a loss needs a row.
        self.with_thing = (shows_thing | ~shows_thing.any()).nonzero()[:, 0]

    @cached_property
    def thing_cloud(self) -> Cloud:
        return self.cloud.rows(self.with_thing)

    @cached_property
    def target(self) -> Target:
        """Of the stills that show a thing, as is `headings`."""
        return self.perception.target(self.thing_cloud, self.masks[self.with_thing, :1])

    @cached_property
    def headings(self) -> Tensor:
        return self.perception.headings(self.thing_cloud, self.masks[self.with_thing], self.target)


class PickBatch(NamedTuple):
    rows: np.ndarray
    stills: Stills
    situation: Tensor
    action: Tensor
    returns: Tensor
    discount: Tensor
    next_situation: Tensor


class PickSampler(Sampler):
    """Each moment in replay carries some stills, which have nothing else to do with it."""

    def __init__(self, replay: Replay, settings: Settings, device: torch.device) -> None:
        self.replay, self.settings, self.device = replay, settings, device

    def sample(self, rng: np.random.Generator) -> PickBatch:  # type: ignore[override]
        replay, columns, learning = self.replay, self.replay.columns, self.settings.learning
        carriers = rng.integers(replay.oldest, replay.written, learning.batch) % replay.capacity
        which = rng.integers(columns["sight"].shape[1], size=learning.batch)
        stills = {name: columns[name][carriers, which] for name in Stills._fields}
        rows = replay.sample(learning.state_batch, rng)
        moments = [columns[name][rows] for name in ("state", "action", "return", "discount")]
        moments.append(columns["state"][replay.following(rows)])
        tensors = (torch.from_numpy(each).to(self.device) for each in moments)
        return PickBatch(rows, as_stills(stills, self.device), *tensors)
