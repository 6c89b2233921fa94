"""The depth round one point, fused over the last few frames, with the arm taken out."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import ndimage

from policy_core.gaze import Gaze
from policy_core.observation import Observation

FRAMES = 5
_SHADOW = 10  # Pixels, or 5 cm: a D435's baseline, for an arm halfway to the camera.
_BRIDGED = 2.5  # Pixels, or 12 mm: a hole narrower than twice this hides no object.


class Fused:
    """Each pixel's median, which noise and passing holes hardly move."""

    def __init__(self, gaze: Gaze, depths: np.ndarray, is_arm: np.ndarray) -> None:
        self.gaze, self.is_arm = gaze, is_arm
        """Where the newest frame shows the arm."""
        counts, ordered = (depths > 0).sum(0), -np.sort(-depths, axis=0)
        self.depth = np.take_along_axis(ordered, (counts[None] - 1).clip(0) // 2, 0)[0]

    @cached_property
    def points(self) -> np.ndarray:
        return self.gaze.points(self.depth)

    def beyond(self, points: np.ndarray) -> np.ndarray:
        """How far past each point the camera sees. It is minus infinity where nothing is read."""
        read, depths = self.gaze.read(self._bridged, points)
        return np.where(read > 0, read - depths, -np.inf)

    def share_behind_arm(self, points: np.ndarray) -> float:
        """Behind it, or in the stereo shadow beside it."""
        is_shaded = ndimage.maximum_filter(self.is_arm, 2 * _SHADOW + 1) & (self._bridged == 0)
        return float(self.gaze.read(self.is_arm | is_shaded, points)[0].mean())

    @cached_property
    def _bridged(self) -> np.ndarray:
        distances, nearest = ndimage.distance_transform_edt(self.depth == 0, return_indices=True)
        return np.where(distances <= _BRIDGED, self.depth[tuple(nearest)], 0)


class Survey:
    def __init__(self, point: np.ndarray) -> None:
        self._point = point
        self._depths: deque[np.ndarray] = deque(maxlen=FRAMES)

    def __len__(self) -> int:
        return len(self._depths)

    def add(self, observation: Observation, is_arm: Callable[[np.ndarray], np.ndarray]) -> None:
        """`is_arm` tells which of some points belong to the arm, or to what it carries."""
        lens, camera = observation.intrinsics, observation.camera_pose
        assert lens is not None and camera is not None
        self._gaze = gaze = Gaze(camera.position, self._point)
        depth = gaze.resample(observation.rgb, observation.depth, lens, camera)[1]
        on_arm = np.zeros(depth.shape, bool)
        on_arm[depth > 0] = is_arm(gaze.points(depth))
        # Readings on the arm's outline lie anywhere between it and what is behind.
        self._is_arm = ndimage.maximum_filter(on_arm, 3)
        self._depths.append(depth * ~self._is_arm)

    def fused(self) -> Fused:
        return Fused(self._gaze, np.array(self._depths), self._is_arm)

    def forget(self) -> None:
        self._depths.clear()
