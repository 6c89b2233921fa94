"""Fits the table's plane to a depth image."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from policy_core.camera import Intrinsics
from policy_core.cell import Workspace
from policy_core.errors import InputError
from policy_core.geometry import Pose

_STRIDE = 4
_LEAST_POINTS = 100
_MOST_TILT_DEGREES = 3.0  # A calibrated D435 sees a real table tilted by up to 1.5.
_LEAST_SHARE = 0.2
_BAND = 0.008
_TRIES = 500
_MOST_SLOPE = 0.1  # A steeper plane could pass through both the table and a box on it.
_UNDERNEATH = (0.012, 0.2)  # Lower still is the floor, or a pattern that fools the stereo match.


class Table(NamedTuple):
    height: float
    tilt_degrees: float
    roughness: float
    """Root mean square distance of its points from the plane."""


def fit_table(depth: np.ndarray, lens: Intrinsics, camera: Pose, workspace: Workspace) -> Table:
    read = depth[::_STRIDE, ::_STRIDE]
    points = camera.apply((lens.rays(_STRIDE) * read[..., None])[read > 0])
    over_workspace = (points[:, :2] > workspace.low[:2]) & (points[:, :2] < workspace.high[:2])
    points = points[over_workspace.all(1)]
    if len(points) < _LEAST_POINTS:
        raise InputError("the camera sees too little of the table under the workspace")
    terms = np.column_stack(
        [points[:, :2] - np.add(workspace.low, workspace.high)[:2] / 2, np.ones(len(points))]
    )
    plane = _likeliest_plane(terms, points[:, 2])
    for _ in range(3):
        near = np.abs(terms @ plane - points[:, 2]) < _BAND
        plane = np.linalg.lstsq(terms[near], points[near, 2], rcond=None)[0]
    if near.mean() < _LEAST_SHARE:
        raise InputError(
            "too little of the workspace is level table. Clear it and move the arm aside, "
            "or else the camera's pose is wrong"
        )
    tilt = float(np.degrees(np.arctan(np.hypot(*plane[:2]))))
    if tilt > _MOST_TILT_DEGREES:
        raise InputError(
            f"the table seems tilted by {tilt:.1f} degrees. Is the camera's pose right?"
        )
    return Table(float(plane[2]), tilt, float(np.std(terms[near] @ plane - points[near, 2])))


def _likeliest_plane(terms: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """RANSAC. Things stand on a table and not under it, so points beneath count against a plane."""
    rng = np.random.default_rng(0)
    triples, judges = rng.integers(len(terms), size=(_TRIES, 3)), rng.permutation(len(terms))[:2000]
    planes = (np.linalg.pinv(terms[triples]) @ heights[triples][..., None])[..., 0]
    level = np.quantile(heights, np.linspace(0, 1, 50))[:, None] * (0, 0, 1)
    planes = np.concatenate([planes[np.hypot(*planes[:, :2].T) < _MOST_SLOPE], level])
    below = planes @ terms[judges].T - heights[judges]
    beneath = (below > _UNDERNEATH[0]) & (below < _UNDERNEATH[1])
    return planes[((np.abs(below) < _BAND).sum(1) - 3 * beneath.sum(1)).argmax()]
