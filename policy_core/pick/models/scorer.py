"""Equation 6 for a grasp: a masked encoder, its bottleneck, and the chances that it gives."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, dropout2d

from policy_core.pick.terms import CONTEXT_SIZE, GRID_SHAPE, UNREAD

_DROPOUT = 0.35  # Trials are few, and without it the scorer learns them by heart.


class Scores(NamedTuple):
    logits: Tensor
    """That the object alone comes up, and that nothing is pushed or swings on the way either."""
    bottleneck: Tensor


class Scorer(nn.Module):
    """It takes the grid's layers as channels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(4 * GRID_SHAPE[0], 48, 3, padding=1)
        self.context = nn.Sequential(nn.Linear(CONTEXT_SIZE, 64), nn.ReLU())
        self.bias = nn.Linear(64, 48)
        self.encoder = nn.Sequential(
            nn.ReLU(),
            nn.Conv2d(48, 48, (4, 4), 2, 1),
            nn.ReLU(),
            nn.Conv2d(48, 64, (3, 4), (1, 2), (0, 1)),
            nn.ReLU(),
            nn.Flatten(),
        )
        self.bottleneck = nn.Sequential(
            nn.Linear(64 * 3 * 5 + 64, 160),
            nn.ReLU(),
            nn.Linear(160, width),
            nn.LayerNorm(width),
            nn.Tanh(),
        )
        self.head = nn.Linear(width, 2)

    def forward(self, grids: Tensor, context: Tensor) -> Scores:
        """As `grasp.features` gives them."""
        grids = grids.permute(0, 2, 3, 1).contiguous()
        beyond = (grids / 2).floor()
        is_masked, is_read = grids - 2 * beyond, (beyond - UNREAD).clamp(max=1)
        beyond = beyond * is_read
        own = is_masked * (1 - beyond / 8).clamp(0, 1)  # On the object's surface, or behind it.
        planes = [(beyond / 6).clamp(-1, 1), beyond / 40, 1 - is_read, 1.5 * own]
        told = self.context(context)
        maps = self.first(torch.cat(planes, 3).permute(0, 3, 1, 2))
        maps = dropout2d(maps + self.bias(told)[..., None, None], _DROPOUT / 3, self.training)
        encoded = dropout(torch.cat([self.encoder(maps), told], 1), _DROPOUT, self.training)
        features = self.bottleneck(encoded).float()
        return Scores(self.head(features).float(), features)
