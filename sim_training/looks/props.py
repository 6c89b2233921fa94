"""Things that stand about the scene. They are seen, in colour and in depth, and never touched."""

from __future__ import annotations

import mujoco
import numpy as np

from policy_core.camera import Camera
from sim_training.looks import Look
from sim_training.simulator.scene import CLUTTER, PROPS, Scene

_CLEAR_OF_CONCEPTS = 0.07  # Metres from a piece of clutter's edge.
_TABLE_TOPS = (0.795, 0.825)
_TRIES = 200


class Props:
    def __init__(self, scene: Scene) -> None:
        self._scene, model = scene, scene.model
        self._props = [model.geom(f"prop{index}") for index in range(PROPS)]
        self._clutter = [model.geom(f"clutter{index}") for index in range(CLUTTER)]
        self._hidden = self._props[0].pos.copy()
        self._pedestal = np.isin(model.geom_bodyid, scene.subtree("fixed_mount0_base"))

    def furnish(self, look: Look, rng: np.random.Generator) -> None:
        self._place_props(rng, int(rng.integers(PROPS + 1)) if look.props else 0)
        if look.props and rng.random() < 0.5:
            self._bolt_to_table(rng)
        for piece in self._clutter:
            piece.pos = self._hidden

    def scatter_clutter(self, camera: Camera, rng: np.random.Generator) -> None:
        """Round things, where training has only boxes and cylinders, anywhere in the view."""
        scene, waiting = self._scene, list(self._clutter)
        axes = 2 if scene.task.has_table else 3
        taken = list(scene.landmarks()[:, :axes])
        for pixel in camera.intrinsics(32).rays().reshape(-1, 3)[rng.permutation(32**2)[:_TRIES]]:
            size = rng.uniform(0.015, 0.04, 3)
            point = self._support(camera, camera.optical_pose.rotation @ pixel)
            if point is None:
                continue
            if np.linalg.norm(taken - point[:axes], axis=1).min() > _CLEAR_OF_CONCEPTS + size.max():
                piece = waiting.pop()
                piece.size, piece.pos = size, point + size * (0, 0, 1)
                piece.rgba = (*rng.random(3), 1)
                taken.append(point[:axes])
                if not waiting:
                    break
        mujoco.mj_kinematics(scene.model, scene.data)

    def _support(self, camera: Camera, ray: np.ndarray) -> np.ndarray | None:
        """Where a ray meets a table top or a bin's floor. Without either, clutter floats."""
        model, data, eye = self._scene.model, self._scene.data, np.array(camera.position)
        if not self._scene.task.has_table:
            return eye + ray * self._scene.task.depth_range[1] * 0.7
        geom, solid = np.zeros(1, np.int32), np.array([1, 0, 0, 0, 0, 0], np.uint8)
        point = eye + ray * mujoco.mj_ray(model, data, eye, ray, solid, True, -1, geom)
        is_fixed = geom[0] >= 0 and model.body_weldid[model.geom_bodyid[geom[0]]] == 0
        return point if is_fixed and _TABLE_TOPS[0] < point[2] < _TABLE_TOPS[1] else None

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
