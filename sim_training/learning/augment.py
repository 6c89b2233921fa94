"""The strong augmentation: colour jitter, then an overlaid image. Depth is left alone."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sim_training.image_folder import list_images, read_image
from sim_training.settings import Augmentation

MAX_OVERLAY_IMAGES = 4096
_GENERATED_IMAGES = 512


def generated_images(count: int, size: int, rng: np.random.Generator) -> Tensor:
    """Coloured clouds with detail at every scale, as photographs have."""
    images = torch.zeros(count, 3, size, size)
    for cells in (2, 4, 8, 16, 32):
        layer = rng.normal(size=(count, 3, cells, cells)) * rng.random((count, 1, 1, 1))
        images += functional.interpolate(torch.from_numpy(layer).float(), size, mode="bilinear")
    return (images.mul(1.5).sigmoid() * 255).byte().permute(0, 2, 3, 1).contiguous()


def folder_images(folder: Path, size: int, rng: np.random.Generator) -> Tensor:
    """A sample of the images anywhere under a folder."""
    files = list_images(folder, "augmentation.overlay_folder")
    chosen = rng.permutation(len(files))[:MAX_OVERLAY_IMAGES]
    return torch.from_numpy(np.stack([read_image(files[index], size) for index in chosen]))


def colour_matrices(saturation: Tensor, hue: Tensor) -> Tensor:
    """Scale and turn colours about the grey axis."""
    grey = torch.full((3, 3), 1 / 3)
    quarter_turn = torch.tensor([[0.0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / math.sqrt(3)
    saturation, hue = saturation.view(-1, 1, 1), hue.view(-1, 1, 1)
    return grey + saturation * (hue.cos() * (torch.eye(3) - grey) + hue.sin() * quarter_turn)


def without_ring(rgb: Tensor, inner: float, outer: float) -> Tensor:
    """Zero a square ring of spatial frequencies, given in cycles a pixel."""
    side, axes = rgb.shape[-2], (-3, -2)
    frequency = torch.maximum(torch.fft.fftfreq(side).abs()[:, None], torch.fft.rfftfreq(side))
    kept = ((frequency <= inner) | (frequency > outer)).to(rgb.device)[..., None]
    return torch.fft.irfft2(torch.fft.rfft2(rgb, dim=axes) * kept, dim=axes).clamp_(0, 1)


class Augmenter:
    """One draw for each sample, shared by its stacked frames."""

    def __init__(self, settings: Augmentation, size: int, rng: np.random.Generator) -> None:
        self._settings = settings
        if settings.overlay_folder is None:
            self._images = generated_images(_GENERATED_IMAGES, size, rng)
        else:
            self._images = folder_images(Path(settings.overlay_folder).expanduser(), size, rng)

    def __call__(self, rgb: Tensor) -> Tensor:
        """rgb is (B, frames, H, W, 3) in [0, 1]."""
        count, jitter = len(rgb), self._settings.jitter
        if count == 0:
            return rgb
        brightness, contrast, saturation = 1 + jitter * (2 * torch.rand(3, count, 1, 1) - 1)
        hue = torch.rand(count) * (2 * math.pi if jitter else 0)
        matrices = (brightness * contrast * colour_matrices(saturation, hue)).to(rgb.device)
        pixels = rgb.reshape(count, -1, 3)
        offset = pixels.mean((1, 2), keepdim=True) * (brightness * (1 - contrast)).to(rgb.device)
        jittered = torch.baddbmm(offset, pixels, matrices).clamp_(0, 1).view_as(rgb)
        overlays = self._images[torch.randint(len(self._images), (count,))].to(rgb.device)
        overlaid = jittered.lerp_(overlays[:, None] / 255, self._settings.overlay)
        if self._settings.spectrum_masking and torch.rand(()) < 0.5:
            inner, width = (torch.rand(2) * torch.tensor([0.5, 0.05])).tolist()
            return without_ring(overlaid, inner, inner + width)
        return overlaid
