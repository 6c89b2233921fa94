"""What happens to true depth before a policy sees it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import ndtri

_BASELINE = 0.05
_MIN_RANGE = 0.17
_PLAIN_METRES = 0.006
REAL_HOLE_SHARES = (0.09, 0.49)
"""The least and the most of their depth that real frames lack."""
_ANYWHERE = 0.6  # Of a frame's holes. Real objects lack less of their depth than tables do.
_PLAIN_SHARE = 0.5  # Of a cell's frame, which shows plain surfaces away from any edge.


def training_noise(depth: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    """The paper's depth augmentation at strength 1: fixed noise, noise that grows, then blur."""
    deviation = strength * np.hypot(0.005, 0.005 * depth)
    noisy = depth + deviation * rng.standard_normal(depth.shape, np.float32)
    return ndimage.gaussian_filter(noisy, 0.7 * strength)


def _blotches(shape: tuple[int, ...], pixels: float, rng: np.random.Generator) -> np.ndarray:
    """Noise of unit variance, in squares of about this width."""
    rows, columns = (
        ((np.arange(n) + rng.random() * pixels) / max(pixels, 1)).astype(int) for n in shape
    )
    noise = rng.standard_normal((rows[-1] + 1, columns[-1] + 1), np.float32)
    return noise.take(rows, 0).take(columns, 1)


@dataclass(frozen=True)
class DepthSensor:
    """A stereo camera like the D435."""

    noise_at_one_metre: float = 0.004
    scale: float = 1.0
    hole_share: float = 0.01
    fills_holes: bool = True
    blur: float = 0.5
    hole_width: float = 1.0
    """In sixtieths of a radian."""
    blank_share: float = 0.0
    """Of plain surfaces. A glossy table or a dark wall loses whole patches; objects do not."""

    @staticmethod
    def draw(rng: np.random.Generator) -> DepthSensor:
        """Real frames lack 9 to 49% of their depth, and 11 to 23% of a painted object's."""
        return DepthSensor(
            noise_at_one_metre=rng.uniform(0.001, 0.007),
            scale=rng.uniform(0.99, 1.01),
            hole_share=0.22 * rng.random() ** 1.5,
            fills_holes=bool(rng.random() < 0.75),
            blur=rng.uniform(0, 0.7),
            hole_width=rng.uniform(0.5, 1.3),
            blank_share=0.5 * rng.random() ** 1.5,
        )

    @staticmethod
    def lacking(share: float) -> DepthSensor:
        """One that loses about this share of a frame: some anywhere, the rest in wide patches."""
        holes = _ANYWHERE * share
        blanks = (share - holes) / (1 - holes) / _PLAIN_SHARE
        return DepthSensor(hole_share=holes, blank_share=blanks)

    def measure(self, depth: np.ndarray, focal: float, rng: np.random.Generator) -> np.ndarray:
        """The raw image: blotchy noise, a shadow to the left of each edge, and holes, as 0."""
        width, blotch = depth.shape[1], focal / 60
        noise = _blotches(depth.shape, blotch, rng)
        holes = _blotches(depth.shape, blotch * self.hole_width, rng) < ndtri(self.hole_share)
        if self.blank_share:
            # Across the image of a plane, one over the depth is linear, and equals its own mean.
            relief = depth**2 * (
                ndimage.uniform_filter(1 / depth, round(2 * blotch) * 2 + 1) - 1 / depth
            )
            is_plain = ndimage.maximum_filter(np.abs(relief), round(blotch) * 2 + 1) < _PLAIN_METRES
            holes |= is_plain & (_blotches(depth.shape, 5 * blotch, rng) < ndtri(self.blank_share))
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
