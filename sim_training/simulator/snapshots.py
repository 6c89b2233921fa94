"""A scene's state at one step, from which an episode can carry on."""

from __future__ import annotations

from typing import NamedTuple

import mujoco
import numpy as np

from sim_training.simulator.scene import Scene

_FINGERS = 2


class Snapshot(NamedTuple):
    """It leaves out sizes and the places of fixed bodies, which a reset draws."""

    positions: np.ndarray
    velocities: np.ndarray
    openings: list[np.ndarray]
    """What each gripper has been told so far. It follows its commands a little at a time."""

    @staticmethod
    def of(scene: Scene) -> Snapshot:
        openings = [np.copy(arm.gripper.current_action) for arm in scene.arms]
        return Snapshot(scene.data.qpos.copy(), scene.data.qvel.copy(), openings)

    def flat(self) -> np.ndarray:
        openings = [np.resize(opening, _FINGERS) for opening in self.openings]
        return np.concatenate([self.positions, self.velocities, *openings])

    @staticmethod
    def from_flat(values: np.ndarray, scene: Scene) -> Snapshot:
        ends = np.cumsum([scene.model.nq, scene.model.nv])
        positions, velocities, openings = np.split(values, ends)
        return Snapshot(positions, velocities, list(openings.reshape(-1, _FINGERS)))

    def restore(self, scene: Scene) -> None:
        scene.data.qpos[:], scene.data.qvel[:] = self.positions, self.velocities
        for arm, opening in zip(scene.arms, self.openings, strict=True):
            arm.gripper.current_action = opening.copy()
        mujoco.mj_forward(scene.model, scene.data)
