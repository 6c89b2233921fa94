"""Objects that a task adds to robosuite's scene, or changes in it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from policy_core.records import Vector


class Things:
    """Each hook does nothing until it is overridden. `model` and `data` are MuJoCo's.

    Whatever an episode draws must come from `rng`. A task makes one of them its target by naming
    its body among its concepts.
    """

    def add_to(self, root: Element) -> None:
        """Add assets and bodies to the MJCF, solid or not, before it is compiled.

        In robosuite only geoms of group 0 have mass, and only those of group 1 are drawn.
        """

    def prepare(self, model: Any) -> None:
        """Once, after it is compiled."""

    def speed_up(self, model: Any) -> None:
        """Once, outside stock robosuite: switch on any short cuts in the physics."""

    def shape(self, model: Any, rng: np.random.Generator) -> None:
        """Draw an episode's sizes, before robosuite places its own objects."""

    def place(self, model: Any, data: Any, rng: np.random.Generator) -> None:
        """Draw an episode's poses, after it has."""


@dataclass(frozen=True)
class ResizedBoxes(Things):
    """Boxes of robosuite's, with the range of each one's half-sizes."""

    sizes: dict[str, tuple[float, float]]

    def prepare(self, model: Any) -> None:
        # Collision bounds were compiled for one size, and must hold the largest.
        model.geom_rbound[:] *= 1.1
        model.geom_aabb[:, 3:] *= 1.1
        model.bvh_aabb[: model.nbvhstatic, 3:] *= 1.1

    def shape(self, model: Any, rng: np.random.Generator) -> None:
        for name, (smallest, largest) in self.sizes.items():
            geoms = model.geom_bodyid == model.body(name).id
            model.geom_size[geoms] = rng.uniform(smallest, largest, 3)


@dataclass(frozen=True)
class ScaledBodies(Things):
    """Bodies of boxes and cylinders, each stretched along its own axes."""

    scales: dict[str, Vector]

    def add_to(self, root: Element) -> None:
        for body in (each for each in root.iter("body") if each.get("name") in self.scales):
            scale = self.scales[body.attrib["name"]]
            for part in (*body.iter("geom"), *body.iter("site")):
                for key in {"size", "pos"} & set(part.keys()):
                    values = np.array(part.attrib[key].split(), float)
                    is_round = len(values) < 3  # A cylinder has a radius and a half-height.
                    values *= scale[:: 1 + is_round][: len(values)]
                    part.set(key, " ".join(map(str, values)))

    def place(self, model: Any, data: Any, rng: np.random.Generator) -> None:
        """robosuite has placed a taller object as low as its own."""
        for body in range(model.nbody):
            height = self.scales.get(model.body(body).name, (1, 1, 1))[2]
            if height > 1 and model.body_jntnum[body]:
                half = model.geom_aabb[model.geom_bodyid == body, 5].max()
                data.qpos[model.jnt_qposadr[model.body_jntadr[body]] + 2] += half * (1 - 1 / height)
