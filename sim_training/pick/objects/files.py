"""A user's own objects: a mesh file, or a box or a cylinder by its sizes."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import QhullError

from policy_core.errors import InputError, unknown
from policy_core.pick.terms import LOWEST
from sim_training.pick.objects import shapes
from sim_training.pick.objects.mesh_files import KINDS, read_mesh
from sim_training.pick.objects.resting import lay_down
from sim_training.pick.objects.rigid import RigidObject

MAX_OBJECTS = 16
ROBOSUITE = "robosuite"
UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
_LONGEST = 0.3
_WIDEST_GAP = 0.005
_Y_UP = "y"
_FORMS = {"box": "box:WIDTHxLENGTHxHEIGHT", "cylinder": "cylinder:DIAMETERxHEIGHT"}


def read_objects(names: Sequence[str]) -> list[RigidObject]:
    """Each name is a file or a shape, and may end in a unit: `part.stl:cm`, `box:40x60x30`.

    A file whose y axis points up may end in `:y` as well.
    """
    names = [name for each in names for name in (groceries() if each == ROBOSUITE else [each])]
    if len(names) > MAX_OBJECTS:
        raise InputError(f"{len(names)} objects are more than the limit of {MAX_OBJECTS}")
    return [read_object(name) for name in names]


def groceries() -> list[str]:
    names = ("milk", "can", "bottle", "bread", "cereal", "lemon")
    return [str(robosuite_asset(f"objects/meshes/{name}.stl")) for name in names]


def robosuite_asset(name: str) -> Path:
    """Found without importing robosuite, which takes seconds."""
    robosuite = find_spec("robosuite")
    if robosuite is None or robosuite.origin is None:
        raise ModuleNotFoundError(name="robosuite")
    return Path(robosuite.origin).parent / "models/assets" / name


def read_object(name: str) -> RigidObject:
    """It is felt as its convex hull, or as convex parts, so a leaky mesh does no harm."""
    source, unit, is_y_up = _without_suffixes(name)
    kind, _, sizes = source.partition(":")
    is_shape = kind.lower() in _FORMS
    mesh = _shape(kind.lower(), sizes) if is_shape else _mesh(Path(source).expanduser())
    unit = unit or _likely_unit(source, float(mesh.extents.max()))
    mesh.apply_scale(UNITS[unit])
    if mesh.extents.max() > _LONGEST:
        raise InputError(f"{name} is {mesh.extents.max():.3g} m long. The limit is {_LONGEST} m")
    if gap := _gap(mesh):
        raise InputError(
            f"{name} holds separate pieces, {1000 * gap:.0f} mm apart. "
            "A file is one rigid object, so export each piece to a file of its own"
        )
    if is_y_up:
        mesh.apply_transform(trimesh.geometry.align_vectors((0, 1, 0), (0, 0, 1)))
    label = source if is_shape else Path(source).stem
    try:
        return lay_down(label, mesh, may_be_y_up=not (is_shape or is_y_up))
    except QhullError:
        raise InputError(f"{name} is flat: it has no volume") from None


def _without_suffixes(name: str) -> tuple[str, str, bool]:
    """The file or shape, its unit if one is given, and whether y is up."""
    unit, is_y_up = "", False
    while ":" in name and (suffix := name.rpartition(":")[2].lower()) in (*UNITS, _Y_UP):
        name = name.rpartition(":")[0]
        unit, is_y_up = (unit, True) if suffix == _Y_UP else (suffix, is_y_up)
    return name, unit, is_y_up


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
            f"{path}: {unknown('kind of object', path.suffix, [*KINDS, *_FORMS.values()])}"
        )
    return read_mesh(path)


def _likely_unit(name: str, longest: float) -> str:
    """No object that can be picked has a size that would do in both."""
    if longest <= _LONGEST:
        return "m"
    if longest >= 1000 * LOWEST:
        return "mm"
    raise InputError(
        f"{name} is {longest:.3g} long, which is neither metres nor millimetres of an object "
        f"to pick. Give its unit, as in {name}:cm or {name}:in"
    )


def _gap(mesh: trimesh.Trimesh) -> float:
    """The width of an empty slab that parts the mesh, or 0. Parts that touch or nest leave none."""
    vertices, corners = np.array(mesh.vertices), np.ascontiguousarray(mesh.faces.T)
    axes_and_diagonals = [d for d in itertools.product((-1, 0, 1), repeat=3) if d > (0, 0, 0)]
    widest = 0.0
    for direction in axes_and_diagonals:
        along = (vertices @ direction / np.linalg.norm(direction))[corners]
        starts, ends = np.sort(along.min(0)), np.sort(along.max(0))
        widest = max(widest, (starts[1:] - ends[:-1]).max(initial=0))
    return widest if widest > _WIDEST_GAP else 0.0
