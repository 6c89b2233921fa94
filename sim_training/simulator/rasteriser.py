"""Finds the nearest triangle at each pixel, then shades each pixel once.

At 84x84 nearly every one of a Panda's 168,000 faces falls between pixel centres. OpenGL on a CPU
sets each one up regardless; here it costs a few comparisons, so the meshes can stay whole.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numba
import numpy as np

from sim_training.simulator.meshes import Triangles

NEAR = 0.01
TEXTURE_SIDE = 128
TEXTURE_LEVELS = 7
_compiled = numba.njit(
    cache=True, fastmath={"contract", "arcp", "reassoc", "nsz"}, error_model="numpy"
)


class Placed(NamedTuple):
    """Each geom's pose in the optical frame, and its size."""

    positions: np.ndarray
    rotations: np.ndarray
    scales: np.ndarray
    radii: np.ndarray
    """Of a bounding sphere; negative for a geom that is not drawn."""


class Surfaces(NamedTuple):
    colours: np.ndarray
    speculars: np.ndarray
    shininess: np.ndarray
    textures: np.ndarray
    """Index into `texels`, or -1."""
    cube_mapped: np.ndarray
    texels: np.ndarray
    """Texture, level, row, column, colour. Each level halves the last and fills a corner."""


class Hits(NamedTuple):
    depth: np.ndarray
    geom: np.ndarray
    face: np.ndarray
    weights: np.ndarray
    """Barycentric weights of the face's first two corners."""


@_compiled
def rasterise(triangles: Triangles, placed: Placed, lens: np.ndarray, hits: Hits) -> None:
    fx, fy, cx, cy = lens
    height, width = hits.depth.shape
    hits.depth[:], hits.geom[:] = np.inf, -1
    most = triangles.spans[:, 1].max()
    points, cells = np.empty((most, 3)), np.empty((most, 2), np.int32)
    slope_x, slope_y = (max(cx, width - cx) + 1) / fx, (max(cy, height - cy) + 1) / fy
    for geom in range(len(placed.radii)):
        px, py, pz = placed.positions[geom]
        radius = placed.radii[geom]
        beside = (abs(px) - slope_x * pz) / math.hypot(1, slope_x)
        above = (abs(py) - slope_y * pz) / math.hypot(1, slope_y)
        if radius < 0 or max(beside, above, NEAR - pz) > radius:
            continue
        first_vertex, vertex_count, first_face, face_count = triangles.spans[geom]
        m = placed.rotations[geom] * placed.scales[geom]
        vertices = triangles.vertices[first_vertex : first_vertex + vertex_count]
        for i in range(vertex_count):
            a, b, c = vertices[i, 0], vertices[i, 1], vertices[i, 2]
            x = m[0, 0] * a + m[0, 1] * b + m[0, 2] * c + px
            y = m[1, 0] * a + m[1, 1] * b + m[1, 2] * c + py
            z = m[2, 0] * a + m[2, 1] * b + m[2, 2] * c + pz
            points[i, 0], points[i, 1], points[i, 2] = x, y, z
            # The first pixel centre at or after the vertex. Truncating is quicker than ceil.
            inverse = 1 / max(z, NEAR)
            cells[i, 0] = int(min(max(x * inverse * fx + cx + 1, 0.0), width))
            cells[i, 1] = int(min(max(y * inverse * fy + cy + 1, 0.0), height))
        may_cross_lens = pz - radius < NEAR
        faces = triangles.faces[first_face : first_face + face_count]
        for face in range(face_count):
            i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
            left = min(cells[i, 0], cells[j, 0], cells[k, 0])
            right = max(cells[i, 0], cells[j, 0], cells[k, 0])
            top = min(cells[i, 1], cells[j, 1], cells[k, 1])
            bottom = max(cells[i, 1], cells[j, 1], cells[k, 1])
            if may_cross_lens and min(points[i, 2], points[j, 2], points[k, 2]) < NEAR:
                left, right, top, bottom = 0, width, 0, height
            if (right - left) * (bottom - top) > 0:
                a3 = (points[i, 0], points[i, 1], points[i, 2])
                b3 = (points[j, 0], points[j, 1], points[j, 2])
                c3 = (points[k, 0], points[k, 1], points[k, 2])
                box = (left, right, top, bottom)
                _fill(a3, b3, c3, box, (fx, fy, cx, cy), geom, first_face + face, hits)


Triple = tuple[float, float, float]


@_compiled
def _cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@_compiled
def _dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@_compiled
def _unit(a: Triple) -> Triple:
    scale = 1 / math.sqrt(_dot(a, a) + 1e-20)
    return a[0] * scale, a[1] * scale, a[2] * scale


@numba.njit(cache=True, inline="always", error_model="numpy")
def _fill(
    a: Triple,
    b: Triple,
    c: Triple,
    box: tuple[int, int, int, int],
    lens: tuple[float, float, float, float],
    geom: int,
    face: int,
    hits: Hits,
) -> None:
    """Test rays against the planes through the lens and each edge, which needs no clipping."""
    edges = (_cross(c, b), _cross(a, c), _cross(b, a))
    volume = _dot(a, edges[0])
    if volume > 0:  # The face looks at the camera.
        fx, fy, cx, cy = lens
        for row in range(box[2], box[3]):
            y = (row - cy) / fy
            left, right = float(box[0]), float(box[1])
            if right - left > 8:
                for edge in edges:
                    crossing = -(edge[1] * y + edge[2]) / (edge[0] + 1e-30) * fx + cx
                    if edge[0] >= 0:
                        left = min(max(left, crossing), right)
                    else:
                        right = max(min(right, crossing + 2), left)
            for column in range(int(left), int(right)):
                ray = ((column - cx) / fx, y, 1.0)
                u, v, w = _dot(ray, edges[0]), _dot(ray, edges[1]), _dot(ray, edges[2])
                if min(u, v, w) >= 0:
                    scale = 1 / (u + v + w)
                    if NEAR < volume * scale < hits.depth[row, column]:
                        hits.depth[row, column] = volume * scale
                        hits.geom[row, column], hits.face[row, column] = geom, face
                        hits.weights[row, column, 0] = u * scale
                        hits.weights[row, column, 1] = v * scale


@_compiled
def shade(
    triangles: Triangles,
    placed: Placed,
    surfaces: Surfaces,
    lights: np.ndarray,
    focal: float,
    hits: Hits,
    rgb: np.ndarray,
) -> None:
    """OpenGL's fixed lighting. A light is rows of: direction to it, ambient, diffuse, specular."""
    normals, texcoords, vertices = triangles.normals, triangles.texcoords, triangles.vertices
    faces, spans, turns, scales = triangles.faces, triangles.spans, placed.rotations, placed.scales
    colours, speculars, shininess, textures, cube_mapped, texels = surfaces
    depths, geoms, hit_faces, weights = hits
    lit, last_geom, last_normal = np.zeros(3), -1, (0.0, 0.0, 0.0)
    for row in range(rgb.shape[0]):
        for column in range(rgb.shape[1]):
            geom, face = geoms[row, column], hit_faces[row, column]
            if geom < 0:
                rgb[row, column, 0], rgb[row, column, 1], rgb[row, column, 2] = 140, 153, 178
                continue
            u, v = weights[row, column, 0], weights[row, column, 1]
            mix = (u, v, 1.0 - u - v)
            normal = (
                _mixed(normals, face, 0, mix),
                _mixed(normals, face, 1, mix),
                _mixed(normals, face, 2, mix),
            )
            if geom != last_geom or _dot(normal, last_normal) < 0.9999:
                last_geom, last_normal = geom, normal
                seen = _unit(
                    (
                        _row(turns, geom, 0, normal),
                        _row(turns, geom, 1, normal),
                        _row(turns, geom, 2, normal),
                    )
                )
                lit[0] = lit[1] = lit[2] = 0.0
                for light in range(len(lights)):
                    towards = (lights[light, 0, 0], lights[light, 0, 1], lights[light, 0, 2])
                    facing = max(0.0, _dot(seen, towards))
                    halfway = max(0.0, _dot(seen, _unit((towards[0], towards[1], towards[2] - 1))))
                    gleam = speculars[geom] * halfway ** shininess[geom] if facing > 0 else 0.0
                    for channel in range(3):
                        matte = lights[light, 1, channel] + facing * lights[light, 2, channel]
                        lit[channel] += (
                            colours[geom, channel] * matte + gleam * lights[light, 3, channel]
                        )
            texture = textures[geom]
            if texture < 0:
                for channel in range(3):
                    rgb[row, column, channel] = 255 * min(lit[channel], 1.0) + 0.5
                continue
            s, t = _mixed(texcoords, face, 0, mix), _mixed(texcoords, face, 1, mix)
            metres = 0.3
            if cube_mapped[geom] or math.isnan(s):
                first = spans[geom, 0]
                i, j, k = first + faces[face, 0], first + faces[face, 1], first + faces[face, 2]
                x = _dot(mix, (vertices[i, 0], vertices[j, 0], vertices[k, 0]))
                y = _dot(mix, (vertices[i, 1], vertices[j, 1], vertices[k, 1]))
                z = _dot(mix, (vertices[i, 2], vertices[j, 2], vertices[k, 2]))
                s, t = _on_cube(x, y, z)
                metres = 2 * min(max(scales[geom, 0], scales[geom, 1]), placed.radii[geom])
            footprint, level = depths[row, column] / focal / metres * TEXTURE_SIDE, 0
            while footprint > 1.4 and level < TEXTURE_LEVELS - 1:
                footprint, level = footprint / 2, level + 1
            side = TEXTURE_SIDE >> level
            at_row, at_column = int((t + 64) * side) & (side - 1), int((s + 64) * side) & (side - 1)
            for channel in range(3):
                texel = texels[texture, level, at_row, at_column, channel]
                rgb[row, column, channel] = texel * min(lit[channel], 1.0) + 0.5


@numba.njit(cache=True, inline="always")
def _mixed(values: np.ndarray, face: int, axis: int, mix: Triple) -> float:
    return (
        mix[0] * values[face, 0, axis]
        + mix[1] * values[face, 1, axis]
        + mix[2] * values[face, 2, axis]
    )


@numba.njit(cache=True, inline="always")
def _row(matrices: np.ndarray, index: int, row: int, vector: Triple) -> float:
    return _dot((matrices[index, row, 0], matrices[index, row, 1], matrices[index, row, 2]), vector)


@_compiled
def _on_cube(x: float, y: float, z: float) -> tuple[float, float]:
    """Where a direction meets its face of an OpenGL cube map."""
    if abs(x) >= abs(y) and abs(x) >= abs(z):
        s, t = -z / x, -y / abs(x)
    elif abs(y) >= abs(z):
        s, t = x / abs(y), z / y
    else:
        s, t = x / z, -y / abs(z)
    return s * 0.4999 + 0.5, t * 0.4999 + 0.5
