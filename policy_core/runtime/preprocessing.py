"""The one path from any camera's frame to the training camera's."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from policy_core.errors import InputError
from policy_core.geometry.camera import Intrinsics
from policy_core.runtime.observation import Observation

MAX_DEPTH_METRES = 20.0


class Frame(NamedTuple):
    """What the training camera sees: uint8 RGB, and uint16 millimetres with 0 for no reading."""

    rgb: np.ndarray
    depth_mm: np.ndarray


def prepare(
    rgb: np.ndarray,
    depth: np.ndarray,
    training: Intrinsics,
    intrinsics: Intrinsics | ArrayLike | None = None,
) -> Frame:
    """Check a frame and map it to the `training` camera."""
    return remapped(Observation.of(rgb, depth, intrinsics), training)


def remapped(observation: Observation, training: Intrinsics) -> Frame:
    """The frame as the `training` camera would have taken it from the same place."""
    rgb, depth, intrinsics = observation.rgb, observation.depth, observation.intrinsics
    if intrinsics is None:
        if depth.shape != (training.height, training.width):
            raise InputError(
                f"the image's shape is {rgb.shape}, but the policy was trained on "
                f"{training.width}x{training.height}. Pass intrinsics= to map another camera to it"
            )
        return Frame(rgb.copy(), to_millimetres(depth))
    corners, centres = _sample_points(intrinsics, training)
    # Colour is averaged over four points. Depth is not: that would invent surfaces at edges.
    mean = (np.take(rgb.reshape(-1, 3), corners, axis=0).sum(0, dtype=np.uint16) + 2) >> 2
    return Frame(np.asarray(mean, np.uint8), to_millimetres(np.take(depth, centres)))


def painted(picture: np.ndarray, training: Intrinsics, live: Intrinsics) -> np.ndarray:
    """A picture of the training camera's in a live camera's pixels, with 0 all round it."""
    from scipy import ndimage  # It takes a third of a second, which `--help` should not.

    scale = np.array([training.fy / live.fy, training.fx / live.fx])
    offset = (training.cy, training.cx) - scale * (live.cy, live.cx)
    shape = (live.height, live.width)
    return ndimage.affine_transform(picture, scale, offset, shape, order=1, mode="grid-constant")


def to_millimetres(depth: np.ndarray) -> np.ndarray:
    """Metres to uint16 millimetres. NaN, infinite and negative readings become 0."""
    readings = np.where(np.isfinite(depth) & (depth > 0), depth, 0).astype(np.float32)
    if (readings > MAX_DEPTH_METRES).sum() > max(0, np.count_nonzero(readings) / 2):
        raise InputError(
            f"the median depth is {np.median(readings[readings > 0]):.0f}, which looks like "
            "millimetres. Depth must be in metres: divide by 1000"
        )
    return np.rint(np.minimum(readings, MAX_DEPTH_METRES) * 1000).astype(np.uint16)


@functools.lru_cache(maxsize=8)
def _sample_points(live: Intrinsics, training: Intrinsics) -> tuple[np.ndarray, np.ndarray]:
    """Flat indices of the live pixels at four points within each training pixel, and its centre."""
    steps = np.arange(training.width) + np.array([[-0.25], [0], [0.25]])
    slopes = (steps - training.cx) / training.fx
    rows, columns = slopes * live.fy + live.cy, slopes * live.fx + live.cx
    for points, size in ((rows, live.height), (columns, live.width)):
        slack = 0.03 * size
        if points.min() < -slack or points.max() > size - 1 + slack:
            raise InputError(
                f"the camera does not cover the policy's view: it spans {_span(live)} degrees "
                f"about pixel ({live.cx:.0f}, {live.cy:.0f}), and training {_span(training)}"
            )
    starts = np.rint(rows).clip(0, live.height - 1).astype(int)[..., None] * live.width
    across = np.rint(columns).clip(0, live.width - 1).astype(int)
    return np.array([starts[i] + across[j] for i in (0, 2) for j in (0, 2)]), starts[1] + across[1]


def _span(camera: Intrinsics) -> str:
    halves = (camera.width / 2 / camera.fx, camera.height / 2 / camera.fy)
    return " x ".join(f"{math.degrees(2 * math.atan(half)):.0f}" for half in halves)
