"""Solid shapes that stand fast, and that a look can move and resize at any time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from policy_core.records import Vector
from sim_training.simulator.things import Things

_BELOW_THE_FLOOR = (0, 0, -2)


@dataclass(frozen=True)
class Obstacles(Things):
    """One body of this name, with a geom for each kind and size."""

    name: str
    shapes: tuple[tuple[str, Vector], ...]

    def add_to(self, root: Element) -> None:
        body = SubElement(root.findall("worldbody")[0], "body", name=self.name)
        for index, (kind, size) in enumerate(self.shapes):
            texts = {"size": " ".join(map(str, size)), "pos": " ".join(map(str, _BELOW_THE_FLOOR))}
            # Turned a little, or MuJoCo would take it for one that always has its body's axes.
            SubElement(
                body, "geom", texts, name=f"{self.name}{index}", type=kind, group="1", euler="0 0 1"
            )

    def prepare(self, model: Any) -> None:
        model.body_bvhadr[model.body(self.name).id] = -1  # Its tree of bounds would go stale.
        self.hide(model)

    def geoms(self, model: Any) -> np.ndarray:
        body = model.body(self.name)
        return body.geomadr[0] + np.arange(body.geomnum[0])

    def hide(self, model: Any) -> None:
        model.geom_pos[self.geoms(model)] = _BELOW_THE_FLOOR
        self.make_unfelt(model)

    def hide_those_touching(self, model: Any, data: Any) -> list[int]:
        """Any that was put into an arm or an object. Poses and contacts are brought up to date."""
        mujoco.mj_fwdPosition(model, data)
        touching = sorted(set(self.geoms(model).tolist()) & set(data.contact.geom.ravel().tolist()))
        if touching:
            model.geom_pos[touching] = _BELOW_THE_FLOOR
            mujoco.mj_fwdPosition(model, data)
        return touching

    def make_unfelt(self, model: Any) -> None:
        body = model.body(self.name).id
        model.body_contype[body] = model.body_conaffinity[body] = 0

    def put(
        self,
        model: Any,
        geom: int,
        size: ArrayLike,
        position: ArrayLike,
        wxyz: ArrayLike | None = None,
    ) -> None:
        model.geom_size[geom], model.geom_pos[geom] = size, position
        model.geom_rbound[geom] = model.geom_aabb[geom, 3:] = model.geom_size[geom].sum()
        if wxyz is not None:
            model.geom_quat[geom] = wxyz
        body = model.geom_bodyid[geom]
        model.body_contype[body] = model.body_conaffinity[body] = 1
