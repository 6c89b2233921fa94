"""A second look at a few concepts, through windows of a fixed size in metres.

A heat map finds a nut. Which way its handle points is a matter of a few pixels, and is far easier
to learn from a picture that always has the nut in its middle.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from policy_core.spec import PolicySpec

_SIDE, _HALF_METRES = 20, 0.1
_WIDTH = 128
_RELIEF_METRES, _CORRECTION_METRES = 0.05, 0.03


class CloseUps(nn.Module):
    window: Tensor

    def __init__(self, spec: PolicySpec, centres: list[int]) -> None:
        super().__init__()
        self._centres = centres
        self._zoom = 2 * spec.camera.intrinsics(spec.image_size).fx / spec.image_size
        self.picture = nn.Sequential(
            nn.Conv2d(5, 16, 4, 2), nn.ReLU(), nn.Conv2d(16, 16, 3, 2), nn.ReLU()
        )
        self.summary = nn.Sequential(
            nn.Linear(len(self._centres) * 256, _WIDTH), nn.LayerNorm(_WIDTH), nn.ReLU()
        )
        coordinates = 3 * len(spec.concepts)
        self.correction = nn.Sequential(
            nn.Linear(_WIDTH + coordinates - 3, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, coordinates)
        )
        line = torch.linspace(-_HALF_METRES, _HALF_METRES, _SIDE)
        window = torch.stack(torch.meshgrid(line, line, indexing="xy"), -1)
        self.register_buffer("window", window, persistent=False)

    def forward(self, points: Tensor, rgb: Tensor, kept: Tensor) -> Tensor:
        """Corrections to `points`, (B, concepts, 3) in the camera's frame. `kept` stacks the mask
        and the masked depth in metres."""
        centres = points[:, self._centres, None, None]
        distance = centres[..., 2:].clamp(min=0.1)
        grid = (self._zoom * (centres[..., :2] + self.window) / distance).flatten(1, 2)

        def cut(images: Tensor) -> Tensor:
            strip = functional.grid_sample(images, grid, align_corners=False)
            return strip.permute(0, 2, 3, 1).unflatten(1, (-1, _SIDE))

        mask, depth = cut(kept).split(1, -1)
        relief = ((depth - mask * distance) / _RELIEF_METRES).clamp(-2, 2)
        colour = (cut(rgb.permute(0, 3, 1, 2)) - 0.5) * mask
        pictures = torch.cat([mask, relief, colour], -1).flatten(0, 1).permute(0, 3, 1, 2)
        summary = self.summary(self.picture(pictures).reshape(len(points), -1))
        layout = ((points[:, 1:] - points[:, :1]) / _RELIEF_METRES).tanh().flatten(1)
        corrections = self.correction(torch.cat([summary, layout], 1))
        return _CORRECTION_METRES * corrections.view_as(points)
