"""A robosuite task's furniture and objects, built again in franky-sim's scene."""

from __future__ import annotations

from typing import Any
from xml.etree.ElementTree import Element, SubElement

import mujoco
import numpy as np

from sim_training.simulator.renderers import texture_pixels
from sim_training.simulator.scene import ELLIPSOIDS, Scene
from sim_training.simulator.things import Things

_CONTACT = ("friction", "solref", "solimp", "condim", "contype", "conaffinity")
_UNSEEN_GROUP = 3
_ROOM_METRES = 5.0  # robosuite keeps the objects that a task lacks further off than this.


class Replica(Things):
    """Each texture becomes its mean colour. The cell lays the objects and sets `is_solved`."""

    def __init__(self, scene: Scene, origin: np.ndarray) -> None:
        """`origin` is that of robosuite's world, in the base frame."""
        model, data, self._origin = scene.model, scene.data, origin
        self.is_solved = False
        self.free: list[str] = []
        self._assets: list[Element] = []
        self._bodies: list[Element] = []
        left_out = {0, model.body_rootid[scene.arms[0].base], model.body(ELLIPSOIDS.name).id}
        for body in np.unique(model.geom_bodyid).tolist():
            is_here = np.linalg.norm(data.xpos[body]) < _ROOM_METRES
            if is_here and model.body_rootid[body] not in left_out:
                self._copy_body(scene, body)

    def add_to(self, root: Element) -> None:
        root.findall("asset")[0].extend(self._assets)
        root.findall("worldbody")[0].extend(self._bodies)

    def is_done(self, data: Any) -> bool:
        return self.is_solved

    def _copy_body(self, scene: Scene, index: int) -> None:
        model, body, pose = scene.model, scene.model.body(index), scene.data.body(index)
        place = {"pos": _text(pose.xpos + self._origin), "quat": _text(pose.xquat)}
        element = Element("body", place, name=body.name)
        if body.dofnum[0]:
            self.free.append(body.name)
            damping = _text(model.dof_damping[body.dofadr[0]])
            SubElement(element, "joint", name=body.name, type="free", damping=damping)
            inertia = {"pos": body.ipos, "quat": body.iquat, "diaginertia": body.inertia}
            SubElement(element, "inertial", _texts(inertia), mass=_text(body.mass))
        for geom in np.flatnonzero(model.geom_bodyid == index).tolist():
            SubElement(element, "geom", self._describe(scene, geom))
        self._bodies.append(element)

    def _describe(self, scene: Scene, index: int) -> dict[str, str]:
        model, geom = scene.model, scene.model.geom(index)
        kind = mujoco.mjtGeom(geom.type[0]).name.removeprefix("mjGEOM_").lower()
        values = {name: getattr(geom, name) for name in ("pos", "quat", "size", *_CONTACT)}
        values |= {"group": geom.group[0] or _UNSEEN_GROUP, "rgba": _colour(model, index)}
        named = {"type": kind, "name": "table" if index == scene.table_geom else f"replica{index}"}
        if kind == "mesh":
            mesh = model.mesh(geom.dataid[0])
            vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
            faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
            shape = _texts({"vertex": vertices, "face": faces})
            self._assets.append(Element("mesh", shape, name=named["name"], inertia="convex"))
            named["mesh"] = named["name"]
        return _texts(values) | named


def _colour(model: Any, geom: int) -> np.ndarray:
    material = model.geom_matid[geom]
    if material < 0:
        return model.geom_rgba[geom]
    texture = model.mat_texid[material, mujoco.mjtTextureRole.mjTEXROLE_RGB]
    mean = 1.0 if texture < 0 else texture_pixels(model, texture)[::8, ::8, :3].mean((0, 1)) / 255
    return np.append(model.mat_rgba[material, :3] * mean, model.geom_rgba[geom, 3])


def _text(values: Any) -> str:
    return " ".join(f"{value:.8g}" for value in np.ravel(values).tolist())


def _texts(values: dict[str, Any]) -> dict[str, str]:
    return {name: _text(value) for name, value in values.items()}
