"""Shows points as a camera would see them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose

_NOTHING = 2.0**52
_INDEX_BITS = 26


class Cloud(NamedTuple):
    """Points in the world, some of them marked."""

    points: np.ndarray
    marks: np.ndarray

    def only(self, wanted: np.ndarray) -> Cloud:
        indices = np.flatnonzero(wanted)
        return Cloud(self.points.take(indices, 0), self.marks.take(indices, 0))

    def beside(self, other: Cloud) -> Cloud:
        return Cloud(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))


def pixels_of(points: np.ndarray, camera: Pose, lens: Intrinsics) -> tuple[np.ndarray, np.ndarray]:
    """Each point's index in the flattened picture, or -1 outside it, and its depth."""
    x, y, z = camera.rotation.T @ points.T - (camera.position @ camera.rotation)[:, None]
    nearness = 1 / np.maximum(z, 1e-3)
    columns, rows = (
        np.rint(x * nearness * lens.fx + lens.cx),
        np.rint(y * nearness * lens.fy + lens.cy),
    )
    inside = (columns >= 0) & (columns < lens.width) & (rows >= 0) & (rows < lens.height) & (z > 0)
    return np.where(inside, rows * lens.width + columns, -1).astype(int), z


def reprojected(cloud: Cloud, camera: Pose, lens: Intrinsics) -> tuple[np.ndarray, np.ndarray]:
    """A picture of the marks, and its depth. A pixel with no point has no reading."""
    pixels, depths = pixels_of(cloud.points, camera, lens)
    # One number holds millimetres and the point's index, so that the least is the nearest.
    keys = np.full(lens.height * lens.width + 1, _NOTHING)
    millimetres = np.rint(depths.clip(0, 60) * 1000)
    np.minimum.at(keys, pixels, millimetres * 2**_INDEX_BITS + np.arange(len(pixels)))
    # What lies behind would show between the points of a far or slanted surface.
    keys = ndimage.grey_opening(keys[:-1].reshape(lens.height, lens.width), 2)
    is_read = keys < _NOTHING
    millimetres, sources = np.divmod(keys[is_read].astype(np.int64), 2**_INDEX_BITS)
    picture = np.zeros(keys.shape, bool)
    depth = np.zeros(keys.shape, np.float32)
    picture[is_read], depth[is_read] = cloud.marks[sources], millimetres / 1000
    return picture, depth


def gathered(
    pixels: np.ndarray, stride: int, shape: tuple[int, ...], plane: np.ndarray
) -> np.ndarray:
    """A plane in a frame's pixels, of which every `stride`th has its index in it, or -1."""
    coarse = np.where(pixels >= 0, plane.flat[pixels], 0)
    return coarse.repeat(stride, 0).repeat(stride, 1)[: shape[0], : shape[1]]
