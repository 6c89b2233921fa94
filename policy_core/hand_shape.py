"""The Franka Hand as boxes, in the frame of robosuite's grip site.

The fingers close along x, and point along z.
"""

from __future__ import annotations

import numpy as np

_HALF_LENGTH, _HALF_WIDTH = 0.1, 0.028
_WRIST_Z, _PALM_Z, _TIP_Z = -0.09, -0.031, 0.014
_SLACK = 0.015  # For the depth's noise and the calibration.
_SPACING = 0.005


def _surface(low: tuple[float, ...], high: tuple[float, ...]) -> np.ndarray:
    lines = (np.linspace(a, b, 2 + int((b - a) / _SPACING)) for a, b in zip(low, high, strict=True))
    lattice = np.stack(np.meshgrid(*lines), -1).reshape(-1, 3)
    return lattice[((lattice == low) | (lattice == high)).any(1)]


# Slimmer than the real palm, so that it hides less.
_PALM = _surface((-_HALF_LENGTH, -0.015, -0.08), (_HALF_LENGTH, 0.015, -0.045))
_FINGER = _surface((0, -0.009, -0.045), (0.016, 0.009, _TIP_Z))


def hand_points(finger_gap: float) -> np.ndarray:
    finger = _FINGER + np.array([finger_gap / 2, 0, 0])
    return np.concatenate([_PALM, finger, finger * (-1, 1, 1)])


def arm_and_fingers(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which points must be the arm's, and which others may be the fingers'."""
    x, y, z = np.abs(points[:, 0]), np.abs(points[:, 1]), points[:, 2]
    is_in_line = (x < _HALF_LENGTH + _SLACK) & (y < _HALF_WIDTH + _SLACK)
    is_arm = (z < _WRIST_Z) | is_in_line & (z < _PALM_Z + _SLACK / 2)
    return is_arm, ~is_arm & (x < 0.06 + _SLACK) & (y < 0.01 + _SLACK) & (z < _TIP_Z + _SLACK / 3)


def is_pinched(points: np.ndarray, finger_gap: float) -> np.ndarray:
    """Whether each point may belong to a thing between the fingers."""
    x, y, z = points.T
    return (np.abs(x) < finger_gap / 2 + _SLACK) & (np.abs(y) < 0.04) & (z > _PALM_Z) & (z < _TIP_Z)
