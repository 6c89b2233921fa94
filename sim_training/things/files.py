"""A user's own things: a mesh file, or a box or a cylinder by its sizes."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import ConvexHull, Delaunay, QhullError

from policy_core.errors import InputError, unknown
from policy_core.pick.terms import TALLEST, WIDEST
from sim_training.things import shapes
from sim_training.things.thing import Thing

MAX_BYTES = 50 * 2**20
MAX_FACES = 500_000
MAX_THINGS = 16
ROBOSUITE = "robosuite"
KINDS = (".stl", ".obj", ".ply", ".glb")
UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
_LONGEST = 0.3
_LOWEST = 0.012
_DRAWN_FACES = 4000
_SOLID_CORNERS = 200
_FOOT = 0.002
_FORMS = {"box": "box:WIDTHxLENGTHxHEIGHT", "cylinder": "cylinder:DIAMETERxHEIGHT"}


def read_things(names: Sequence[str]) -> list[Thing]:
    """Each name is a file or a shape, and may end in a unit: `part.stl:cm`, `box:40x60x30`."""
    names = [name for each in names for name in (_groceries() if each == ROBOSUITE else [each])]
    if len(names) > MAX_THINGS:
        raise InputError(f"{len(names)} things are more than the limit of {MAX_THINGS}")
    return [read_thing(name) for name in names]


def _groceries() -> list[str]:
    names = ("milk", "can", "bottle", "bread", "cereal", "lemon")
    return [str(robosuite_asset(f"objects/meshes/{name}.stl")) for name in names]


def robosuite_asset(name: str) -> Path:
    """Found without importing robosuite, which takes seconds."""
    robosuite = find_spec("robosuite")
    if robosuite is None or robosuite.origin is None:
        raise ModuleNotFoundError(name="robosuite")
    return Path(robosuite.origin).parent / "models/assets" / name


def read_thing(name: str) -> Thing:
    """It is felt as its convex hull, so a leaky mesh does no harm."""
    source, _, unit = name.rpartition(":")
    source, unit = (source, unit.lower()) if unit.lower() in UNITS else (name, "")
    kind, _, sizes = source.partition(":")
    is_shape = kind.lower() in _FORMS
    mesh = _shape(kind.lower(), sizes) if is_shape else _mesh(Path(source).expanduser())
    unit = unit or _likely_unit(source, float(mesh.extents.max()))
    mesh.apply_scale(UNITS[unit])
    if mesh.extents.max() > _LONGEST:
        raise InputError(f"{name} is {mesh.extents.max():.3g} m long. The limit is {_LONGEST} m")
    try:
        return _resting(source if is_shape else Path(source).stem, mesh)
    except QhullError:
        raise InputError(f"{name} is flat: it has no volume") from None


def _shape(kind: str, text: str) -> trimesh.Trimesh:
    try:
        sizes = [float(size) for size in text.lower().split("x")]
    except ValueError:
        sizes = []
    if len(sizes) != 1 + _FORMS[kind].count("x", 4) or not all(0 < s < 1e6 for s in sizes):
        raise InputError(f"'{kind}:{text}' should be {_FORMS[kind]}, in metres or millimetres")
    corners = shapes.box(sizes) if kind == "box" else shapes.cylinder(*sizes)
    return trimesh.convex.convex_hull(corners)


def _mesh(path: Path) -> trimesh.Trimesh:
    if path.suffix.lower() not in KINDS:
        raise InputError(
            f"{path}: {unknown('kind of thing', path.suffix, [*KINDS, *_FORMS.values()])}"
        )
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB")
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    try:
        mesh = trimesh.load_mesh(path, skip_materials=True)
    except Exception as error:  # Each of trimesh's readers fails in its own way.
        raise InputError(f"{path} cannot be read as {path.suffix}: {error}") from None
    if not len(mesh.faces):
        raise InputError(f"{path} holds no triangles: it is damaged, or only a cloud of points")
    if len(mesh.faces) > MAX_FACES:
        raise InputError(f"{path} has {len(mesh.faces):,} triangles. The limit is {MAX_FACES:,}")
    return trimesh.Trimesh(mesh.vertices, mesh.faces)


def _likely_unit(name: str, longest: float) -> str:
    """No thing that can be picked has a size that would do in both."""
    if longest <= _LONGEST:
        return "m"
    if longest >= 1000 * _LOWEST:
        return "mm"
    raise InputError(
        f"{name} is {longest:.3g} long, which is neither metres nor millimetres of a thing "
        f"to pick. Give its unit, as in {name}:cm or {name}:in"
    )


def _resting(name: str, mesh: trimesh.Trimesh) -> Thing:
    """The first way to lie that is steady and can be grasped: z up, y up, or on its flattest."""
    hull = ConvexHull(mesh.vertices)
    corners = mesh.vertices[hull.vertices]
    weight = trimesh.convex.convex_hull(corners).center_mass
    flattest = hull.equations[np.argmax(hull.equations @ np.append(weight, 1)), :3]
    vertices, faces = _drawn(mesh)
    tried = []
    for up in ((0, 0, 1), (0, 1, 0), -flattest):
        turn = trimesh.geometry.align_vectors(up, (0, 0, 1))[:3, :3]
        if _stands(corners @ turn.T, turn @ weight) or not isinstance(up, tuple):
            thing = Thing.resting(name, vertices @ turn.T, faces, [_outermost(corners @ turn.T)])
            if thing.grips.widths.min() <= WIDEST and _LOWEST <= thing.height <= TALLEST:
                return thing
            tried.append(thing)
    width, height = 1000 * tried[0].grips.widths.min(), 1000 * tried[0].height
    if width > 1000 * WIDEST:
        raise InputError(
            f"{name} is {width:.0f} mm across its top, too wide for the hand, "
            f"which takes {WIDEST * 1000:.0f} mm"
        )
    raise InputError(
        f"{name} is {height:.0f} mm high as it lies. "
        f"Pick takes {_LOWEST * 1000:.0f} to {TALLEST * 1000:.0f} mm"
    )


def _stands(corners: np.ndarray, weight: np.ndarray) -> bool:
    foot = corners[corners[:, 2] < corners[:, 2].min() + _FOOT, :2]
    return len(foot) > 3 and Delaunay(foot, qhull_options="QJ").find_simplex(weight[:2]) >= 0


def _drawn(mesh: trimesh.Trimesh) -> tuple[np.ndarray, np.ndarray]:
    """With no more detail than a depth camera shows. A leaky mesh's faces get both sides."""
    vertices, faces, cell = np.array(mesh.vertices), np.array(mesh.faces), 0.001
    while len(faces) > _DRAWN_FACES:
        _, kept, merged = np.unique(np.rint(mesh.vertices / cell), True, True, axis=0)
        vertices, faces, cell = mesh.vertices[kept], merged.ravel()[mesh.faces], cell * 1.3
        faces = faces[(faces != np.roll(faces, 1, 1)).all(1)]
    return vertices, np.array(faces if mesh.is_volume else [*faces, *faces[:, ::-1]])


def _outermost(corners: np.ndarray) -> np.ndarray:
    """Few enough of a hull's corners for quick contacts."""
    if len(corners) <= _SOLID_CORNERS:
        return corners
    directions = trimesh.creation.icosphere(3).vertices
    return corners[np.unique((corners @ directions.T).argmax(0))]
