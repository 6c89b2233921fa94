"""How a mesh lies on a table, and whether Pick can grasp it as it lies."""

from __future__ import annotations

import numpy as np
import trimesh
from scipy.spatial import ConvexHull

from policy_core.errors import InputError
from policy_core.geometry.hand import FRANKA_HAND
from policy_core.pick.terms import LOWEST, TALLEST
from sim_training.pick.objects.rigid import RigidObject

_HOLLOW = 0.6  # Of its hull's volume, below which a mesh is felt as several convex parts.
_MOST_PARTS = 20
_DRAWN_FACES = 4000
_SOLID_CORNERS = 200
_HULL_POINTS = 20_000
_FOOT = 0.002
_PLATE = 0.25
"""A plate is thinner than this share of both its other sides."""
_Y, _Z = np.eye(3)[1:]


def lay_down(name: str, mesh: trimesh.Trimesh, *, may_be_y_up: bool) -> RigidObject:
    """The first steady way to lie: z up, y up, or on its flattest side.

    If it cannot be grasped so, it may lie lower, as if it had fallen over. It is never stood up.
    """
    points = np.array(mesh.vertices)
    points = _outermost(points) if len(points) > _HULL_POINTS else points
    hull = ConvexHull(points)
    corners = points[hull.vertices]
    centre = trimesh.convex.convex_hull(corners).center_mass
    flattest = -hull.equations[np.argmax(hull.equations @ np.append(centre, 1)), :3]
    vertices, faces = _simplified(mesh)
    parts = _convex_parts(mesh, hull.volume) or [corners]

    def lying(up: np.ndarray) -> RigidObject:
        turn = _turn(up)
        solids = [_outermost(p @ turn.T) if len(p) > _SOLID_CORNERS else p @ turn.T for p in parts]
        return RigidObject.resting(name, vertices @ turn.T, faces, solids)

    def centre_height(up: np.ndarray) -> float:
        return float(((centre - corners) @ up).max())

    steady = [up for up in (_Z, _Y) if _is_steady((corners - centre) @ _turn(up).T)] + [flattest]
    for up in steady:
        if centre_height(up) <= centre_height(steady[0]) + _FOOT and not _fault(laid := lying(up)):
            return laid
    advice = ""
    if may_be_y_up and any(up is _Y for up in steady) and not _fault(lying(_Y)):
        advice = ". If it stands with the file's y axis up, end its name with :y"
    raise InputError(f"{name} {_fault(lying(steady[0]))}{advice}")


def _convex_parts(mesh: trimesh.Trimesh, hull_volume: float) -> list[np.ndarray]:
    """Of a closed mesh that is hollow or branched, such as a mug. Any other has none."""
    if len(mesh.faces) > _HULL_POINTS:
        mesh = trimesh.Trimesh(*_simplified(mesh))
    if not 0 < mesh.volume < _HOLLOW * hull_volume or not mesh.is_winding_consistent:
        return []
    parts = trimesh.decomposition.convex_decomposition(
        mesh, maxConvexHulls=_MOST_PARTS, resolution=100_000, maxNumVerticesPerCH=24, asyncACD=False
    )
    return [each["vertices"] for each in parts]


def _turn(up: np.ndarray) -> np.ndarray:
    return trimesh.geometry.align_vectors(up, _Z)[:3, :3]


def _fault(laid: RigidObject) -> str | None:
    """Why Pick cannot grasp it."""
    widest, faults = FRANKA_HAND.widest_object, []
    width = min(laid.grips.widths.min(), *map(_narrowest, laid.solids))
    if width > widest:
        faults.append(
            f"{1000 * width:.0f} mm across its top, too wide for the hand, "
            f"which takes {1000 * widest:.0f} mm"
        )
    if not LOWEST <= round(laid.height, 6) <= TALLEST:
        faults.append(
            f"{1000 * laid.height:.0f} mm high, "
            f"where Pick takes {1000 * LOWEST:.0f} to {1000 * TALLEST:.0f} mm"
        )
    return f"as it lies is {', and '.join(faults)}" if faults else None


def _narrowest(corners: np.ndarray) -> float:
    """As seen from above."""
    sides = ConvexHull(corners[:, :2], qhull_options="QJ").equations[:, :2]
    return float(np.ptp(corners[:, :2] @ sides.T, axis=0).min())


def _is_steady(corners: np.ndarray) -> bool:
    """Whether its centre of mass is over its foot, and it is no plate on its edge.

    The corners are given from the centre of mass.
    """
    foot = corners[corners[:, 2] < corners[:, 2].min() + _FOOT, :2]
    if len(foot) < 4 or ConvexHull(foot, qhull_options="QJ").equations[:, 2].max() > 0:
        return False
    sides = ConvexHull(corners[:, :2]).equations[:, :2]
    widths = np.ptp(corners[:, :2] @ sides.T, axis=0)
    return bool(widths.min() >= _PLATE * min(widths.max(), np.ptp(corners[:, 2])))


def _simplified(mesh: trimesh.Trimesh) -> tuple[np.ndarray, np.ndarray]:
    """With no more detail than a depth camera shows. A leaky mesh's faces get both sides."""
    all_vertices, all_faces = np.array(mesh.vertices), np.array(mesh.faces)
    vertices, faces, cell = all_vertices, all_faces, 0.001
    while len(faces) > _DRAWN_FACES:
        cells = np.rint(all_vertices / cell).astype(int)
        cells -= cells.min(0)
        keys = np.ravel_multi_index(tuple(cells.T), tuple(cells.max(0) + 1))
        _, kept, merged = np.unique(keys, return_index=True, return_inverse=True)
        vertices, faces, cell = all_vertices[kept], merged[all_faces], cell * 1.3
        faces = faces[(faces != np.roll(faces, 1, 1)).all(1)]
    return vertices, np.array(faces if mesh.is_volume else [*faces, *faces[:, ::-1]])


def _outermost(points: np.ndarray) -> np.ndarray:
    """The furthest in each of 642 directions: few enough corners for quick contacts."""
    directions, columns = trimesh.creation.icosphere(3).vertices, np.ascontiguousarray(points.T)
    return points[np.unique([np.argmax(each @ columns) for each in np.array(directions)])]
