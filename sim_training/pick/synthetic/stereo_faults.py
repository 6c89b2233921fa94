"""What real stereo cameras do to depth, drawn at random for a virtual camera's small picture."""

from __future__ import annotations

import functools

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from policy_core.geometry.virtual_camera import VirtualCamera

_BASELINE = 0.05
_BANK = 512


@functools.cache
def _banks() -> np.ndarray:
    """Noise of unit variance with blotches 8 cells wide: square ones, then smooth ones."""
    rng = np.random.default_rng(0)
    square = np.kron(rng.standard_normal((_BANK // 8, _BANK // 8)), np.ones((8, 8)))
    smooth = ndimage.gaussian_filter(rng.standard_normal((_BANK, _BANK)), 3, mode="wrap")
    return np.stack([square, smooth / smooth.std()]).astype(np.float32)


class StereoFaults:
    """One camera, at any roll."""

    def __init__(self, camera: VirtualCamera, rng: Generator) -> None:
        self._camera, self._rng = camera, rng
        roll = rng.uniform(0, 2 * np.pi)
        self._baseline = np.array([np.sin(roll), np.cos(roll)], "f4")
        sin, cos = self._baseline
        rows, columns = np.indices((camera.side,) * 2, np.float32) - (camera.side - 1) / 2
        self._axes = (rows * cos - columns * sin, rows * sin + columns * cos)
        self._bank = _banks()[int(rng.random() < 0.6)]

    def blotches(self, smallest: float, largest: float) -> np.ndarray:
        """Noise of unit variance, whose blotches are this many pixels wide."""
        zoom, starts = 8 / self._rng.uniform(smallest, largest), self._rng.integers(_BANK, size=2)
        rows, columns = (
            (axis * zoom + (start + _BANK)).astype(int) & (_BANK - 1)
            for axis, start in zip(self._axes, starts.tolist(), strict=True)
        )
        return self._bank[rows, columns]

    def seen_through(self, behind: np.ndarray, depth: np.ndarray, glass: np.ndarray) -> np.ndarray:
        """A clear object gives holes, what lies behind it, and a few patches of its own."""
        holes = self.blotches(3, 10) < self._rng.uniform(-0.5, 1.5)
        own = self.blotches(3, 8) > self._rng.uniform(0.7, 2.5)
        return np.where(glass, np.where(own, depth, behind * ~holes), depth)

    def fused(self, depth: np.ndarray) -> np.ndarray:
        """True metres, with 0 for none, as the mean of a few raw frames has them."""
        rng, is_sharp = self._rng, self._rng.random() < 0.45
        lost = (depth == 0) | (self._shadows(depth) & (rng.random() < 0.85))
        if rng.random() < 0.4:  # A far camera's pixels are coarser than the virtual one's.
            coarse = rng.uniform(1, 1.6)
            index = (np.rint(np.arange(len(depth)) / coarse) * coarse).round().astype(int)
            depth = depth.take(index, 0, mode="clip").take(index, 1, mode="clip")
        if not is_sharp:
            depth, lost = self._matched_in_blocks(depth, lost)
        lost |= self.blotches(2, 10) > rng.choice((9, 9, 9, 2.3, 1.8, 1.3, 0.7, 0.1))
        noise = 0.004 * rng.random() ** 2 * self.blotches(1.5, 7) * depth**2
        noise += 0.001 * rng.random() * (self.blotches(1, 2) + 1.5 * self.blotches(12, 40))
        noise *= rng.random() > 0.08
        if rng.random() < 0.08:  # The frame ends here.
            lost |= self._axes[rng.integers(2)] > rng.uniform(8, len(depth) / 2)
        return np.where(lost | (depth == 0), 0, depth + noise).astype(np.float32)

    def _matched_in_blocks(self, depth: np.ndarray, lost: np.ndarray) -> tuple[np.ndarray, ...]:
        """Stereo matching rounds off creases and thin things, and frays each outline."""
        rng = self._rng
        nearest, furthest = ndimage.minimum_filter(depth, 3), ndimage.maximum_filter(depth, 3)
        is_edge = furthest - nearest > 0.02
        spill = self.blotches(2, 7) + rng.uniform(-0.2, 1)
        depth = np.where(is_edge & (spill > 0.7) & (nearest > 0), nearest, depth)
        depth = np.where(is_edge & (spill < -1.2), furthest, depth)
        smooth = ndimage.gaussian_filter(depth, rng.uniform(0.4, 1.4))
        depth = np.where(np.abs(smooth - depth) < rng.choice((0.004, 0.008, 0.03)), smooth, depth)
        return depth, lost | (is_edge & (self.blotches(2, 8) > rng.uniform(-0.3, 2.5)))

    def measure(self, depth: np.ndarray) -> np.ndarray:
        """True metres, with 0 for none, as one frame comes from the camera and its filters."""
        rng = self._rng
        lost = (depth == 0) | self._shadows(depth)
        if rng.random() < 0.6:  # Edges are ragged, and near objects spill over them.
            step = rng.integers(-1, 2, 2)
            beside, is_moved = _shifted(depth, step), self.blotches(2, 6) > rng.uniform(-0.5, 1.5)
            is_edge = np.abs(beside - depth) > 0.02
            spilt = np.minimum(beside, depth) if rng.random() < 0.6 else beside
            depth = np.where(is_edge & is_moved & (spilt > 0), spilt, depth)
            lost |= is_edge & (self.blotches(2, 8) > rng.uniform(0, 2.5))
        lost |= self.blotches(1.5, 7) > rng.choice((4, 2.3, 1.8, 1.3, 0.8, 0.4, 0.1))
        noise = rng.uniform(0, 0.007) * self.blotches(1.5, 6) * depth**2
        noise += rng.uniform(0, 0.002) * (self.blotches(1, 2) + self.blotches(10, 30))
        depth = np.where(lost, 0, depth + noise)
        if rng.random() < 0.35:
            depth = self._filled(depth)
        if rng.random() < 0.5:
            blur, valid = rng.uniform(0.3, 0.8), (depth > 0).astype("f4")
            sums = ndimage.gaussian_filter(np.stack([depth, valid]), (0, blur, blur), radius=1)
            depth = valid * sums[0] / (sums[1] + 1e-6)
        if rng.random() < 0.15:  # The frame ends here.
            depth = depth * (self._axes[rng.integers(2)] < rng.uniform(4, len(depth) / 2))
        return depth.astype(np.float32)

    def _shadows(self, depth: np.ndarray) -> np.ndarray:
        """What a nearer object hides from the second imager."""
        baseline = _BASELINE * self._rng.uniform(0.7, 1.8)
        disparity = self._camera.focal * baseline / np.where(depth > 0, depth, np.inf)
        hidden = np.zeros(depth.shape, bool)
        for pixels in (1, 2, 3, 4, 6, 9):
            step = np.rint(self._baseline * pixels).astype(int)
            hidden |= _shifted(disparity, step) - disparity > pixels - 0.4
        return hidden

    def _filled(self, depth: np.ndarray) -> np.ndarray:
        """librealsense's hole filling: from one side, or from the furthest neighbour."""
        for pixels in (1, 1, 2, 3):
            beside = _shifted(depth, np.rint(self._baseline * -pixels).astype(int))
            if pixels == 1:
                beside = np.maximum(beside, _shifted(depth, self._rng.integers(-1, 2, 2)))
            depth = np.where(depth > 0, depth, beside)
        return depth


def _shifted(picture: np.ndarray, step: np.ndarray) -> np.ndarray:
    rows, columns = ((np.arange(len(picture)) + each).clip(0, len(picture) - 1) for each in step)
    return picture.take(rows, 0).take(columns, 1)
