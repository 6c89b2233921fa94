"""Fuses depth over frames in the camera's own pixels, and remembers what the arm hides."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.geometry.virtual_camera import VirtualCamera
from policy_core.pick.config import SceneConfig
from policy_core.pick.scene.view import View


class DepthMemory:
    """Each pixel holds the mean of its recent readings, and starts again when they jump."""

    def __init__(self, lens: Intrinsics, camera: Pose, stride: int, config: SceneConfig) -> None:
        self._stride, self._config = stride, config
        self._lens, self.camera = lens.strided(stride), camera
        self._shape = (self._lens.height, self._lens.width)
        self._rays = (camera.rotation @ self._lens.rays(2).reshape(-1, 3).T).astype("f4")
        self._rgb = np.zeros((*self._shape, 3), np.uint8)
        self._latest = np.zeros(self._shape, "f4")
        self.forget()

    def forget(self) -> None:
        self._frames = 0
        self._depth, self._readings, self._holes = np.zeros((3, *self._shape), "f4")
        self._is_unseen = np.ones(self._shape, bool)

    def add(
        self, rgb: np.ndarray, depth: np.ndarray, is_arm: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        """`is_arm` tells which of (3, N) points belong to the arm, or to what it carries."""
        config, every = self._config, np.s_[:: self._stride, :: self._stride]
        depth = np.nan_to_num(depth[every].astype("f4"), nan=0, posinf=0, neginf=0).clip(0)
        is_hidden = self._silhouette(depth, is_arm)
        self._latest = depth = depth * ~is_hidden
        is_read, change = depth > 0, depth - self._depth
        is_same = np.abs(change) < config.jump + config.jump_at_one_metre * depth * depth
        readings = np.minimum(self._readings * is_same + 1, config.fused_frames + 2)
        self._readings = np.where(is_read, readings, self._readings)
        self._depth += change * is_read / readings
        is_shown = is_read | (self._depth == 0) & ~is_hidden
        np.copyto(self._rgb, rgb[every], where=is_shown[..., None])
        self._is_unseen &= is_hidden
        self._frames = min(self._frames + 1, config.fused_frames)
        self._holes += (~(is_read | is_hidden) - self._holes) / self._frames

    def view(self, camera: VirtualCamera, table: float) -> View:
        pixels, inside, stretch = camera.sources(self._lens, self.camera)
        depth = (self._depth[pixels] * inside / stretch).astype("f4")
        rgb, is_arm = self._rgb[pixels] * inside[..., None], self._is_unseen[pixels] & inside
        is_single = self._readings[pixels] < min(2, self._frames)
        return View(camera, rgb, depth, is_arm, table, self._holes[pixels], is_single)

    def latest_beyond(self, points: np.ndarray) -> np.ndarray:
        """How far past each point the newest frame reads. It is NaN at holes and on the arm."""
        seen = self.camera.inverse().apply(points)
        pixels, is_inside = self._lens.pixels_of(seen)
        read = self._latest[tuple((pixels * is_inside[:, None]).T[::-1])]
        return np.where(is_inside & (read > 0), read - seen[:, 2], np.nan)

    def _silhouette(
        self, depth: np.ndarray, is_arm: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """At half the resolution. It takes in the holes on the arm, and the readings on its
        outline, which lie anywhere between it and what is behind."""
        coarse = depth[::2, ::2]
        points = self._rays * coarse.ravel() + self.camera.position.astype("f4")[:, None]
        is_on = is_arm(points).reshape(coarse.shape) & (coarse > 0)
        for _ in range(self._config.holes_on_arm):
            is_on |= _grown(is_on) & (coarse == 0)
        return _grown(is_on).repeat(2, 0).repeat(2, 1)[: len(depth), : depth.shape[1]]


def _grown(mask: np.ndarray) -> np.ndarray:
    """By a pixel all round. scipy's dilation takes ten times as long."""
    padded = np.pad(mask, 1)
    rows = padded[:-2] | padded[1:-1] | padded[2:]
    return rows[:, :-2] | rows[:, 1:-1] | rows[:, 2:]
