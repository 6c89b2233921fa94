"""Changes a scene's colours, textures and light in its MuJoCo model, for both renderers."""

from __future__ import annotations

import mujoco
import numpy as np

from sim_training.randomisation import Look
from sim_training.randomisation.textures import draw_texture, pattern
from sim_training.simulator.renderers import texture_pixels
from sim_training.simulator.scene import PAINT_SIDE, PAINTS, Scene

_RESTORED = (
    "geom_rgba",
    "geom_matid",
    "geom_quat",
    "light_dir",
    "light_diffuse",
    "light_pos",
    "light_type",
    "light_castshadow",
)
_COLOUR_NOISE = 0.2
_TINTED_SHARES = {"tints": 0.5, "flat": 1.0}
_LIGHT_START, _LIGHT_STEP, _LIGHT_REACH = (1.0, 1.0, 4.0), 0.03, 3.0


class Painter:
    def __init__(self, scene: Scene) -> None:
        self._scene, model = scene, scene.model
        self._stock = {name: getattr(model, name).copy() for name in _RESTORED}
        self._materials = np.array([model.material(f"paint{i}").id for i in range(PAINTS)])
        self._textures = [model.texture(f"paint{index}").id for index in range(PAINTS)]
        self._opaque = np.flatnonzero(model.geom_rgba[:, 3] == 1)
        names = [model.body(body).name for body in model.geom_bodyid[self._opaque]]
        is_robot = np.array([name.startswith(("robot", "gripper")) for name in names])
        self._robot, self._surroundings = self._opaque[is_robot], self._opaque[~is_robot]

    def apply(
        self, look: Look, rng: np.random.Generator, scenery: np.random.Generator
    ) -> list[int]:
        """Paint the scene for one episode, and return the textures that changed.

        `scenery` draws what is fixed for each of a look's scenes.
        """
        model = self._scene.model
        for name, values in self._stock.items():
            getattr(model, name)[:] = values
        if look.paint != "stock":
            model.light_dir[:, :2] = rng.uniform(-0.6, 0.6, 2)
            model.light_dir[:] /= np.linalg.norm(model.light_dir, axis=1, keepdims=True)
            model.light_diffuse[:] = rng.uniform(0.3, 0.9) * rng.uniform(0.8, 1.2, 3)
        if look.paint in _TINTED_SHARES:
            self._tint(_TINTED_SHARES[look.paint], rng)
        if look.robot_colour:
            model.geom_matid[self._robot], model.geom_rgba[self._robot, :3] = -1, rng.random(3)
        if look.moving_light:
            model.light_type[:], model.light_castshadow[:] = mujoco.mjtLightType.mjLIGHT_SPOT, True
        if look.paint == "textures":
            self._cover(self._opaque, [pattern(rng, PAINT_SIDE) for _ in range(PAINTS)], rng)
        elif look.pool is not None:
            fixed = [
                draw_texture(look.pool, look.texture_folder, scenery, PAINT_SIDE)
                for _ in range(PAINTS)
            ]
            noisy = [
                (1 - _COLOUR_NOISE) * each + _COLOUR_NOISE * pattern(rng, PAINT_SIDE)
                for each in fixed
            ]
            self._cover(self._surroundings, noisy, scenery)
        else:
            return []
        return self._textures

    def move_light(self, step: int) -> None:
        """To and fro along the room's diagonal, as in RL-ViGen."""
        travelled = (_LIGHT_STEP * step + _LIGHT_REACH) % (4 * _LIGHT_REACH)
        self._scene.model.light_pos[:] = np.add(
            _LIGHT_START, _LIGHT_REACH - abs(travelled - 2 * _LIGHT_REACH)
        )
        mujoco.mj_camlight(self._scene.model, self._scene.data)

    def _tint(self, share: float, rng: np.random.Generator) -> None:
        """Give about this share of the bodies one plain colour each."""
        model = self._scene.model
        colours, tinted = rng.random((model.nbody, 3)), rng.random(model.nbody) < share
        geoms = self._opaque[tinted[model.geom_bodyid[self._opaque]]]
        model.geom_rgba[geoms, :3] = colours[model.geom_bodyid[geoms]]
        model.geom_matid[geoms] = -1

    def _cover(self, geoms: np.ndarray, images: list[np.ndarray], rng: np.random.Generator) -> None:
        """Give each body among these geoms one of the images."""
        model = self._scene.model
        for texture, image in zip(self._textures, images, strict=True):
            texture_pixels(model, texture).reshape(-1, PAINT_SIDE, PAINT_SIDE, 3)[:] = image
        by_body = rng.choice(self._materials[1:], model.nbody)
        model.geom_matid[geoms] = by_body[model.geom_bodyid[geoms]]
        model.geom_matid[model.geom("floor").id] = self._materials[0]
        model.geom_rgba[geoms] = 1
