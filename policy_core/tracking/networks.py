"""The detector, which gives the mask and the spatial concepts, and the actor that is told those."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from policy_core.models.layers import Residual, convolution
from policy_core.models.networks import Networks
from policy_core.spec import PolicySpec
from policy_core.tracking.actor_input import HAND_VALUES
from policy_core.tracking.height_map import PIXEL, TABLE

CELL = 4
"""Pixels along each side of a cell, which votes once for each concept."""
_PLANES = 8
_WIDTHS = (24, 48, 64)
_VOTE = 6  # A logit, a position, and its standard deviation across and in height.
_RARE = -4.0  # The logit with which a cell starts: few hold a concept.


class Votes(NamedTuple):
    """All but the mask are (B, concepts, rows, columns, ...), by cell, in the picture's frame."""

    mask: Tensor
    """Logits, by pixel."""
    logits: Tensor
    """That the concept lies in the cell."""
    positions: Tensor
    stds: Tensor


class Action(NamedTuple):
    action: Tensor
    """The free ones of robosuite's values. Only training keeps them within 1."""


def centres(like: Tensor, metres: float) -> Tensor:
    """(rows, columns, 2): of the squares of this width that make up each of a batch of pictures."""
    counts = torch.ones_like(like[0, 0]).cumsum(0)
    steps = (counts - counts.mean()) * metres
    return torch.stack(torch.meshgrid(steps, steps, indexing="ij"), -1)


class Detector(nn.Module):
    """Equations 5 and 9a, as a U-Net on a `HeightMap`."""

    def __init__(self, concepts: int) -> None:
        super().__init__()
        half, quarter, eighth = _WIDTHS
        self.fine = nn.Sequential(
            convolution(_PLANES, half, 2, 4),
            convolution(half, half),
            convolution(half, quarter, 2, 4),
            convolution(quarter, quarter),
        )
        self.coarse = nn.Sequential(
            convolution(quarter, eighth, 2, 4), Residual(eighth), nn.Conv2d(eighth, quarter, 1)
        )
        self.joined = Residual(quarter)
        self.mask = nn.Conv2d(quarter, CELL**2, 1)
        self.votes = nn.Conv2d(quarter, concepts * _VOTE, 1)

    def forward(self, tops: Tensor, bottoms: Tensor, eye: Tensor) -> Votes:
        fine = self.fine(self._planes(tops, bottoms, eye))
        maps = self.joined(fine + functional.interpolate(self.coarse(fine), scale_factor=2.0))
        with torch.autocast(maps.device.type, enabled=False):  # bfloat16 would round to 0.5 mm.
            mask, votes = self.mask(maps.float()), self.votes(maps.float())
        votes = votes.unflatten(1, (-1, _VOTE)).permute(0, 1, 3, 4, 2)
        across = centres(mask[:, 0], CELL * PIXEL) + 0.01 * votes[..., 1:3]
        positions = torch.cat([across, 0.03 + 0.03 * votes[..., 3:4]], -1)
        stds = 0.004 * votes[..., 4:].clamp(-3, 3).exp()
        logits = votes[..., 0] + _RARE
        return Votes(functional.pixel_shuffle(mask, CELL)[:, 0], logits, positions, stds)

    @staticmethod
    def _planes(tops: Tensor, bottoms: Tensor, eye: Tensor) -> Tensor:
        """The line of sight tells which faces show, and along which way the depth is noisy."""
        is_read = tops.clamp(max=1)
        high, low = (tops - TABLE) * is_read, (bottoms - TABLE) * is_read
        sight = eye[:, None, None, :2] - centres(tops, PIXEL)
        distance = (sight.square().sum(3) + eye[:, 2, None, None] ** 2).sqrt()
        planes = [
            is_read,
            high / 50,
            low / 50,
            (high / 10).clamp(-1, 2),
            ((high - 35) / 12).clamp(0, 2),
            2 * distance - 1.8,
        ]
        joined = torch.cat([torch.stack(planes, 3), sight / distance[..., None]], 3)
        return joined.permute(0, 3, 1, 2)


class Actor(nn.Module):
    """Equation 8, on rows of `actor_input`."""

    def __init__(self, inputs: int, hidden: int, actions: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for width in (self.features(torch.zeros(1, inputs)).shape[1], hidden, hidden):
            layers += [nn.Linear(width, hidden), nn.SiLU()]
        self.layers = nn.Sequential(*layers, nn.Linear(hidden, actions))

    @staticmethod
    def features(inputs: Tensor) -> Tensor:
        """Each pair's offset at three scales, and its heading from the hand's and the table's."""
        turn, gap, earlier = inputs[:, :HAND_VALUES].split(1, 1)
        points = inputs[:, HAND_VALUES:].unflatten(1, (-1, 3))
        offsets = torch.cat(
            [points[:, n:] - points[:, n - 1 : n] for n in range(1, points.shape[1])], 1
        )
        distances = offsets[..., :2].norm(dim=2, keepdim=True)
        sizes = torch.cat([offsets, distances], 2).flatten(1)
        x, y = (offsets[..., :2] / (distances + 0.005)).unbind(2)
        ahead, aside = x * turn.cos() + y * turn.sin(), y * turn.cos() - x * turn.sin()
        headings = [x, y, ahead, aside, 2 * ahead * aside, ahead**2 - aside**2]
        hand = [turn, turn.cos(), turn.sin(), 50 * gap - 2, ((gap - earlier) / 0.004).tanh()]
        scaled = [(sizes / metres).tanh() * 1.5 for metres in (0.2, 0.04, 0.012)]
        return torch.cat([8 * points.flatten(1), *scaled, *headings, *hand], 1)

    def forward(self, inputs: Tensor) -> Action:
        return Action(self.layers(self.features(inputs)))


class TrackingNetworks(Networks):
    """The first of the concepts is the grip site, which the robot's state gives."""

    def __init__(self, spec: PolicySpec) -> None:
        super().__init__(spec)
        self._inputs = HAND_VALUES + 3 * len(spec.concepts)
        self.detector = Detector(len(spec.concepts) - 1)
        self.actor = Actor(self._inputs, spec.architecture.hidden, len(spec.free_actions))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def part_shapes(self) -> dict[str, dict[str, tuple[int, ...]]]:
        return {
            "detector": {"tops": (0, 0), "bottoms": (0, 0), "eye": (3,)},
            "actor": {"inputs": (self._inputs,)},
        }
