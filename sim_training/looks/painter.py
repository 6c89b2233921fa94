"""Changes a scene's colours, textures, light and props in its MuJoCo model, for both renderers."""

from __future__ import annotations

import numpy as np

from sim_training.looks import Look
from sim_training.simulator.renderers import texture_pixels
from sim_training.simulator.scene import PAINT_SIDE, PAINTS, PROPS, Scene

_RESTORED = ("geom_rgba", "geom_matid", "geom_quat", "light_dir", "light_diffuse")


def pattern(rng: np.random.Generator, side: int) -> np.ndarray:
    """Stripes, checks, rings or speckle in two colours. The training overlays use none of these."""
    y, x = np.mgrid[:side, :side] / side
    angle, waves = rng.uniform(0, np.pi), rng.uniform(2, 10) * 2 * np.pi
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    fields = (
        np.sin(waves * along),
        np.sin(waves * along) * np.sin(waves * across),
        np.sin(waves * np.hypot(x - rng.random(), y - rng.random())),
        rng.normal(size=(side, side)),
    )
    return rng.integers(0, 256, (2, 3), np.uint8)[(fields[rng.integers(4)] > 0).astype(int)]


class Painter:
    def __init__(self, scene: Scene) -> None:
        self._scene, model = scene, scene.model
        self._stock = {name: getattr(model, name).copy() for name in _RESTORED}
        self._props = [model.geom(f"prop{index}") for index in range(PROPS)]
        self._hidden = self._props[0].pos.copy()
        self._materials = np.array([model.material(f"paint{i}").id for i in range(PAINTS)])
        self._textures = [model.texture(f"paint{index}").id for index in range(PAINTS)]
        self._pedestal = np.isin(model.geom_bodyid, scene.subtree("fixed_mount0_base"))
        self._opaque = np.flatnonzero(model.geom_rgba[:, 3] == 1)

    def apply(self, look: Look, rng: np.random.Generator) -> list[int]:
        """Paint the scene for one episode, and return the textures that changed."""
        model = self._scene.model
        for name, values in self._stock.items():
            getattr(model, name)[:] = values
        if look.paint != "stock":
            model.light_dir[:, :2] = rng.uniform(-0.6, 0.6, 2)
            model.light_dir[:] /= np.linalg.norm(model.light_dir, axis=1, keepdims=True)
            model.light_diffuse[:] = rng.uniform(0.3, 0.9) * rng.uniform(0.8, 1.2, 3)
        if look.paint == "tints":
            self._tint(rng)
        self._place_props(rng, int(rng.integers(PROPS + 1)) if look.props else 0)
        if look.props and rng.random() < 0.5:
            self._bolt_to_table(rng)
        return self._texture(rng) if look.paint == "textures" else []

    def _tint(self, rng: np.random.Generator) -> None:
        """Give about half of the bodies one plain colour each."""
        model = self._scene.model
        colours, tinted = rng.random((model.nbody, 3)), rng.random(model.nbody) < 0.5
        geoms = self._opaque[tinted[model.geom_bodyid[self._opaque]]]
        model.geom_rgba[geoms, :3] = colours[model.geom_bodyid[geoms]]
        model.geom_matid[geoms] = -1

    def _texture(self, rng: np.random.Generator) -> list[int]:
        model = self._scene.model
        for texture in self._textures:
            pixels = texture_pixels(model, texture)
            pixels.reshape(-1, PAINT_SIDE, PAINT_SIDE, 3)[:] = pattern(rng, PAINT_SIDE)
        by_body = rng.choice(self._materials[1:], model.nbody)
        model.geom_matid[self._opaque] = by_body[model.geom_bodyid[self._opaque]]
        model.geom_matid[model.geom("floor").id] = self._materials[0]
        model.geom_rgba[self._opaque] = 1
        return self._textures

    def _bolt_to_table(self, rng: np.random.Generator) -> None:
        """In most labs there is no pedestal, and the table runs on under the base."""
        mounting, model = self._scene.mounting, self._scene.model
        if mounting is not None:
            model.geom_rgba[self._pedestal, 3] = 0
            board = self._props[0]
            board.size = (rng.uniform(0.05, 0.3), 0.4, 0.01)
            board.pos = (-0.4 - board.size[0], 0, mounting.table_z - 0.011)
            board.quat, board.rgba = (1, 0, 0, 0), (*rng.random(3), 1)

    def _place_props(self, rng: np.random.Generator, count: int) -> None:
        """Props stand outside the workspace, beside and behind it, and are never touched."""
        mounting = self._scene.mounting
        for index, prop in enumerate(self._props):
            if mounting is None or index >= count:
                prop.pos = self._hidden
                continue
            radius, half_height = rng.uniform(0.015, 0.05), rng.uniform(0.01, 0.08)
            is_box = index % 2 == 0
            prop.size = (
                (radius, radius * rng.uniform(0.5, 1), half_height)
                if is_box
                else (radius, half_height, 0)
            )
            sideways = mounting.workspace[1][1] + 0.05 + 1.5 * radius + rng.uniform(0, 0.12)
            x, y = rng.uniform(-0.38, 0.2), rng.choice((-1, 1)) * sideways
            prop.pos, prop.rgba = (x, y, mounting.table_z + half_height), (*rng.random(3), 1)
