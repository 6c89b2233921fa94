"""The scene as coloured points in the base frame."""

from __future__ import annotations

import numpy as np

from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.kinematics import grip_in_base
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.pick.scene.robot_body import RobotBody

POINT = np.dtype([("xyz", "<f4", 3), ("bgra", "u1", 4)])
"""As PCL and RViz lay out x, y, z and rgb."""
_MOST_POINTS = 30_000
_CELL = ((-0.3, -0.9, -0.4), (1.3, 0.9, 1.2))  # The room beyond would stand in the viewer's way.
_CLICK_RADIANS = 0.006
_TABLE_NOISE = 0.008


def cloud_of(rgb: np.ndarray, depth: np.ndarray, lens: Intrinsics, camera: Pose) -> np.ndarray:
    """A row of `POINT`s."""
    stride = int(np.ceil(np.sqrt(depth.size / _MOST_POINTS)))
    read = depth[::stride, ::stride]
    points = camera.apply(lens.rays(stride)[read > 0] * read[read > 0, None])
    inside = ((points > _CELL[0]) & (points < _CELL[1])).all(1)
    cloud = np.zeros(inside.sum(), POINT)
    cloud["xyz"] = points[inside]
    cloud["bgra"][:, :3] = rgb[::stride, ::stride][read > 0][inside, ::-1]
    return cloud


def without_arm(cloud: np.ndarray, joints: np.ndarray, cell: Cell) -> np.ndarray:
    """`joints` are the arm's seven and the two fingers'."""
    hand, points = cell.fingers.hand, cloud["xyz"]
    body = RobotBody(hand, grip_in_base(joints[:7], hand), joints[7:].sum(), Pose(), joints[:7])
    is_raised = points[:, 2] > cell.table_height + _TABLE_NOISE
    return cloud[~(is_raised & body.contains(np.ascontiguousarray(points.T)))]


def first_hit(points: np.ndarray, origin: np.ndarray, direction: np.ndarray) -> np.ndarray | None:
    """The point that a click along this ray lands on."""
    offsets = points - origin
    along = offsets @ (direction / np.linalg.norm(direction))
    aside = np.sqrt(np.maximum((offsets**2).sum(1) - along**2, 0))
    hits = np.flatnonzero((along > 0) & (aside < np.maximum(_CLICK_RADIANS * along, 0.006)))
    return points[hits[along[hits].argmin()]].astype(float) if len(hits) else None
