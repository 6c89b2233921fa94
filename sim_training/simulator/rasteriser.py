"""Finds the nearest triangle at each pixel.

At 84x84 nearly every one of a Panda's 168,000 faces falls between pixel centres. OpenGL on a CPU
sets each one up regardless; here it costs a nanosecond or two, so the meshes can stay whole.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from policy_core.geometry.camera import Intrinsics
from sim_training.simulator.meshes import PATCH, Triangles
from sim_training.simulator.vectors import compiled, cross, dot, helper

NEAR = 0.01
_LEFT, _RIGHT, _TOP, _BOTTOM, _SHOWS = (row * PATCH for row in range(9, 14))


class Placed(NamedTuple):
    """Each geom's pose in the optical frame, and its size."""

    positions: np.ndarray
    rotations: np.ndarray
    scales: np.ndarray
    radii: np.ndarray
    """Of a bounding sphere; negative for a geom that is not drawn."""


class Hits(NamedTuple):
    nearness: np.ndarray
    """One over the depth, and 0 where there is nothing."""
    geom: np.ndarray
    face: np.ndarray
    weights: np.ndarray
    """Two planes: the barycentric weights of the face's first two corners, times `nearness`."""


def rasterise(
    triangles: Triangles, placed: Placed, lens: Intrinsics, behind: Hits | None = None
) -> Hits:
    """Where `behind` hides these shapes, the geom is -1, as it is where there is nothing."""
    shape = (lens.height, lens.width)
    nearness = np.zeros(shape, "f4") if behind is None else behind.nearness.copy()
    hits = Hits(
        nearness, np.full(shape, -1, "i4"), np.empty(shape, "i4"), np.empty((2, *shape), "f4")
    )
    matrices = placed.rotations * placed.scales[:, None]
    # From a shape's own frame to pixels times depth, and depth.
    poses = lens.matrix @ np.concatenate([matrices, placed.positions[..., None]], 2)
    sides = np.array([(1, 0, 1), (-1, 0, lens.width), (0, 1, 1), (0, -1, lens.height)])
    _rasterise(
        triangles.patches.reshape(-1, 9 * PATCH),
        triangles.bounds,
        triangles.spans,
        np.flatnonzero(placed.radii >= 0),
        poses.astype("f4"),
        sides @ poses,
        np.empty(14 * PATCH, "f4"),
        np.empty(PATCH, int),
        *hits,
    )
    return hits


@compiled
def _rasterise(
    patches: np.ndarray,
    bounds: np.ndarray,
    spans: np.ndarray,
    geoms: np.ndarray,
    poses: np.ndarray,
    walls: np.ndarray,
    seen: np.ndarray,
    kept: np.ndarray,
    nearness: np.ndarray,
    hit_geoms: np.ndarray,
    hit_faces: np.ndarray,
    weights: np.ndarray,
) -> None:
    """`walls` are the planes round the view, in each shape's frame. The next two are scratch."""
    height, width = nearness.shape
    for geom in geoms:
        pose = _plane(poses, geom, 0), _plane(poses, geom, 1), _plane(poses, geom, 2)
        for patch in range(spans[geom], spans[geom + 1]):
            centre, is_outside = (bounds[patch, 0], bounds[patch, 1], bounds[patch, 2]), False
            for side in range(4):
                inwards = walls[geom, side, 0], walls[geom, side, 1], walls[geom, side, 2]
                reach = bounds[patch, 3] * math.sqrt(dot(inwards, inwards))
                is_outside |= dot(inwards, centre) + walls[geom, side, 3] < -reach
            if is_outside:
                continue
            _project(patches[patch], pose, np.float32(width), np.float32(height), seen)
            count = 0
            for face in range(PATCH):  # Without a branch, which would be guessed wrongly.
                kept[count] = face
                count += seen[_SHOWS + face] > 0
            for index in range(count):
                # Rays are tested against the planes through the lens and each edge: no clipping.
                face = kept[index]
                a, b, c = _corner(seen, 0, face), _corner(seen, 1, face), _corner(seen, 2, face)
                u, v, w = cross(c, b), cross(a, c), cross(b, a)
                scale = 1 / max(dot(a, u), 1e-30)
                for row in range(int(seen[_TOP + face]), int(seen[_BOTTOM + face])):
                    left, right = np.float64(seen[_LEFT + face]), np.float64(seen[_RIGHT + face])
                    if right - left > 3:
                        for edge in (u, v, w):
                            crossing = -(edge[1] * row + edge[2]) / (edge[0] + 1e-30)
                            if edge[0] >= 0:
                                left = min(max(left, crossing), right)
                            else:
                                right = max(min(right, crossing + 1.001), left)
                    for column in range(np.uint32(left), np.uint32(right)):
                        ray = (np.float64(column), np.float64(row), 1.0)
                        first, second, third = dot(ray, u), dot(ray, v), dot(ray, w)
                        near = np.float32((first + second + third) * scale)
                        is_nearer = (near > nearness[row, column]) & (near < 1 / NEAR)
                        if is_nearer & (min(first, second, third) >= 0):
                            nearness[row, column] = near
                            hit_geoms[row, column] = geom
                            hit_faces[row, column] = patch * PATCH + face
                            weights[0, row, column] = first * scale
                            weights[1, row, column] = second * scale


@helper
def _project(patch: np.ndarray, pose: Any, width: Any, height: Any, seen: np.ndarray) -> None:
    """Fills nine rows of corners, and the box of pixels whose centres each face may cover."""
    zero, one, near = np.float32(0), np.float32(1), np.float32(NEAR)
    for face in range(PATCH):
        a = _moved(patch, 0, face, pose)
        b = _moved(patch, 1, face, pose)
        c = _moved(patch, 2, face, pose)
        for axis in range(3):
            seen[axis * PATCH + face] = a[axis]
            seen[(3 + axis) * PATCH + face] = b[axis]
            seen[(6 + axis) * PATCH + face] = c[axis]
        over = one / max(a[2], near), one / max(b[2], near), one / max(c[2], near)
        x0, x1, x2 = a[0] * over[0], b[0] * over[1], c[0] * over[2]
        y0, y1, y2 = a[1] * over[0], b[1] * over[1], c[1] * over[2]
        left, right = np.ceil(min(x0, x1, x2)), np.floor(max(x0, x1, x2)) + one
        top, bottom = np.ceil(min(y0, y1, y2)), np.floor(max(y0, y1, y2)) + one
        shows = (x1 - x0) * (y2 - y0) < (x2 - x0) * (y1 - y0)
        if min(a[2], b[2], c[2]) < near:
            left, right, top, bottom = zero, width, zero, height
            shows = dot(a, cross(c, b)) > 0
        left, right, top, bottom = (
            max(left, zero),
            min(right, width),
            max(top, zero),
            min(bottom, height),
        )
        seen[_LEFT + face], seen[_RIGHT + face] = left, right
        seen[_TOP + face], seen[_BOTTOM + face] = top, bottom
        seen[_SHOWS + face] = shows & (right > left) & (bottom > top)


@helper
def _plane(poses: np.ndarray, geom: int, row: int) -> Any:
    return (poses[geom, row, 0], poses[geom, row, 1], poses[geom, row, 2]), poses[geom, row, 3]


@helper
def _moved(patch: np.ndarray, corner: int, face: int, pose: Any) -> Any:
    at = 3 * corner * PATCH + face
    point, (x, y, z) = (patch[at], patch[at + PATCH], patch[at + 2 * PATCH]), pose
    return dot(x[0], point) + x[1], dot(y[0], point) + y[1], dot(z[0], point) + z[1]


@helper
def _corner(seen: np.ndarray, corner: int, face: int) -> Any:
    at = 3 * corner * PATCH + face
    return np.float64(seen[at]), np.float64(seen[at + PATCH]), np.float64(seen[at + 2 * PATCH])
