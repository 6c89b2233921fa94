"""Finds a solid, level top that is wider than the hand. Fingers could only pinch its corner."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from policy_core.geometry.pose import level_axes
from policy_core.pick.grasp.poses import Grasps

_AXES = level_axes(24)
_LEVEL = 0.006  # Metres under the highest points, within which others are of the top.
_GAP = 0.011  # Metres between the points of a solid top, as a low camera sees it.
_SOLID = 0.9  # Of its outline. A rim or a branched shape fills less.
_LATTICE = np.mgrid[-12:13, -12:13].reshape(2, -1).T * 0.01


def pinches_wide_top(grasps: Grasps, points: np.ndarray, widest: float) -> np.ndarray:
    """Whether each grasp is at such a top of the object, and not at a handle beside it."""
    top = points[points[:, 2] > np.quantile(points[:, 2], 0.95) - _LEVEL, :2]
    low, high = np.quantile(top @ _AXES, (0.005, 0.995), axis=0)

    def outside(spots: np.ndarray) -> np.ndarray:
        return np.maximum(low - spots @ _AXES, spots @ _AXES - high).max(1)

    if (high - low).min() > widest:
        spots = top.mean(0) + _LATTICE
        if (KDTree(top).query(spots[outside(spots) < 0])[0] < _GAP).mean() > _SOLID:
            return outside(grasps.positions[:, :2]) < _GAP
    return np.zeros(len(grasps), bool)
