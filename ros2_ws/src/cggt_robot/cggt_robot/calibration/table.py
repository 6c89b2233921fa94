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
_MOST_TILT_DEGREES = 1.5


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
    # Whatever else is in view stands above the table, so start from the low points.
    plane = np.array([0, 0, np.quantile(points[:, 2], 0.25)])
    for band in (0.02, 0.01, 0.008):
        near = np.abs(terms @ plane - points[:, 2]) < band
        plane = np.linalg.lstsq(terms[near], points[near, 2], rcond=None)[0]
    if near.mean() < 0.4:
        raise InputError("most of the workspace is hidden. Clear the table and move the arm aside")
    tilt = float(np.degrees(np.arctan(np.hypot(*plane[:2]))))
    if tilt > _MOST_TILT_DEGREES:
        raise InputError(
            f"the table seems tilted by {tilt:.1f} degrees. Is the camera's pose right?"
        )
    return Table(float(plane[2]), tilt, float(np.std(terms[near] @ plane - points[near, 2])))
