"""Pick's batches: pictures for the segmenter, tried grasps for the scorer, and transitions."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from policy_core.pick.grasp.features import mirror
from policy_core.pick.terms import UNREAD
from sim_training.learning.batches import Sampler
from sim_training.learning.replay import Replay
from sim_training.settings import Settings

_GRASPS_A_PICTURE = 14
_CONTEXT_NOISE = 0.15  # Exact values would tell the scorer which trial it is.


class Pictures(NamedTuple):
    """The first four are `View.picture`'s."""

    rgb: Tensor
    beyond: Tensor
    missing: Tensor
    geometry: Tensor
    labels: Tensor
    objects: Tensor
    """For each label: its middle, the height of its foot, and its `Kind`."""


class TriedGrasps(NamedTuple):
    grids: Tensor
    context: Tensor
    results: Tensor


class Transitions(NamedTuple):
    state: Tensor
    action: Tensor
    returns: Tensor
    discount: Tensor
    next_state: Tensor


class PickBatch(NamedTuple):
    rows: np.ndarray
    pictures: Pictures
    grasps: TriedGrasps
    transitions: Transitions


def carried(
    replay: Replay, names: tuple[str, ...], count: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Some of the synthetic samples that replay's transitions carry."""
    rows = rng.integers(replay.oldest, replay.written, count) % replay.capacity
    which = rng.integers(replay.columns[names[0]].shape[1], size=count)
    return {name: replay.columns[name][rows, which] for name in names}


def transitions_at(replay: Replay, rows: np.ndarray, device: torch.device) -> Transitions:
    columns = [replay.columns[name][rows] for name in ("state", "action", "return", "discount")]
    columns.append(replay.columns["state"][replay.following(rows)])
    return Transitions(*(torch.from_numpy(each).to(device) for each in columns))


def augment_pictures(pictures: dict[str, np.ndarray], rng: np.random.Generator) -> None:
    """Half are mirrored, and all have their colours exchanged and tinted."""
    count = len(pictures["rgb"])
    for name in ("rgb", "beyond", "missing", "labels"):
        pictures[name][::2] = pictures[name][::2, :, ::-1]
    pictures["objects"][::2, :, 0] *= -1
    gains = rng.uniform(0.65, 1.2, (count, 1, 1, 1)) * rng.uniform(0.9, 1.1, (count, 1, 1, 3))
    pictures["rgb"] = (pictures["rgb"][..., rng.permutation(3)] * gains.astype("f4")).clip(0, 255)


def augment_grasps(grasps: dict[str, np.ndarray], rng: np.random.Generator) -> None:
    """The hand is symmetric along x and along y, so a quarter takes each of the four forms.

    All get a little more noise, and some lose a block of their readings.
    """
    grids, context = grasps["grids"], grasps["context"]
    mirror(grasps, 0, slice(None, None, 2))
    mirror(grasps, 1, slice(len(grids) // 2))
    context += rng.normal(0, _CONTEXT_NOISE, context.shape).astype("f4")
    count, _, rows, columns = grids.shape
    noise = rng.integers(-1, 2, (count, 1, 1, 1)) + rng.integers(-1, 2, (count, 1, rows, columns))
    beyond = ((grids >> 1) + noise.astype(np.int8)).clip(UNREAD + 1, -UNREAD - 1)
    row, column = (
        rng.integers(-size // 2, 3 * size // 2, (count, 1, 1, 1)) for size in (rows, columns)
    )
    is_lost = (np.abs(np.arange(rows)[:, None] - row) < 2) & (
        np.abs(np.arange(columns) - column) < 3
    )
    grids[:] = 2 * np.where(is_lost | (grids >> 1 == UNREAD), UNREAD, beyond) + (grids & 1)


class PickSampler(Sampler):
    def __init__(self, replay: Replay, settings: Settings, device: torch.device) -> None:
        self.replay, self.settings, self.device = replay, settings, device

    def sample(self, rng: np.random.Generator) -> PickBatch:  # type: ignore[override]
        replay, learning = self.replay, self.settings.learning
        pictures = carried(replay, Pictures._fields, learning.batch, rng)
        grasps = carried(replay, TriedGrasps._fields, _GRASPS_A_PICTURE * learning.batch, rng)
        augment_pictures(pictures, rng)
        augment_grasps(grasps, rng)
        first, second = (
            {name: torch.from_numpy(each).to(self.device).float() for name, each in kind.items()}
            for kind in (pictures, grasps)
        )
        rows = replay.sample(learning.state_batch, rng)
        return PickBatch(
            rows,
            Pictures(**first),
            TriedGrasps(**second),
            transitions_at(replay, rows, self.device),
        )
