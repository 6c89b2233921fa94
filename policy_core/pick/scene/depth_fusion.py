"""The depth round one point, fused over the last few frames, with the arm taken out."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import ndimage

from policy_core.geometry.virtual_camera import VirtualCamera
from policy_core.pick.config import SceneConfig
from policy_core.runtime.observation import CalibratedFrame


class Fused:
    """Each pixel's median, which noise and passing holes hardly move."""

    def __init__(
        self, camera: VirtualCamera, depths: np.ndarray, is_arm: np.ndarray, config: SceneConfig
    ) -> None:
        self._config = config
        self.camera, self.is_arm = camera, is_arm
        """Where the newest frame shows the arm."""
        counts, ordered = (depths > 0).sum(0), -np.sort(-depths, axis=0)
        self.depth = np.take_along_axis(ordered, (counts[None] - 1).clip(0) // 2, 0)[0]

    @cached_property
    def points(self) -> np.ndarray:
        return self.camera.points(self.depth)

    def beyond(self, points: np.ndarray) -> np.ndarray:
        """How far past each point the camera sees. It is minus infinity where nothing is read."""
        read, depths = self.camera.read(self._bridged, points)
        return np.where(read > 0, read - depths, -np.inf)

    def share_behind_arm(self, points: np.ndarray) -> float:
        """Behind it, or in the stereo shadow beside it."""
        is_shaded = ndimage.maximum_filter(self.is_arm, 2 * self._config.stereo_shadow + 1) & (
            self._bridged == 0
        )
        return float(self.camera.read(self.is_arm | is_shaded, points)[0].mean())

    @cached_property
    def _bridged(self) -> np.ndarray:
        distances, nearest = ndimage.distance_transform_edt(self.depth == 0, return_indices=True)
        return np.where(distances <= self._config.bridged_hole, self.depth[tuple(nearest)], 0)


class DepthFusion:
    def __init__(self, point: np.ndarray, config: SceneConfig) -> None:
        self._point, self._config = point, config
        self._depths: deque[np.ndarray] = deque(maxlen=self._config.fused_frames)

    def add(self, frame: CalibratedFrame, is_arm: Callable[[np.ndarray], np.ndarray]) -> None:
        """`is_arm` tells which of some points belong to the arm, or to what it carries."""
        self._camera = camera = VirtualCamera(frame.camera_pose.position, self._point)
        depth = frame.through(camera)[1]
        on_arm = np.zeros(depth.shape, bool)
        on_arm[depth > 0] = is_arm(camera.points(depth))
        # Readings on the arm's outline lie anywhere between it and what is behind.
        self._is_arm = ndimage.maximum_filter(on_arm, 3)
        self._depths.append(depth * ~self._is_arm)

    def fused(self) -> Fused:
        return Fused(self._camera, np.array(self._depths), self._is_arm, self._config)

    def forget(self) -> None:
        self._depths.clear()
