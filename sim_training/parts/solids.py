"""Joins the shapes that MuJoCo collides for a body into one watertight solid, in millimetres."""

from __future__ import annotations

from typing import TYPE_CHECKING

import mujoco
import numpy as np
import trimesh
from manifold3d import Manifold, OpType

from policy_core.errors import InputError

if TYPE_CHECKING:
    from sim_training.simulator.scene import Scene

MM = 1000
BASE_THICKNESS, SCREW_HOLE = 3.0, 4.5
_BASE_MARGIN = 50.0  # Round the part. The screws' heads then lie outside a nut that rests on it.
_SCREW_INSET = 8.0
_SEGMENTS = 96


def solid_of(scene: Scene, body: str) -> Manifold:
    """In the body's own frame."""
    model, data, frame = scene.model, scene.data, scene.data.body(body)
    is_felt = (model.geom_contype | model.geom_conaffinity) > 0
    to_body, shapes = frame.xmat.reshape(3, 3).T, []
    for geom in np.flatnonzero(is_felt & np.isin(model.geom_bodyid, scene.subtree(body))).tolist():
        rotation = to_body @ data.geom_xmat[geom].reshape(3, 3)
        position = MM * to_body @ (data.geom_xpos[geom] - frame.xpos)
        # Rounded, or faces that are level in the model would differ by a hair.
        shapes.append(_shape(model, geom).transform(np.column_stack([rotation, position]).round(9)))
    return Manifold.batch_boolean(shapes, OpType.Add)


def on_base(solid: Manifold) -> Manifold:
    """With a round plate under it, which has four holes for screws. It stays as high as it is."""
    radius = np.ptp(bounds(solid), axis=0)[:2].max() / 2 + _BASE_MARGIN
    plate = _cylinder(BASE_THICKNESS, radius).translate((0, 0, BASE_THICKNESS / 2))
    hole = _cylinder(3 * BASE_THICKNESS, SCREW_HOLE / 2)
    for degrees in range(45, 360, 90):
        plate -= hole.translate((radius - _SCREW_INSET, 0, 0)).rotate((0, 0, degrees))
    return solid + plate


def bounds(solid: Manifold) -> np.ndarray:
    """Its low corner and its high one."""
    return np.reshape(solid.bounding_box(), (2, 3))


def stl_of(solid: Manifold) -> bytes:
    mesh = solid.simplify(1e-3).to_mesh()
    return trimesh.exchange.stl.export_stl(trimesh.Trimesh(mesh.vert_properties, mesh.tri_verts))


def _cylinder(height: float, radius: float) -> Manifold:
    return Manifold.cylinder(height, radius, radius, _SEGMENTS, center=True)


def _shape(model: mujoco.MjModel, geom: int) -> Manifold:
    size, kinds = MM * model.geom_size[geom], mujoco.mjtGeom
    match model.geom_type[geom]:
        case kinds.mjGEOM_BOX:
            return Manifold.cube(2 * size, center=True)
        case kinds.mjGEOM_CYLINDER:
            return _cylinder(2 * size[1], size[0])
        case kinds.mjGEOM_SPHERE:
            return Manifold.sphere(size[0], _SEGMENTS)
        case kinds.mjGEOM_ELLIPSOID:
            return Manifold.sphere(1, _SEGMENTS).scale(size)
        case kinds.mjGEOM_CAPSULE:
            end = Manifold.sphere(size[0], _SEGMENTS)
            return Manifold.batch_hull([end.translate((0, 0, z)) for z in (-size[1], size[1])])
        case kinds.mjGEOM_MESH:  # MuJoCo collides its convex hull.
            mesh = model.mesh(model.geom_dataid[geom])
            return Manifold.hull_points(MM * model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]])
    raise InputError(f"the geom '{model.geom(geom).name}' has a shape that cannot be printed")
