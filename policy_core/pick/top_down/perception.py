"""From a virtual camera's depth to masks, and from what each mask keeps to concepts.

Everything is in the virtual camera's frame. Pictures are (B, planes, SIDE, SIDE).
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from policy_core.geometry.virtual_camera import FIELD, SIDE
from policy_core.pick.top_down.terms import GRASP_DEPTH, HEADINGS, LOWEST_GRASP, Sight

STEPS = [(index - (SIDE - 1) / 2) * FIELD / SIDE for index in range(SIDE)]
_MAP_SIDE, _MAP_CELL = 48, 0.005
_ACROSS = (*range(0, 61, 5), *range(68, 117, 8))  # Millimetres; finer between the fingers.
_ALONG = (0, 7, 14, 25, 38)


class Cloud(NamedTuple):
    """A virtual camera's pixels as points."""

    points: Tensor
    in_hand: Tensor
    """The same in the grip's frame, as the arm reports it."""
    valid: Tensor
    geometry: Tensor
    """As `terms.geometry` gives it."""

    @staticmethod
    def of(depth_mm: Tensor, geometry: Tensor) -> Cloud:
        pitch, distance = (geometry[:, index, None, None] for index in (0, 1))
        sin, cos, steps = pitch.sin(), pitch.cos(), depth_mm.new_tensor(STEPS)
        scale = depth_mm * (0.001 / distance)
        beyond, down = (scale - 1) * distance, steps[:, None] * scale
        points = torch.stack(
            [steps * scale, beyond * cos - down * sin, -beyond * sin - down * cos], 1
        )
        turn = geometry[:, 7:].unflatten(1, (3, 3)).mT
        in_hand = (turn @ (points.flatten(2) - geometry[:, 4:7, None])).view_as(points)
        return Cloud(points, in_hand, (depth_mm > 0).float()[:, None], geometry)

    @property
    def heights(self) -> Tensor:
        return self.points[:, 2:] + self.geometry[:, 2, None, None, None]

    def rows(self, which: Tensor | slice) -> Cloud:
        return Cloud(*(part[which] for part in self))


def _convolution(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2)
    nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(layer, nn.ReLU(inplace=True))


def _channels_last(planes: list[Tensor]) -> Tensor:
    return torch.cat(planes, 1).contiguous(memory_format=torch.channels_last)


def _box_sums(pictures: Tensor) -> Tensor:
    """Over 3x3 pixels. `avg_pool2d` takes five times as long on so few planes."""
    padded = functional.pad(pictures, (1, 1, 1, 1))
    rows = padded[..., :-2, :] + padded[..., 1:-1, :] + padded[..., 2:, :]
    return rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]


class Masker(nn.Module):
    """Equation 5: a U-Net that marks the object at the virtual camera's point, and the hand."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [
                _convolution(10, 16, 2, kernel=4),
                nn.Sequential(_convolution(16, 32, 2), _convolution(32, 32)),
                nn.Sequential(_convolution(32, 48, 2), _convolution(48, 48)),
                nn.Sequential(_convolution(48, 64, 2), _convolution(64, 64)),
            ]
        )
        widths = ((64, 48), (48, 32), (32, 16))
        self.narrow = nn.ModuleList(nn.Conv2d(wide, narrow, 1) for wide, narrow in widths)
        self.up = nn.ModuleList(_convolution(narrow, narrow) for _, narrow in widths)
        self.head = nn.Conv2d(16, 8, 3, padding=1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, -3.0)  # Most pixels are neither.
        self.sight = nn.Sequential(nn.Linear(64 * 4, 64), nn.ReLU(), nn.Linear(64, len(Sight)))

    def forward(self, cloud: Cloud) -> tuple[Tensor, Tensor]:
        """Logits of the two masks, and of each `Sight`."""
        maps = [self._planes(cloud)]
        for stage in self.down:
            maps.append(stage(maps[-1]))
        deep = maps.pop()
        sight = self.sight(deep[..., 1:3, 1:3].flatten(1))
        for narrow, stage in zip(self.narrow, self.up, strict=True):
            deep = stage(maps.pop() + functional.interpolate(narrow(deep), scale_factor=2.0))
        return functional.pixel_shuffle(self.head(deep), 2), sight

    @staticmethod
    def _planes(cloud: Cloud) -> Tensor:
        heights, (x, y, z) = cloud.heights, cloud.in_hand.split(1, 1)
        # The weights were trained on this outline of the hand, so it does not follow `Hand`.
        from_housing = torch.maximum(x.abs() - 0.1, y.abs() - 0.025).maximum(z + 0.031)
        half_gap = cloud.geometry[:, 3, None, None, None] / 2
        from_finger = torch.maximum((x.abs() - half_gap - 0.01).abs(), y.abs()).maximum(z) - 0.01
        squares = cloud.points.square()
        aside = squares[:, :1] + squares[:, 1:2]
        # Objects that touch are parted only by a crease or a step of a few millimetres.
        pitch = cloud.geometry[:, 0, None, None, None]
        beyond = cloud.points[:, 1:2] * pitch.cos() - cloud.points[:, 2:] * pitch.sin()
        around = _box_sums(torch.cat([beyond * cloud.valid, cloud.valid], 1))
        planes = [
            (cloud.points[:, :2] * 15).clamp(-2, 2),
            ((beyond - around[:, :1] / (around[:, 1:] + 1e-6)) * 150).clamp(-2, 2),
            3 / (1 + aside / 0.03**2),
            (heights * 12).clamp(-1, 3),
            (heights * 50).clamp(-1, 2),
            3 / (1 + (aside + squares[:, 2:]) / 0.02**2),
            (1.5 - 30 * from_housing.minimum(from_finger)).clamp(0, 2),
        ]
        tilt = (2 * pitch - 1.8).expand_as(heights)
        return _channels_last([torch.cat(planes, 1) * cloud.valid, 1 - cloud.valid, tilt])


class MaskedEncoder(nn.Module):
    """Equation 6, the encoder and its bottleneck. It sees nothing that the mask drops."""

    def __init__(self, context: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _convolution(4, 24, 2, kernel=2), _convolution(24, 40, 2), _convolution(40, 64, 2)
        )
        self.bottleneck = nn.Sequential(
            nn.Linear(2 * 64 + 1 + context, 128),
            nn.ReLU(),
            nn.Linear(128, width),
            nn.LayerNorm(width),
            nn.Tanh(),
        )

    def forward(self, points: Tensor, mask: Tensor, context: Tensor) -> Tensor:
        maps = self.layers(_channels_last([points.clamp(-4, 4) * mask, mask])).flatten(2)
        shares = functional.avg_pool2d(mask, 8).flatten(2)
        area = shares.sum(2) + 0.05
        pooled = [(maps * shares).sum(2) / area, maps.amax(2), area.log(), context]
        return self.bottleneck(torch.cat(pooled, 1))


class HeadingScorer(nn.Module):
    """Lays the target and the rest out as seen from above, and judges each heading of the fingers
    from the strip that they and the hand would come down through. One network serves all."""

    strips: Tensor
    directions: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        across, along = (
            torch.tensor(sorted({*half, *(-each for each in half)})) / 1000
            for half in (_ACROSS, _ALONG)
        )
        u, v = torch.cartesian_prod(across, along).T
        angles = torch.tensor(HEADINGS).float()[:, None]
        sin, cos = angles.sin(), angles.cos()
        strips = torch.stack([u * cos - v * sin, u * sin + v * cos], 2)
        self.register_buffer("strips", strips[None] / (_MAP_SIDE * _MAP_CELL / 2), False)
        self.register_buffer("directions", torch.cat([cos, sin], 1), False)
        self.strip = nn.Linear(3 * len(u) + 2, 96)
        self.shape = nn.Linear(features, 96)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(96, 96), nn.ReLU(), nn.Linear(96, 3))

    def forward(self, cloud: Cloud, masks: Tensor, grasp: Tensor, features: Tensor) -> Tensor:
        """(B, heading, 3): logits of a firm grip and of room for the hand, and the width."""
        strips = self.strips.expand(len(grasp), -1, -1, -1)
        read = functional.grid_sample(self._maps(cloud, masks, grasp), strips, align_corners=False)
        directions = self.directions.expand(len(grasp), -1, -1)
        inputs = torch.cat([read.transpose(1, 2).flatten(2), directions], 2)
        scores = self.head(self.strip(inputs) + self.shape(features)[:, None])
        return torch.cat([scores[..., :2], 0.05 + 0.02 * scores[..., 2:]], 2)

    @staticmethod
    def _maps(cloud: Cloud, masks: Tensor, grasp: Tensor) -> Tensor:
        """The highest target in each cell, the highest of the rest, and whether any point is."""
        points = cloud.points.flatten(2) - grasp[..., None]
        cells = (points[:, :2] / _MAP_CELL + (_MAP_SIDE / 2 + 1)).clamp(0, _MAP_SIDE + 1).long()
        target, hand = (masks > 0.5).flatten(2).split(1, 1)
        valid, rise = cloud.valid.flatten(2), (points[:, 2:] * 25 + 1).clamp(0, 3)
        values = torch.cat([(rise + 0.3) * target, rise * ~(target | hand), ~hand * 0.5], 1) * valid
        index = (cells[:, 1:] * (_MAP_SIDE + 2) + cells[:, :1]).expand_as(values)
        maps = values.new_zeros(len(grasp), 3, (_MAP_SIDE + 2) ** 2)
        maps.scatter_reduce_(2, index, values, "amax")
        return maps.unflatten(2, (_MAP_SIDE + 2, -1))[..., 1:-1, 1:-1]


class Target(NamedTuple):
    """The object's concepts."""

    top: Tensor
    """The middle of its top."""
    base: Tensor
    """Height above the table of what it stands on."""
    log_std: Tensor
    """Of the error that `top` is expected to have, in metres."""
    features: Tensor


class Perception(nn.Module):
    """The masker, and the encoders and concept heads of the target and the hand."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.masker = Masker()
        self.target_encoder, self.target_head = MaskedEncoder(3, width), nn.Linear(width, 5)
        self.hand_encoder, self.hand_head = MaskedEncoder(4, width), nn.Linear(width, 4)
        self.scorer = HeadingScorer(width)

    def cloud(self, depth_mm: Tensor, geometry: Tensor) -> Cloud:
        return Cloud.of(depth_mm, geometry)

    def middle(self, cloud: Cloud, weights: Tensor) -> Tensor:
        return (cloud.points * weights).sum((2, 3)) / (weights.sum((2, 3)) + 1e-3)

    def target(self, cloud: Cloud, mask: Tensor) -> Target:
        """Equation 9a, as an offset from the middle of what the mask keeps."""
        weights = (mask * 2 - 0.4).clamp(0, 1) * cloud.valid
        middle = self.middle(cloud, weights)
        height = middle[:, 2] + cloud.geometry[:, 2]
        context = torch.stack(
            [2 * cloud.geometry[:, 0] - 1.8, cloud.geometry[:, 1], 20 * height], 1
        )
        centred = (cloud.points - middle[..., None, None]) * 35
        features = self.target_encoder(centred, weights, context)
        out = self.target_head(features)
        return Target(middle + 0.02 * out[:, :3], 0.02 * out[:, 3], out[:, 4] - 5, features)

    def headings(self, cloud: Cloud, masks: Tensor, target: Target) -> Tensor:
        top, base = target.top.detach(), target.base.detach() - cloud.geometry[:, 2]
        height = torch.maximum(top[:, 2] - GRASP_DEPTH, base + LOWEST_GRASP)
        grasp = torch.cat([top[:, :2], height[:, None]], 1)
        return self.scorer(cloud, masks, grasp, target.features)

    def hand(self, cloud: Cloud, mask: Tensor) -> tuple[Tensor, Tensor]:
        """From where the arm has the hand to where the camera sees it, and that offset's log
        standard deviation. It is the calibration's error, just where it matters."""
        weights = (mask * 2 - 0.4).clamp(0, 1) * cloud.valid
        turn, pitch = cloud.geometry[:, 7:].unflatten(1, (3, 3)), cloud.geometry[:, :1]
        ray = pitch.cos() * turn[:, 1] - pitch.sin() * turn[:, 2]
        context = torch.cat([ray, 25 * cloud.geometry[:, 3:4] - 1], 1)
        points = cloud.in_hand * cloud.valid.new_tensor((25, 50, 35))[:, None, None]
        points[:, 2] += 1.5
        out = self.hand_head(self.hand_encoder(points, weights, context))
        return (turn @ (0.02 * out[:, :3, None]))[..., 0], out[:, 3] - 5
