"""Finds the table under the workspace in a depth image, and checks a stated height against it."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from policy_core.errors import InputError
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Workspace

# Lengths are metres.
_STRIDE = 2
_CELL = 0.015  # Of the height map, in which near and far parts of the table weigh the same.
_MARGIN = 0.5  # Around the workspace. It shows the tilt, and what stands on what.
_SLOPES = np.linspace(-0.12, 0.12, 49)  # To 7 degrees: a steeper plane may be a bin's wall.
_NEARBY = 0.15  # Long against depth noise, and short enough that few pairs span a desk's edge.
_MOST_PAIRS = 20_000
_CELL_NOISE = 0.002
_LEAST_CELLS = 30
_MOST_TILT_DEGREES = 3.0  # A calibrated D435 sees a real table tilted by up to 1.5.
_LEAST_SHARE = 0.2
_LEAST_SHARE_BEYOND = 0.05  # More than stray readings give.
_BAND = 0.008
_TALLEST_OBJECT = 0.2  # Lower still is the floor, or a pattern that fools the stereo match.
# A calibrated D435 reads a real table up to 11 mm off. One that is higher than stated is hit.
_MOST_HIGHER, _MOST_LOWER = 0.015, 0.03
_UNSEEN = "the camera sees too little of the table under the workspace"
_NO_TABLE = (
    "too little of the workspace is level table. Clear it and move the arm aside, "
    "or else the camera's pose is wrong"
)


class Table(NamedTuple):
    height: float
    """Under the workspace's centre."""
    tilt_degrees: float
    roughness: float
    """Root mean square distance of its height map from the plane."""


def fit_table(depth: np.ndarray, lens: Intrinsics, camera: Pose, workspace: Workspace) -> Table:
    """The highest large, level surface that does not stand on another."""
    half = np.subtract(workspace.high, workspace.low)[:2] / 2
    read = depth[::_STRIDE, ::_STRIDE]
    points = camera.apply((lens.rays(_STRIDE) * read[..., None])[read > 0])
    points[:, :2] -= workspace.low[:2] + half
    xy, heights, counts = _height_map(points, half + _MARGIN)
    inside = (np.abs(xy) < half).all(1)
    if inside.sum() < _LEAST_CELLS:
        raise InputError(_UNSEEN)
    on_table = _table_cells(xy, heights - xy @ _common_slope(xy, heights), inside)
    terms, heights = np.column_stack([xy, np.ones(len(xy))])[on_table], heights[on_table]
    plane = _plane(terms, heights, counts[on_table])
    tilt = float(np.degrees(np.arctan(np.hypot(*plane[:2]))))
    if tilt > _MOST_TILT_DEGREES:
        raise InputError(
            f"the table seems tilted by {tilt:.1f} degrees. Is the camera's pose right?"
        )
    return Table(float(plane[2]), tilt, float(np.std(terms @ plane - heights)))


def check_height(table: Table, stated: float) -> None:
    """Refuse a stated height that the camera's own error cannot explain."""
    rise = table.height - stated
    if not -_MOST_LOWER <= rise <= _MOST_HIGHER:
        raise InputError(
            f"the camera sees the table {abs(rise) * 1000:.0f} mm "
            f"{'above' if rise > 0 else 'below'} its stated height of {stated:g} m"
        )


def _height_map(points: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre, median height and number of points of each cell that has any."""
    points = points[(np.abs(points[:, :2]) < reach).all(1)]
    if not len(points):
        raise InputError(_UNSEEN)
    cells, labels, counts = np.unique(
        np.floor(points[:, :2] / _CELL), axis=0, return_inverse=True, return_counts=True
    )
    heights = ndimage.median(points[:, 2], labels.ravel(), range(len(cells)))
    return (cells + 0.5) * _CELL, heights, counts


def _common_slope(xy: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Along x and y: the slope that puts the most pairs of nearby cells on one level.

    All level surfaces vote for it, whatever their heights. The one plane with the most points
    near it would instead bridge the step between two desks.
    """
    pairs = KDTree(xy).query_pairs(_NEARBY, output_type="ndarray")
    first, second = np.random.default_rng(0).permutation(pairs)[:_MOST_PAIRS].T
    runs, rises = (xy[first] - xy[second]).T, heights[first] - heights[second]

    def support(slope: tuple[float, float]) -> float:
        return np.maximum(0, 2 * _CELL_NOISE - np.abs(rises - slope @ runs)).sum()

    slope = np.array(max(itertools.product(_SLOPES, repeat=2), key=support))
    if np.abs(slope).max() >= _SLOPES[-1]:
        raise InputError(_NO_TABLE)
    return slope


def _plane(terms: np.ndarray, heights: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Least squares, in which far cells weigh less, having fewer and noisier readings.

    So do cells off the plane, since depth rounds off the table's edge and the feet of objects.
    """
    off = np.zeros(len(heights))
    for _ in range(5):
        weights = np.sqrt(counts / (1 + (off / _CELL_NOISE) ** 2))
        plane = np.linalg.lstsq(terms * weights[:, None], heights * weights, rcond=None)[0]
        off = terms @ plane - heights
    return plane


def _table_cells(xy: np.ndarray, levelled: np.ndarray, inside: np.ndarray) -> np.ndarray:
    surfaces = {level: np.abs(levelled - level) < _BAND for level in _levels(levelled[inside])}
    for level in sorted(surfaces, reverse=True):
        centre = xy[surfaces[level] & inside].mean(0)
        if not any(
            0 < level - lower < _TALLEST_OBJECT and _surround(xy[cells], centre)
            for lower, cells in surfaces.items()
        ):
            return surfaces[level]
    raise InputError(_NO_TABLE)


def _levels(heights: np.ndarray) -> list[float]:
    """The heights of the level surfaces that each fill a fair share of the workspace."""
    levels, left = [], np.sort(heights)
    while len(left):
        counts = np.searchsorted(left, left + 2 * _BAND) - np.arange(len(left))
        first = counts.argmax()
        if counts[first] < _LEAST_SHARE * len(heights):
            break
        levels.append(float(np.median(left[first : first + counts[first]])))
        left = left[np.abs(left - levels[-1]) > 2 * _BAND]
    return levels


def _surround(cells: np.ndarray, point: np.ndarray) -> bool:
    """A table lies on all sides of an object that stands on it. A second desk lies on one."""
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    beyond = (cells - point) @ np.array([np.cos(angles), np.sin(angles)]) > 0
    return bool(beyond.mean(0).min() > _LEAST_SHARE_BEYOND)
