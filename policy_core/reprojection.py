"""Shows what one RGB-D camera sees as another would, from where that one stands."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from policy_core.camera import Intrinsics
from policy_core.geometry import Pose

_FOCAL = 153  # More pixels than this gives add time, and nothing that a policy's picture holds.
_NOTHING = 2.0**52
_INDEX_BITS = 26


class Reprojection:
    """Each pixel of the `wanted` camera takes the nearest point that falls in it, or beside it.

    `pose` is the live camera's in the wanted one's optical frame. What the live one cannot see is
    left black, with no reading.
    """

    def __init__(self, depth: np.ndarray, live: Intrinsics, pose: Pose, wanted: Intrinsics) -> None:
        self._stride, self._shape = max(1, round(live.fx / _FOCAL)), depth.shape
        read = self._sampled(depth)
        valid = np.flatnonzero(np.isfinite(read) & (read > 0))
        points = pose.apply(live.rays(self._stride).reshape(-1, 3)[valid] * read[valid, None])
        columns, rows = np.rint(wanted.project(np.maximum(points, (-np.inf, -np.inf, 1e-3)))).T
        inside = (columns >= 0) & (columns < wanted.width) & (rows >= 0) & (rows < wanted.height)
        self._points = valid[inside]
        self._pixels = (rows * wanted.width + columns)[inside].astype(int)
        # One number holds millimetres and the point's index, so that the least is the nearest.
        keys = np.full((wanted.height, wanted.width), _NOTHING)
        millimetres = np.rint(points[inside, 2].clip(0, 60) * 1000)
        np.minimum.at(keys.reshape(-1), self._pixels, millimetres * 2**_INDEX_BITS + self._points)
        keys = np.where(keys < _NOTHING, keys, ndimage.minimum_filter(keys, 3))
        millimetres, self._sources = np.divmod(keys.astype(np.int64), 2**_INDEX_BITS)
        self.depth = np.where(keys < _NOTHING, millimetres / 1000, 0).astype(np.float32)

    def of(self, picture: np.ndarray) -> np.ndarray:
        """A picture of the live camera's, in the wanted one's pixels."""
        carried = self._sampled(picture)[self._sources]
        carried[self.depth == 0] = 0
        return carried

    def back(self, picture: np.ndarray) -> np.ndarray:
        """One plane of the wanted camera's, in the live one's pixels."""
        (height, width), stride = self._shape, self._stride
        coarse = np.zeros((-(-height // stride), -(-width // stride)), picture.dtype)
        coarse.flat[self._points] = picture.flat[self._pixels]
        return coarse.repeat(stride, 0).repeat(stride, 1)[:height, :width]

    def _sampled(self, picture: np.ndarray) -> np.ndarray:
        return picture[:: self._stride, :: self._stride].reshape(-1, *picture.shape[2:])
