"""What happens to true depth before a policy sees it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

_BASELINE = 0.05
_MIN_RANGE = 0.17


def training_noise(depth: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    """The paper's depth augmentation at strength 1: fixed noise, noise that grows, then blur."""
    spread = strength * np.hypot(0.005, 0.005 * depth)
    noisy = depth + spread * rng.standard_normal(depth.shape, np.float32)
    return ndimage.gaussian_filter(noisy, 0.7 * strength)


@dataclass(frozen=True)
class DepthSensor:
    """A stereo camera like the D435."""

    noise_at_one_metre: float = 0.004
    scale: float = 1.0
    hole_share: float = 0.01
    fills_holes: bool = True
    blur: float = 0.5

    @staticmethod
    def draw(rng: np.random.Generator) -> DepthSensor:
        return DepthSensor(
            noise_at_one_metre=rng.uniform(0.001, 0.007),
            scale=rng.uniform(0.99, 1.01),
            hole_share=rng.uniform(0, 0.03),
            fills_holes=bool(rng.random() < 0.75),
            blur=rng.uniform(0, 0.7),
        )

    def measure(self, depth: np.ndarray, focal: float, rng: np.random.Generator) -> np.ndarray:
        """The raw image: blotchy noise, a shadow to the left of each edge, and holes, as 0."""
        blotch = max(1, round(focal / 60))
        height, width = depth.shape
        coarse = rng.standard_normal((2, height // blotch + 1, width // blotch + 1), np.float32)
        holes = coarse[1] > np.quantile(coarse[1], 1 - self.hole_share)
        noise, holes = (
            f.repeat(blotch, 0).repeat(blotch, 1)[:height, :width] for f in (coarse[0], holes)
        )
        # A point is in shadow if one to its right lands on or before it in the second imager.
        landing = np.arange(width, dtype=np.float32) - np.float32(focal * _BASELINE) / depth
        earliest = np.minimum.accumulate(landing[:, ::-1], axis=1)[:, ::-1]
        lost = holes | (landing > earliest + 0.5) | (depth < _MIN_RANGE)
        measured = depth * (self.scale + self.noise_at_one_metre * depth * noise)
        return np.where(lost, 0, measured).astype(np.float32)

    def filtered(self, raw: np.ndarray) -> np.ndarray:
        """Like the RealSense filters: holes take a far neighbour's depth, and edges soften."""
        if self.fills_holes:
            columns = np.where(raw > 0, np.arange(raw.shape[1]), 0)
            from_left = np.take_along_axis(raw, np.maximum.accumulate(columns, axis=1), axis=1)
            raw = np.where(raw > 0, raw, np.maximum(from_left, ndimage.maximum_filter(raw, 3)))
        weight = ndimage.gaussian_filter((raw > 0).astype(np.float32), self.blur)
        return np.where(raw > 0, ndimage.gaussian_filter(raw, self.blur) / (weight + 1e-6), 0)
