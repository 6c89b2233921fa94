"""What the scorer is shown of a grasp: the depth, read at a grid of points in the hand's frame.

Each point holds its distance to the surface along the camera's ray. So the grid shows surfaces,
free space and hidden space alike, needs no normals, and is much the same from any camera.
"""

from __future__ import annotations

import numpy as np

from policy_core.pick.grasp.poses import Grasps
from policy_core.pick.scene.view import View
from policy_core.pick.terms import GRID_SHAPE, GRID_Y, GRID_Z, UNREAD

# The grid stretches with the opening, so that the fingers are always in the same cells.
_BETWEEN = np.concatenate([np.full(5, -0.5), np.linspace(-0.45, 0.45, 10), np.full(5, 0.5)])
_OUTSIDE = np.array([-45, -28, -17, -10, -3, *[0] * 10, 3, 10, 17, 28, 45]) / 1000


def features(view: View, mask: np.ndarray, grasps: Grasps) -> dict[str, np.ndarray]:
    """`mask` is the object's. A cell of `grids` is twice its millimetres, plus 1 on that mask."""
    points, camera = view.cloud[mask], view.camera
    middle = points.mean(0)
    sight = camera.eye - grasps.positions
    distances = np.linalg.norm(sight, axis=1, keepdims=True)
    up = np.broadcast_to((0, 0, 1), sight.shape)
    vectors = np.stack([up, sight / distances, (middle - grasps.positions) * 20], 1)
    size = np.full(len(grasps), np.linalg.norm(points.std(0)) * 25 - 1)
    height = np.tanh((grasps.positions[:, 2] - view.table) * 25 - 1)
    scalars = [height, grasps.openings * 40 - 2, size, distances - 0.8]
    context = np.column_stack([(vectors @ grasps.rotations).reshape(-1, 9), *scalars])
    return {"grids": _grids(view, mask, grasps), "context": context.astype("f4")}


def mirror(seen: dict[str, np.ndarray], axis: int, rows: slice = slice(None)) -> None:
    """Flip features in place along the hand's x or y. It is symmetric, so the grasp is as good."""
    seen["grids"][rows] = np.flip(seen["grids"][rows], 3 - axis)
    seen["context"][rows, axis:9:3] *= -1


def _grids(view: View, mask: np.ndarray, grasps: Grasps) -> np.ndarray:
    camera, to_optical = view.camera, view.camera.optical.inverse()
    # One is added to each pixel for the border, and a half so that truncation rounds.
    lens = camera.lens.matrix + np.outer((1.5, 1.5, 0), (0, 0, 1))
    depths = np.pad(
        np.where(view.depth > 0, view.depth * 1000, -np.inf).astype("f4"),
        1,
        constant_values=-np.inf,
    )
    marks, grids = np.pad(mask, 1).astype(np.int8), np.empty((len(grasps), *GRID_SHAPE), np.int8)
    for part in grasps.chunks(np.prod(GRID_SHAPE).item()):
        some = grasps[part]
        axes = (1000 * lens @ to_optical.rotation @ some.rotations).astype("f4").T
        origins = (1000 * to_optical.apply(some.positions) @ lens.T).astype("f4").T
        across = (some.openings[:, None] * _BETWEEN + _OUTSIDE).astype("f4")
        layers = origins[..., None] + axes[2, ..., None] * GRID_Z
        plane = (axes[1, ..., None] * GRID_Y)[..., None] + (axes[0, ..., None] * across)[:, :, None]
        u, v, depth = layers[..., None, None] + plane[:, :, None]
        depth = np.maximum(depth, 1)
        columns, rows = (
            (each / depth).clip(0, camera.side + 1).astype(np.int32) for each in (u, v)
        )
        pixels = rows * (camera.side + 2) + columns
        read = depths.take(pixels)
        beyond = np.where(read > 0, np.rint(read - depth).clip(UNREAD + 1, -UNREAD - 1), UNREAD)
        grids[part] = 2 * beyond.astype(np.int8) + marks.take(pixels)
    return grids
