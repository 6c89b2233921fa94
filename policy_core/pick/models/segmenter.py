"""Equation 5 for a whole scene: a U-Net from colour and depth to what parts it into objects.

Pictures are (B, side, side), for any side that 16 divides. Points are in the virtual camera's
frame.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from policy_core.models.layers import Residual, convolution
from policy_core.pick.terms import PIXEL, Kind

_WIDTHS = (32, 48, 80, 112)
_PLANES = 12
_FINE = len(Kind) + 2
_EMBEDDING = 8
_CENTRE_SCALE = 0.025  # Metres between two pixels' centres that count as 1 in the embedding.


class Pixels(NamedTuple):
    """The first two are at full size, and the rest at half."""

    kinds: Tensor
    """Logits of each `Kind`."""
    joins: Tensor
    """Logits that a pixel is of one object with that on its right, and with that below it."""
    centres: Tensor
    """Equation 9a: the middle of the pixel's object, with its hidden side."""
    feet: Tensor
    """The height above the table of that object's lowest point."""
    embeddings: Tensor
    """Those of one object lie close together. `terms.affinity` compares two."""


def points_of(beyond: Tensor, geometry: Tensor) -> Tensor:
    """(B, 3, side, side), from `View.picture`."""
    pitch, distance = geometry[:, 0, None, None], geometry[:, 1, None, None]
    counts = torch.ones_like(beyond[0, 0]).cumsum(0)
    steps = (counts - counts.mean()) * PIXEL
    scale, sin, cos = 1 + beyond / distance, pitch.sin(), pitch.cos()
    down = steps[:, None] * scale
    return torch.stack([steps * scale, beyond * cos - down * sin, -beyond * sin - down * cos], 1)


class Segmenter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        half, quarter, eighth, deepest = _WIDTHS
        self.down = nn.ModuleList(
            [
                nn.Sequential(convolution(_PLANES, half, 2, 4), convolution(half, half)),
                nn.Sequential(convolution(half, quarter, 2), convolution(quarter, quarter)),
                nn.Sequential(convolution(quarter, eighth, 2), Residual(eighth)),
                nn.Sequential(convolution(eighth, deepest, 2), Residual(deepest)),
            ]
        )
        pairs = list(zip(_WIDTHS[:0:-1], _WIDTHS[-2::-1], strict=True))
        self.narrow = nn.ModuleList(nn.Conv2d(wide, narrow, 1) for wide, narrow in pairs)
        self.up = nn.ModuleList([Residual(eighth), Residual(quarter), convolution(half, half)])
        self.fine = nn.Conv2d(half, 4 * _FINE, 3, padding=1)
        self.coarse = nn.Conv2d(half, 4 + _EMBEDDING - 3, 1)

    def forward(self, rgb: Tensor, beyond: Tensor, missing: Tensor, geometry: Tensor) -> Pixels:
        points = points_of(beyond, geometry)
        maps = [self._planes(rgb, beyond, missing, geometry, points)]
        for stage in self.down:
            maps.append(stage(maps[-1]))
        deep = maps.pop()
        for narrow, stage in zip(self.narrow, self.up, strict=True):
            deep = stage(maps.pop() + functional.interpolate(narrow(deep), scale_factor=2.0))
        fine, coarse = (
            functional.pixel_shuffle(self.fine(deep), 2).float(),
            self.coarse(deep).float(),
        )
        centres = points[..., ::2, ::2] + 0.03 * coarse[:, :3]
        embeddings = torch.cat([centres / _CENTRE_SCALE, coarse[:, 4:]], 1)
        return Pixels(fine[:, :-2], fine[:, -2:], centres, 0.02 * coarse[:, 3], embeddings)

    @staticmethod
    def _planes(
        rgb: Tensor, beyond: Tensor, missing: Tensor, geometry: Tensor, points: Tensor
    ) -> Tensor:
        heights = points[:, 2] + geometry[:, 2, None, None]
        padded = functional.pad(beyond[:, None], (1, 1, 1, 1), mode="replicate")[:, 0]
        across = padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2]
        down = padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]
        sides = (
            padded[:, 1:-1, 2:] + padded[:, 1:-1, :-2] + padded[:, 2:, 1:-1] + padded[:, :-2, 1:-1]
        )
        planes = [
            (heights * 12).clamp(-1, 4),
            (heights * 100).clamp(-1, 2),
            (across * 120).tanh() * 1.5,
            (down * 120).tanh() * 1.5,
            (across.abs() + down.abs()).mul(25).clamp(max=2),
            # Objects that touch are parted only by a crease or a step of a few millimetres.
            ((sides - 4 * beyond) * 120).clamp(-2, 2),
            missing.clamp(max=1),
            (missing - 1).clamp(min=0),
            (2 * geometry[:, 0, None, None] - 1.8).expand_as(heights),
        ]
        colours = (rgb + 8).sqrt() * 0.3 - 3  # Dark objects differ as much as bright ones.
        return torch.cat([torch.stack(planes, 3), colours], 3).permute(0, 3, 1, 2)
