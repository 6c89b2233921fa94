"""Finds what stands tall on the table, so that the arm's own motions can pass over it."""

from __future__ import annotations

import numpy as np

from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.kinematics import grip_in_base
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.pick.scene.robot_body import RobotBody

COLUMN = 0.04
"""Metres across each of the columns into which the table is divided."""
_ROWS = 60  # Of the depth image, that are read.
_LOWEST = 0.08  # Metres above the table. The hand always passes higher than that.
_BESIDE = 0.13  # Metres round the workspace, that the housing can reach.
_SLACK = 0.03  # Metres round the arm, for its cable and for a frame that lags it.
_FEWEST_READINGS = 4  # In a column. Fewer are noise.
_SIDES = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])[..., None] * _SLACK

Tops = tuple[tuple[float, float, float], ...]


def tall_columns(
    depth: np.ndarray, lens: Intrinsics, joints: np.ndarray, finger_gap: float, cell: Cell
) -> Tops:
    """The middle of the top of each, in the base frame."""
    stride, hand = max(1, lens.height // _ROWS), cell.fingers.hand
    read = np.nan_to_num(depth[::stride, ::stride], posinf=0)
    points = cell.camera.pose.apply((lens.rays(stride) * read[..., None])[read > 0])
    low, high = np.subtract(cell.workspace.low, _BESIDE), np.add(cell.workspace.high, _BESIDE)
    low[2] = cell.table_height + _LOWEST
    points = points[((points > low) & (points < high)).all(1)]
    body = RobotBody(hand, grip_in_base(joints, hand), finger_gap, Pose(), joints)
    points = points[~body.contains(np.hstack(points.T + _SIDES)).reshape(len(_SIDES), -1).any(0)]
    columns, which = np.unique(np.floor(points[:, :2] / COLUMN), axis=0, return_inverse=True)
    tops = []
    for index, (x, y) in enumerate((columns + 0.5) * COLUMN):
        if len(heights := np.sort(points[which.ravel() == index, 2])) >= _FEWEST_READINGS:
            tops.append((round(float(x), 3), round(float(y), 3), round(float(heights[-2]), 3)))
    return tuple(tops)
