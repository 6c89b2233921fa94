"""The detector learns the true mask and concepts, and the actor learns its teacher's actions."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as entropy
from torch.nn.functional import smooth_l1_loss

from policy_core.tracking.height_map import PIXEL
from policy_core.tracking.networks import CELL, TrackingNetworks, Votes, centres
from sim_training.learning.batches import Sampler
from sim_training.learning.descent import Learner, Step, native_bfloat16, rate_share
from sim_training.learning.replay import Replay
from sim_training.settings import Settings

# Metres from a cell's middle to a concept. Between the two, a cell's logit is not judged.
_HOLDS, _VOTES = 0.012, 0.022
_RARE = 0.002  # Of the transitions, in which an object may have been knocked away.


class Windows(NamedTuple):
    """The first three are a `HeightMap`'s."""

    tops: Tensor
    bottoms: Tensor
    eye: Tensor
    labels: Tensor
    positions: Tensor
    is_shown: Tensor


class TrackingBatch(NamedTuple):
    rows: np.ndarray
    windows: Windows
    state: Tensor
    teacher_action: Tensor


class TrackingSampler(Sampler):
    def __init__(self, replay: Replay, settings: Settings, device: torch.device) -> None:
        self.replay, self.settings, self.device = replay, settings, device

    def sample(self, rng: np.random.Generator) -> TrackingBatch:  # type: ignore[override]
        """Half of the windows are mirrored."""
        replay, learning = self.replay, self.settings.learning
        shown, rows = (replay.sample(n, rng) for n in (learning.batch, learning.state_batch))
        windows = {name: replay.columns[name][shown] for name in Windows._fields}
        for name in ("tops", "bottoms", "labels"):
            windows[name][::2] = windows[name][::2, :, ::-1]
        for name in ("eye", "positions"):
            windows[name][::2, ..., 1] *= -1
        taught = [replay.columns[name][rows] for name in ("state", "teacher_action")]
        *planes, state, action = (
            torch.from_numpy(each).to(self.device).float() for each in (*windows.values(), *taught)
        )
        return TrackingBatch(rows, Windows(*planes), state, action)


class TrackingForwardPass:
    def __init__(self, networks: TrackingNetworks, batch: TrackingBatch) -> None:
        self.batch, windows = batch, batch.windows
        with native_bfloat16(networks.device):
            self.votes: Votes = networks.detector(*windows[:3])
        self.action = networks.actor(batch.state).action
        truth = windows.positions[:, :, None, None]
        self.errors = (self.votes.positions - truth).abs()
        cells = centres(self.votes.logits[:, 0], CELL * PIXEL)
        self.distances = (cells - truth[..., :2]).norm(dim=4)
        self.is_shown = windows.is_shown[..., None, None] > 0
        self.is_voting = (self.distances < _VOTES) & self.is_shown


class TrackingLearner(Learner):
    sampler = TrackingSampler
    networks: TrackingNetworks
    updates: Tensor

    def __init__(self, networks: TrackingNetworks, settings: Settings, state_size: int) -> None:
        super().__init__(networks, settings, state_size)
        self._total_steps = settings.steps
        self.register_buffer("updates", torch.zeros((), dtype=torch.long))
        self.optimise("main", self.settings.rate, networks, muon=True)

    def steps(self) -> list[Step]:
        losses = (self.mask_loss, self.detection_loss, self.spatial_loss, self.uncertainty_loss)
        return [Step([*losses, self.imitation_loss])]

    def update(self, batch: TrackingBatch) -> Tensor:  # type: ignore[override]
        self.updates += 1
        progress, cooling = self.steps_done / self._total_steps, max(self.settings.cooling, 1e-9)
        self.scale_rates(rate_share(float(self.updates), progress, cooling))
        seen = TrackingForwardPass(self.networks, batch)
        for steps in self.grouped_steps():
            self.descend(seen, steps)
        return seen.action.detach().clamp(-1, 1)

    def notes(self, replay: Replay) -> dict[str, Any]:
        """The x and y between which each concept lay. The actor knows no others."""
        lay = replay.columns["concepts"][replay.rows, :, :2]
        spans = np.quantile(lay, (_RARE, 1 - _RARE), axis=0).astype(float).round(3).swapaxes(0, 1)
        return {"spans": dict(zip(self.networks.spec.concepts, spans.tolist(), strict=True))}

    def mask_loss(self, seen: TrackingForwardPass) -> Tensor:
        """Equation 5's labels, for the task's objects."""
        return 3 * entropy(seen.votes.mask, seen.batch.windows.labels)

    def detection_loss(self, seen: TrackingForwardPass) -> Tensor:
        """Which cells hold a concept whose object shows."""
        holds = (seen.distances < _HOLDS) & seen.is_shown
        is_judged = holds | (seen.distances > _VOTES)
        return 40 * entropy(seen.votes.logits, holds.float(), is_judged.float())

    def spatial_loss(self, seen: TrackingForwardPass) -> Tensor:
        """Equation 9b, in centimetres. Height matters less to every task."""
        errors = 100 * seen.errors[seen.is_voting] * seen.errors.new_tensor((1, 1, 0.4))
        return self.settings.spatial_weight * errors.sum() / max(len(errors), 1)

    def uncertainty_loss(self, seen: TrackingForwardPass) -> Tensor:
        """The likelihood of the errors under a Laplace distribution with the votes' spread."""
        scales = seen.votes.stds[seen.is_voting][:, [0, 0, 1]] / 2**0.5
        terms = seen.errors[seen.is_voting].detach() / scales + (1000 * scales).log()
        return 0.05 * terms.sum() / max(len(terms), 1)

    def imitation_loss(self, seen: TrackingForwardPass) -> Tensor:
        """Nearly L1, so that of two ways to turn it takes one, and not their mean."""
        return 5 * smooth_l1_loss(seen.action, seen.batch.teacher_action, beta=0.05)
