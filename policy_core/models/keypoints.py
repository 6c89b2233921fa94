"""Finds each concept in the image and lifts it into the world with the measured depth.

A flattened feature map has to learn every place on the table apart. A heat map learns them at once.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from policy_core.models.close_ups import CloseUps
from policy_core.spec import PolicySpec

_WIDTH = 16
_OFFSET_METRES = 0.05
_FAR_METRES, _NEAR_METRES = 0.15, 0.03
_FAINT = 0.02  # Of a soft mask, which is never quite 0 on the background.
_PAST_THE_ROOM, _USUAL_WALL = 2.2, 1.5  # Metres beyond a task's depth range, in robosuite.


class Keypoints(nn.Module):
    """Only pixels that the mask keeps, within the task's depth range, have any weight."""

    rays: Tensor
    rotation: Tensor
    position: Tensor

    def __init__(self, spec: PolicySpec) -> None:
        super().__init__()
        channels, self._kernel, self._stride = spec.architecture.convolutions[0]
        self._middle, self._far = sum(spec.depth_range) / 2, spec.depth_range[1]
        self.trunk = nn.Sequential(
            nn.Conv2d(channels, _WIDTH, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(_WIDTH, _WIDTH, 3, padding=2, dilation=2),
            nn.ReLU(inplace=True),
        )
        self.heat = nn.Linear(_WIDTH, len(spec.concepts))
        self.offset = nn.Parameter(torch.zeros(len(spec.concepts), _WIDTH, 3))
        wanted = spec.architecture.close_ups
        centres = [i for i, name in enumerate(spec.concepts) if name.lower() in wanted]
        self.close_ups = CloseUps(spec, centres) if centres else None
        pose = spec.camera.optical_pose
        rays = torch.tensor(spec.camera.intrinsics(spec.image_size).rays()).permute(2, 0, 1)
        for name, value in {
            "rays": rays,
            "rotation": pose.rotation,
            "position": pose.position,
        }.items():
            self.register_buffer(name, torch.as_tensor(value).float(), persistent=False)

    def forward(
        self, first_layer: Tensor, depth_mm: Tensor, mask: Tensor, rgb: Tensor | None = None
    ) -> Tensor:
        """World positions (B, concepts, 3), from the encoder's first layer and the newest frame."""
        kept, prior, depth = self.surface(depth_mm / 1000, mask)
        surface = self._pool(self.rays) * depth
        cells = self.trunk(first_layer).permute(0, 2, 3, 1).flatten(1, 2)
        heat = (self.heat(cells).mT + prior.log()).softmax(2)
        # A concept is seldom on a visible surface, so each cell also says how far off it lies.
        offsets = ((heat @ cells)[..., None] * self.offset).sum(2) * _OFFSET_METRES
        found = heat @ surface.mT @ self.rotation.T + self.position + offsets
        if self.close_ups is None:
            return found
        return found + self.close_ups((found.detach() - self.position) @ self.rotation, rgb, kept)

    def surface(self, depth: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The mask stacked on the masked depth, and each cell's weight and depth."""
        weight = (mask - _FAINT).relu() / (1 - _FAINT) * depth.sign() * (depth <= self._far)
        kept = torch.stack([weight, weight * depth], 1)
        shares, sums = self._pool(kept).split(1, 1)
        prior = shares.clamp(min=1e-30)
        return kept, prior, torch.where(shares > 0, sums / prior, self._middle)

    def _pool(self, images: Tensor) -> Tensor:
        return functional.avg_pool2d(images, self._kernel, self._stride).flatten(-2)


class FlooredKeypoints(Keypoints):
    """Those of checkpoints before version 3. About a hundredth of each heat map falls on the
    background, so a wall beyond robosuite's room is put where its own wall stands."""

    def surface(self, depth: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        weight = mask * depth.sign() + 1e-4
        depth = torch.where(depth > 0, depth, self._middle)
        depth = torch.where(depth > self._far + _PAST_THE_ROOM, self._far + _USUAL_WALL, depth)
        kept = torch.stack([weight, weight * depth], 1)
        shares, sums = self._pool(kept).split(1, 1)
        return kept, shares + 1e-3, sums / shares


def build_keypoints(spec: PolicySpec) -> Keypoints | None:
    if not spec.architecture.keypoints:
        return None
    return FlooredKeypoints(spec) if spec.architecture.heat_floor else Keypoints(spec)


def relations(concepts: Tensor, headings: bool = False) -> Tensor:
    """The offset between each pair of concepts, at a coarse and a fine scale."""
    first, second = torch.triu_indices(concepts.shape[1], concepts.shape[1], 1)
    offsets = concepts[:, second] - concepts[:, first]
    parts = [offsets.flatten(1) / _FAR_METRES, (offsets.flatten(1) / _NEAR_METRES).tanh()]
    if headings:
        # Sine and cosine of twice the heading, since a gripper is the same after half a turn.
        distance = offsets[..., :2].norm(dim=2)
        x, y = (offsets[..., :2] / (distance[..., None] + 0.01)).unbind(2)
        parts += [2 * x * y, x * x - y * y, 3 * (distance / 0.02).tanh() - 2]
    return torch.cat(parts, 1)
