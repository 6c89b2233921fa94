"""Objects that stand about the scene. Props are out of reach, and clutter is solid."""

from __future__ import annotations

import mujoco
import numpy as np

from policy_core.geometry.camera import Camera
from sim_training.randomisation import Look
from sim_training.randomisation.supports import supports
from sim_training.simulator.scene import ELLIPSOIDS, PROPS, Scene

_CLEAR_OF_CONCEPTS = 0.07  # Metres from a piece of clutter's edge.
_TRIES = 200


class Props:
    def __init__(self, scene: Scene) -> None:
        self._scene, model = scene, scene.model
        self._props = [model.geom(f"prop{index}") for index in range(PROPS)]
        self._hidden = self._props[0].pos.copy()
        self._pedestal = np.isin(model.geom_bodyid, scene.subtree("fixed_mount0_base"))

    def furnish(self, look: Look, rng: np.random.Generator) -> None:
        self._place_props(rng, int(rng.integers(PROPS + 1)) if look.props else 0)
        if look.props and rng.random() < 0.5:
            self._bolt_to_table(rng)
        ELLIPSOIDS.hide(self._scene.model)

    def scatter_clutter(self, camera: Camera, rng: np.random.Generator) -> None:
        """Ellipsoids, which training never shows, anywhere in the view."""
        scene, waiting = self._scene, list(ELLIPSOIDS.geoms(self._scene.model))
        axes = 2 if scene.task.has_table else 3
        taken = list(scene.landmarks()[:, :axes])
        for point in supports(scene, camera, rng.permutation(32**2)[:_TRIES], 32):
            size = rng.uniform(0.015, 0.04, 3)
            if np.linalg.norm(taken - point[:axes], axis=1).min() > _CLEAR_OF_CONCEPTS + size.max():
                piece = waiting[-1]
                ELLIPSOIDS.put(scene.model, piece, size, point + size * (0, 0, 1))
                scene.model.geom_rgba[piece] = (*rng.random(3), 1)
                if scene.task.has_table and ELLIPSOIDS.hide_those_touching(scene.model, scene.data):
                    continue
                waiting.pop()
                taken.append(point[:axes])
                if not waiting:
                    break
        if not scene.task.has_table:  # What floats may lie within an arm, so it is not felt.
            ELLIPSOIDS.make_unfelt(scene.model)
        mujoco.mj_kinematics(scene.model, scene.data)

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
            half_width = max(-mounting.workspace[0][1], mounting.workspace[1][1])
            sideways = half_width + 0.05 + 1.5 * radius + rng.uniform(0, 0.12)
            x, y = rng.uniform(-0.38, 0.2), rng.choice((-1, 1)) * sideways
            prop.pos, prop.rgba = (x, y, mounting.table_z + half_height), (*rng.random(3), 1)
