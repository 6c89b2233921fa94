"""The arm's triangles and the poses of its links, from the URDF that RViz also draws."""

from __future__ import annotations

import io
import threading
from typing import Any

import numpy as np
import trimesh
import yourdfpy

from cggt_robot import names
from cggt_robot.viz.description import robot_description
from cggt_robot.viz.meshes import LINKS
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell

VERTEX = np.dtype([("xyz", "<f4", 3), ("normal", "i1", 4), ("rgb", "u1", 3), ("link", "u1")])
HAND_LINKS = LINKS[-3:]
_VOXEL, _FINGER_VOXEL = 0.004, 0.001  # Metres within which vertices are merged.


class ArmModel:
    """Each vertex is in its link's frame, and `link` is that link's place in `LINKS`.

    Vertices and faces are in the order of the links.
    """

    def __init__(self, cell: Cell) -> None:
        text = io.BytesIO(robot_description(cell).encode())
        self._urdf, self._lock = yourdfpy.URDF.load(text, load_meshes=False), threading.Lock()
        colours = {each.name: each.color for each in self._urdf.robot.materials}
        vertices, faces, count = [], [], 0
        for link in LINKS:
            for visual in self._urdf.link_map[link].visuals:
                colour = visual.material and (
                    visual.material.color or colours[visual.material.name]
                )
                for mesh in _meshes_of(visual.geometry):
                    own, corners = _simplified(mesh.apply_transform(visual.origin), link)
                    own["rgb"] = (
                        255 * colour.rgba[:3] if colour else mesh.visual.material.main_color[:3]
                    )
                    vertices.append(own)
                    faces.append(corners + count)
                    count += len(own)
        self.vertices, self.faces = np.concatenate(vertices), np.concatenate(faces).astype("<u4")

    def packed(self) -> bytes:
        """The number of vertices, the vertices, and the faces."""
        count = np.array(len(self.vertices), "<u4")
        return count.tobytes() + self.vertices.tobytes() + self.faces.tobytes()

    def links_at(self, joints: np.ndarray) -> np.ndarray:
        """(links, 4, 4) in the base frame, for the values of `names.JOINTS`."""
        return self._frames(joints, LINKS, names.BASE_FRAME)

    def hand_at(self, grip: Pose, finger_gap: float) -> np.ndarray:
        """Likewise for `HAND_LINKS`, with the grip site at this pose."""
        joints = np.append(np.zeros(7), [finger_gap / 2] * 2)
        return grip.matrix @ self._frames(joints, HAND_LINKS, "grip")

    def _frames(self, joints: np.ndarray, links: tuple[str, ...], parent: str) -> np.ndarray:
        with self._lock:
            self._urdf.update_cfg(dict(zip(names.JOINTS, joints, strict=True)))
            return np.array([self._urdf.get_transform(link, parent) for link in links])


def _meshes_of(geometry: yourdfpy.Geometry) -> list[Any]:
    if geometry.mesh is not None:
        return trimesh.load_scene(geometry.mesh.filename.removeprefix("file://")).dump()
    if geometry.box is not None:
        return [trimesh.creation.box(geometry.box.size)]
    return [trimesh.creation.cylinder(geometry.cylinder.radius, geometry.cylinder.length)]


def _simplified(mesh: trimesh.Trimesh, link: str) -> tuple[np.ndarray, np.ndarray]:
    """The meshes are drawn for close-ups, and a browser may have no GPU."""
    voxel, normals = _FINGER_VOXEL if "finger" in link else _VOXEL, mesh.vertex_normals
    cells = np.floor(mesh.vertices / voxel).astype(np.int64) @ (1, 2**20, 2**40)
    _, merged, counts = np.unique(cells, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), 6))
    np.add.at(sums, merged, np.hstack([mesh.vertices, normals]))
    vertices = np.zeros(len(counts), VERTEX)
    vertices["xyz"], vertices["link"] = sums[:, :3] / counts[:, None], LINKS.index(link)
    vertices["normal"][:, :3] = 127 * trimesh.unitize(sums[:, 3:])
    faces = merged[mesh.faces]
    return vertices, faces[(faces != np.roll(faces, 1, 1)).all(1)]
