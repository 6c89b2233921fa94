"""Lift's cube, for franky-sim's table."""

from __future__ import annotations

from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from sim_training.simulator.things import Things

CUBE_HALF_SIZE = 0.021
_LIFTED = 0.04  # robosuite's test: the cube's centre this far above the table.


class Cube(Things):
    """It answers as a `Tabletop` does."""

    def __init__(self, table_centre: np.ndarray, spawn: float) -> None:
        self._centre, self._spawn = table_centre + np.array([0, 0, CUBE_HALF_SIZE]), spawn

    def add_to(self, root: Element) -> None:
        at = " ".join(map(str, self._centre))
        cube = SubElement(root.findall("worldbody")[0], "body", name="cube", pos=at)
        SubElement(cube, "freejoint", name="cube")
        shape = {"type": "box", "size": f"{CUBE_HALF_SIZE} " * 3, "condim": "4", "solref": "0.01 1"}
        SubElement(cube, "geom", shape, group="1", rgba="0.2 0.45 0.8 1")

    def place(self, model: Any, data: Any, rng: np.random.Generator) -> None:
        x, y, yaw = rng.uniform(-1, 1, 3) * (self._spawn, self._spawn, np.pi)
        cube = data.joint("cube")
        cube.qpos[:3] = self._centre + np.array([x, y, 0])
        cube.qpos[3:], cube.qvel = (np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)), 0

    def is_done(self, data: Any) -> bool:
        return bool(data.joint("cube").qpos[2] > self._centre[2] - CUBE_HALF_SIZE + _LIFTED)
