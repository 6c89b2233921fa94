"""Every shape of a MuJoCo model as triangles, in the flat arrays that the rasteriser reads."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

_KINDS = mujoco.mjtGeom
_PLANE = int(_KINDS.mjGEOM_PLANE)
_SPHERE = int(_KINDS.mjGEOM_SPHERE)
_CAPSULE = int(_KINDS.mjGEOM_CAPSULE)
_CYLINDER = int(_KINDS.mjGEOM_CYLINDER)
_BOX = int(_KINDS.mjGEOM_BOX)
_MESH = int(_KINDS.mjGEOM_MESH)
_SEGMENTS = 28  # As MuJoCo draws round shapes.


class Triangles(NamedTuple):
    vertices: np.ndarray
    faces: np.ndarray
    """Three vertices each, counted from the first of their own shape."""
    normals: np.ndarray
    """One for each corner of each face."""
    texcoords: np.ndarray
    """One for each corner of each face; NaN where the shape has none."""
    spans: np.ndarray
    """For each geom: first vertex, vertex count, first face, face count."""


def triangulate(model: mujoco.MjModel, geoms: np.ndarray) -> Triangles:
    """Primitives come at unit size, to be stretched by `scales`, since looks resize them."""
    shapes = [_shape(model, geom) for geom in geoms]
    counts = np.array([(len(shape[0]), len(shape[1])) for shape in shapes])
    firsts = np.cumsum(counts, 0) - counts
    vertices, faces, normals, texcoords = (np.concatenate(p) for p in zip(*shapes, strict=True))
    return Triangles(
        vertices.astype(np.float32),
        faces.astype(np.uint32),
        normals.astype(np.float32),
        texcoords.astype(np.float32),
        np.stack([firsts[:, 0], counts[:, 0], firsts[:, 1], counts[:, 1]], 1),
    )


def scales(model: mujoco.MjModel, geoms: np.ndarray) -> np.ndarray:
    kinds, sizes = model.geom_type[geoms], model.geom_size[geoms]
    sizes[kinds == _SPHERE] = sizes[kinds == _SPHERE][:, [0, 0, 0]]
    sizes[kinds == _CYLINDER] = sizes[kinds == _CYLINDER][:, [0, 0, 1]]
    sizes[(kinds == _MESH) | (kinds == _CAPSULE)] = 1
    return sizes


def _shape(model: mujoco.MjModel, geom: int) -> tuple[np.ndarray, ...]:
    kind = model.geom_type[geom]
    if kind == _MESH:
        return _mesh(model, model.geom_dataid[geom])
    if kind == _PLANE:
        points = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], float)
        faces = np.array([(0, 1, 2), (0, 2, 3)])
        return (
            points,
            faces,
            np.tile((0, 0, 1.0), (2, 3, 1)),
            points[faces, :2] * model.geom_size[geom, :2] / 2,
        )
    turns = np.linspace(0, 2 * np.pi, _SEGMENTS, endpoint=False)
    ring = np.stack([np.cos(turns), np.sin(turns), 0 * turns], 1)
    if kind == _BOX:
        points = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
    elif kind == _CYLINDER:
        points = np.concatenate([ring + np.array([0, 0, z]) for z in (-1, 1)])
    else:
        tilts = np.linspace(-1.5, 1.5, 14)
        points = np.concatenate([ring * np.cos(t) + np.array([0, 0, np.sin(t)]) for t in tilts])
        if kind == _CAPSULE:
            radius, half_length = model.geom_size[geom, :2]
            points = points * radius + np.sign(points) * (0, 0, half_length)
    hull = ConvexHull(points)
    faces, outward = hull.simplices.copy(), hull.equations[:, :3]
    a, b, c = points[faces].transpose(1, 0, 2)
    inside_out = (np.cross(b - a, c - a) * outward).sum(1) < 0
    faces[inside_out] = faces[inside_out, ::-1]
    return points, faces, np.repeat(outward[:, None], 3, 1), np.full((len(faces), 3, 2), np.nan)


def _mesh(model: mujoco.MjModel, mesh: int) -> tuple[np.ndarray, ...]:
    span = slice(model.mesh_faceadr[mesh], model.mesh_faceadr[mesh] + model.mesh_facenum[mesh])
    corners = model.mesh_vert[model.mesh_vertadr[mesh] + model.mesh_face[span]]
    # Mesh files repeat a vertex for each normal. Welded, there are fewer to transform.
    points, faces = _weld(corners.reshape(-1, 3))
    normals = model.mesh_normal[model.mesh_normaladr[mesh] + model.mesh_facenormal[span]]
    flat = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, None]
    flat /= np.linalg.norm(flat, axis=2, keepdims=True) + 1e-20
    # As MuJoCo does, keep an edge sharp where smoothing would bend the normal far.
    normals = np.where((normals * flat).sum(2, keepdims=True) < 0.8, flat, normals)
    first_texcoord = model.mesh_texcoordadr[mesh]
    if first_texcoord < 0:
        texcoords = np.full((len(corners), 3, 2), np.nan)
    else:
        texcoords = model.mesh_texcoord[first_texcoord + model.mesh_facetexcoord[span]]
    return points, faces.reshape(-1, 3), normals, texcoords


def _weld(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and each row's place among them. `np.unique` is slow on rows."""
    order = np.lexsort(points.T[::-1])
    is_new = np.append(True, np.diff(points[order], axis=0).any(1))
    places = np.empty_like(order)
    places[order] = np.cumsum(is_new) - 1
    return points[order[is_new]], places
