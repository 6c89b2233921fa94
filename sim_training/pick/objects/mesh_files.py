"""Reads the triangles of a mesh file, or says why they cannot be had."""

from __future__ import annotations

import json
import logging
import struct
from pathlib import Path
from typing import Any

import trimesh

from policy_core.errors import InputError

KINDS = (".stl", ".obj", ".ply", ".glb")
MAX_BYTES = 50 * 2**20
MAX_FACES = 500_000
# trimesh skips these, and returns zeros or one instance in place of the shape.
_UNREAD_EXTENSIONS = {
    "KHR_draco_mesh_compression": "Draco compression",
    "EXT_meshopt_compression": "meshopt compression",
    "KHR_meshopt_compression": "meshopt compression",
    "EXT_mesh_gpu_instancing": "GPU instancing",
}


def read_mesh(path: Path) -> trimesh.Trimesh:
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB")
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    try:
        if path.suffix.lower() == ".glb":
            _check_glb(path)
        mesh = trimesh.load_mesh(path, skip_materials=True, process=False)
    except InputError:
        raise
    except Exception as error:  # Each of trimesh's readers fails in its own way.
        raise InputError(f"{path} cannot be read as {path.suffix}: {error}") from None
    _check_count(path, len(mesh.faces))
    mesh = trimesh.Trimesh(mesh.vertices, mesh.faces)
    if not len(mesh.faces):
        raise InputError(f"{path} holds no triangles: it is damaged, or only a cloud of points")
    return mesh


def _check_count(path: Path, triangles: int) -> None:
    if triangles > MAX_FACES:
        raise InputError(f"{path} has {triangles:,} triangles. The limit is {MAX_FACES:,}")


def _check_glb(path: Path) -> None:
    """From its table of contents alone, since loading copies a mesh for each of its instances."""
    with path.open("rb") as file:
        magic, length = struct.unpack("<4s8xI4x", file.read(20))
        if magic != b"glTF":
            raise ValueError("it does not begin as a binary glTF file does")
        contents = json.loads(file.read(min(length, MAX_BYTES)))
    # A compression that is used and not required comes with plain triangles as well.
    used = set(contents.get("extensionsUsed", ())) & {"EXT_mesh_gpu_instancing"}
    for name in sorted({*used, *contents.get("extensionsRequired", ())} & set(_UNREAD_EXTENSIONS)):
        raise InputError(
            f"{path} uses {_UNREAD_EXTENSIONS[name]} ({name}), which cggt does not read. "
            "Export it again without that, or as STL"
        )
    sizes = [
        sum(_triangles(primitive, contents["accessors"]) for primitive in mesh["primitives"])
        for mesh in contents.get("meshes", ())
    ]
    placed = sum(sizes[node["mesh"]] for node in contents.get("nodes", ()) if "mesh" in node)
    _check_count(path, max(placed, sum(sizes)))


def _triangles(primitive: dict[str, Any], accessors: list[dict[str, Any]]) -> int:
    """Vertices that no triangle uses count too, as they are copied with the rest."""
    arrays = (primitive["attributes"].get("POSITION"), primitive.get("indices"))
    corners = max((accessors[each]["count"] for each in arrays if each is not None), default=0)
    is_strip_or_fan = primitive.get("mode") in (5, 6)
    return corners if is_strip_or_fan else corners // 3
