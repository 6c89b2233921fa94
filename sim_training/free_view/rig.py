"""The free view's camera, whose true mask lies in the picture that the policy composes."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from policy_core.free_view.cloud_memory import PointCloudMemory
from policy_core.geometry.camera import Camera
from sim_training.envs.free_rig import FreeRig
from sim_training.simulator.renderers import Picture


class FreeViewRig(FreeRig):
    """The mask is remembered as the policy's picture is, so every frame adds to it."""

    @property
    def mask_shape(self) -> tuple[int, int]:
        return self._image_size, self._image_size

    def place(self, seed: int | None, rng: Generator) -> None:
        super().place(seed, rng)
        assert self._scene.mounting is not None
        self._memory = PointCloudMemory(self._camera, self._image_size, self._scene.mounting)

    def capture(self, *, geoms: bool, camera: Camera | None = None) -> Picture:
        return super().capture(geoms=True)

    def label(self, mask: np.ndarray, depth: np.ndarray) -> np.ndarray:
        return self._memory.see(mask, depth, *self.told().values())[0]
