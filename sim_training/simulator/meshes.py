"""Every shape of a MuJoCo model as triangles, in the flat arrays that the rasteriser reads."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import mujoco
import numpy as np
from scipy.spatial import ConvexHull, KDTree

_KINDS = mujoco.mjtGeom
_PLANE = int(_KINDS.mjGEOM_PLANE)
_SPHERE = int(_KINDS.mjGEOM_SPHERE)
_CAPSULE = int(_KINDS.mjGEOM_CAPSULE)
_CYLINDER = int(_KINDS.mjGEOM_CYLINDER)
_BOX = int(_KINDS.mjGEOM_BOX)
_MESH = int(_KINDS.mjGEOM_MESH)
_SEGMENTS = 28  # As MuJoCo draws round shapes.
NO_TEXCOORD = 1e6
PATCH = 32
"""Faces that are kept or dropped together, and transformed in the CPU's vectors."""


class Triangles(NamedTuple):
    patches: np.ndarray
    """Patch, corner, axis, face. Face n of the other arrays is in patch n // PATCH."""
    bounds: np.ndarray
    """Of each patch: a sphere's centre and radius."""
    normals: np.ndarray
    """One for each corner of each face."""
    texcoords: np.ndarray
    """One for each corner of each face; NO_TEXCOORD where the shape has none."""
    spans: np.ndarray
    """Each shape's first patch, and then the number of patches."""


def triangulate(model: mujoco.MjModel, geoms: np.ndarray) -> Triangles:
    """Primitives come at unit size, to be stretched by `scales`, since looks resize them."""
    shapes = [_in_patches(*_shape(model, geom)) for geom in geoms]
    corners, normals, texcoords = (np.concatenate(p, dtype="f4") for p in zip(*shapes, strict=True))
    spans = np.cumsum([0, *(len(shape[0]) // PATCH for shape in shapes)])
    return Triangles(_patches(corners), _bounds(corners), normals, texcoords, spans)


def unshaded(shapes: list[np.ndarray]) -> Triangles:
    """From the corners of each shape's faces, for one picture of depth: nothing is grouped."""
    padded = [each[_whole_patches(np.arange(len(each)))] for each in shapes]
    patches, unused = _patches(np.concatenate(padded, dtype="f4")), np.zeros((0, 3, 3), "f4")
    boundless = np.tile((0, 0, 0, 1e3), (len(patches), 1))
    spans = np.cumsum([0, *(len(each) // PATCH for each in padded)])
    return Triangles(patches, boundless, unused, unused, spans)


def _whole_patches(order: np.ndarray) -> np.ndarray:
    """The last face is repeated, and its copies lose the test of depth."""
    return np.append(order, np.full(-len(order) % PATCH, order[-1]))


def _in_patches(corners: np.ndarray, *others: np.ndarray) -> list[np.ndarray]:
    """Faces that lie together come together."""
    order = _whole_patches(KDTree(corners.mean(1), leafsize=PATCH // 4).indices)
    return [each[order] for each in (corners, *others)]


def _patches(corners: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(corners.reshape(-1, PATCH, 3, 3).transpose(0, 2, 3, 1))


def _bounds(corners: np.ndarray) -> np.ndarray:
    points = _patches(corners).transpose(0, 2, 1, 3).reshape(-1, 3, 3 * PATCH)
    centres = (points.min(2) + points.max(2)) / 2
    radii = np.linalg.norm(points - centres[..., None], axis=1).max(1)
    return np.column_stack([centres, radii]).astype(float)


def scales(model: mujoco.MjModel, geoms: np.ndarray) -> np.ndarray:
    kinds, sizes = model.geom_type[geoms], model.geom_size[geoms]
    sizes[kinds == _SPHERE] = sizes[kinds == _SPHERE][:, [0, 0, 0]]
    sizes[kinds == _CYLINDER] = sizes[kinds == _CYLINDER][:, [0, 0, 1]]
    sizes[(kinds == _MESH) | (kinds == _CAPSULE)] = 1
    return sizes


def _shape(model: mujoco.MjModel, geom: int) -> tuple[np.ndarray, ...]:
    """Each face's corners, their normals and their places in a texture."""
    kind = model.geom_type[geom]
    if kind == _MESH:
        return _mesh(model, model.geom_dataid[geom])
    if kind == _PLANE:
        points = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], float)
        faces = np.array([(0, 1, 2), (0, 2, 3)])
        return (
            points[faces],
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
    return (
        points[faces],
        np.repeat(outward[:, None], 3, 1),
        np.full((len(faces), 3, 2), NO_TEXCOORD),
    )


def _mesh(model: mujoco.MjModel, mesh: int) -> tuple[np.ndarray, ...]:
    span = slice(model.mesh_faceadr[mesh], model.mesh_faceadr[mesh] + model.mesh_facenum[mesh])
    corners = model.mesh_vert[model.mesh_vertadr[mesh] + model.mesh_face[span]]
    normals = model.mesh_normal[model.mesh_normaladr[mesh] + model.mesh_facenormal[span]]
    flat = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, None]
    flat /= np.linalg.norm(flat, axis=2, keepdims=True) + 1e-20
    # As MuJoCo does, keep an edge sharp where smoothing would bend the normal far.
    normals = np.where((normals * flat).sum(2, keepdims=True) < 0.8, flat, normals)
    first_texcoord = model.mesh_texcoordadr[mesh]
    if first_texcoord < 0:
        texcoords = np.full((len(corners), 3, 2), NO_TEXCOORD)
    else:
        texcoords = model.mesh_texcoord[first_texcoord + model.mesh_facetexcoord[span]]
    return corners, normals, texcoords
