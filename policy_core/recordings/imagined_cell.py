"""A cell for a bag that says neither where its camera stood nor where the robot is."""

from __future__ import annotations

import numpy as np

from policy_core.errors import InputError
from policy_core.geometry.kinematics import grip_in_base
from policy_core.geometry.planes import largest_planes
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.io.cell_camera import CellCamera
from policy_core.recordings.camera import CameraFrame
from policy_core.runtime.observation import RobotState
from policy_core.spec import PolicySpec

_RAISED_JOINTS = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])  # Franka's own start pose.
RAISED_ARM = RobotState(grip_in_base(_RAISED_JOINTS), 0.08, _RAISED_JOINTS)
_POINTS, _FURTHEST = 4000, 2.5
_AHEAD = 0.55  # Metres from the base to the middle of the objects.
_OBJECTS = (0.015, 0.25)  # Metres above the table.
_MOST_ROLL = 0.6  # Of a table's normal, the part that may point down the picture or across it.
_LEAST_SLOPE = 0.15  # Sine of the camera's angle with a table.


def imagined_cell(frame: CameraFrame, spec: PolicySpec) -> Cell:
    """The table is the nearest large plane that faces up. The base stands on it, opposite the
    camera."""
    rows, columns = np.nonzero((frame.depth > 0) & (frame.depth < _FURTHEST))
    some = slice(None, None, 1 + len(rows) // _POINTS)
    pixels = np.column_stack([columns[some], rows[some], np.ones(len(rows[some]))])
    tables = []
    for plane in largest_planes(pixels, frame.depth[rows[some], columns[some]].astype(float)):
        away = frame.lens.matrix.T @ plane.coefficients
        up = -away / np.linalg.norm(away)
        ray = np.linalg.solve(frame.lens.matrix, plane.middle)
        middle = ray / (plane.coefficients @ plane.middle)
        if up[1] < _MOST_ROLL / 4 and abs(up[0]) < _MOST_ROLL and up[2] < -_LEAST_SLOPE:
            tables.append((plane.share / (middle @ middle), up, middle))
    if not tables:
        raise InputError("the first frame shows no table. Give --cell FILE")
    _, up, middle = max(tables, key=lambda each: each[0])
    points = (frame.lens.rays() * frame.depth[..., None])[rows[some], columns[some]]
    heights = (points - middle) @ up
    is_near = np.linalg.norm(points - middle, axis=1) < _AHEAD
    if (stands := is_near & (heights > _OBJECTS[0]) & (heights < _OBJECTS[1])).any():
        feet = points[stands] - np.outer(heights[stands], up)
        middle = feet[np.linalg.norm(feet - np.median(feet, 0), axis=1).argmin()]
    along = np.cross((1, 0, 0), up)  # Towards the picture's bottom, where the camera stands.
    along /= np.linalg.norm(along)
    axes = np.column_stack([along, np.cross(up, along), up])
    camera = CellCamera.at(Pose(middle - _AHEAD * along, axes).inverse(), frame.lens)
    return Cell.trained_for(spec, 0.0).model_copy(update={"camera": camera})
