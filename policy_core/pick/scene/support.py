"""Levels the camera's pose by the table, which is taken to be horizontal."""

from __future__ import annotations

import numpy as np

from policy_core.geometry.pose import Pose

_BANDS = (0.012, 0.007, 0.005)  # Metres from the plane, within which points are fitted, in turn.
_RADIUS = 0.35  # Metres. A stereo camera warps a plane that is much wider.
_FEWEST_POINTS = 150
_LEAST_SPAN = 0.04  # Metres: the points' standard deviation along their narrowest way.
_MOST_TILT = 0.05  # Radians. More is no error of a calibration.


def levelling(points: np.ndarray, middle: np.ndarray) -> Pose:
    """The turn about `middle`, a point on the table, that levels the points round it."""
    near = points[np.hypot(*(points - middle)[:, :2].T) < _RADIUS] - middle
    terms, plane = np.column_stack([near[:, :2], np.ones(len(near))]), np.zeros(3)
    for band in _BANDS:
        is_on = np.abs(near[:, 2] - terms @ plane) < band
        if (
            is_on.sum() < _FEWEST_POINTS
            or np.linalg.eigvalsh(np.cov(near[is_on, :2].T))[0] < _LEAST_SPAN**2
        ):
            return Pose()
        plane = np.linalg.lstsq(terms[is_on], near[is_on, 2], rcond=None)[0]
    if np.hypot(*plane[:2]) > _MOST_TILT:
        return Pose()
    return Pose.from_rotvec(middle, (-plane[1], plane[0], 0)) @ Pose(-middle)
