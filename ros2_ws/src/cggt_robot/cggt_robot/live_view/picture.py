"""The camera's picture, turned upright, and the way between its pixels and the base frame."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose

_UP = np.array([-0.2, 0, 1])  # A camera that looks straight down has the base at the top.
_REACH = 3  # Pixels round a click, since it may land on a hole.
_NEAREST = 0.05  # Metres. A nearer point has no sensible pixel.


@dataclass(frozen=True, eq=False)
class Picture:
    """A place on the upright picture is given as shares of its width and its height."""

    rgb: np.ndarray
    depth: np.ndarray
    lens: Intrinsics
    camera: Pose

    @cached_property
    def _quarters(self) -> int:
        """Anticlockwise turns that bring it upright."""
        right, down, _ = _UP @ self.camera.rotation
        return round(np.arctan2(right, -down) / (np.pi / 2)) % 4

    @cached_property
    def _turn(self) -> np.ndarray:
        return np.linalg.matrix_power(np.array([[0, 1], [-1, 0]]), self._quarters)

    @property
    def size(self) -> tuple[int, int]:
        width, height = self.lens.width, self.lens.height
        return (height, width) if self._quarters % 2 else (width, height)

    def upright(self, image: np.ndarray) -> np.ndarray:
        return np.rot90(image, self._quarters)

    def shares_of_pixels(self, pixels: np.ndarray) -> np.ndarray:
        centred = (pixels + 0.5) / (self.lens.width, self.lens.height) - 0.5
        return centred @ self._turn.T + 0.5

    def pixel_at(self, shares: np.ndarray) -> np.ndarray:
        return ((shares - 0.5) @ self._turn + 0.5) * (self.lens.width, self.lens.height) - 0.5

    def shares_of_lines(self, lines: np.ndarray) -> np.ndarray:
        """(N, 2, 2), of those (N, 2, 3) lines that lie in front of the camera."""
        seen = self.camera.inverse().apply(lines.reshape(-1, 3)).reshape(-1, 2, 3)
        ends = seen[(seen[..., 2] > _NEAREST).all(1)].reshape(-1, 3)
        return self.shares_of_pixels(self.lens.project(ends)).reshape(-1, 2, 2)

    def point_at(self, shares: np.ndarray, table_height: float) -> np.ndarray | None:
        """Of the surface that shows there. Through a hole in the depth, it is the table's."""
        column, row = np.rint(self.pixel_at(shares)).astype(int).clip(0, self._last_pixel)
        near = tuple(slice(max(each - _REACH, 0), each + _REACH + 1) for each in (row, column))
        reads = self.depth[near][np.isfinite(self.depth[near]) & (self.depth[near] > 0)]
        ray = self.lens.rays()[row, column]
        if len(reads):
            return self.camera.apply(ray * np.sort(reads)[len(reads) // 2])
        fall, height = -self.camera.rotation[2] @ ray, self.camera.position[2] - table_height
        return self.camera.apply(ray * height / fall) if fall > 0 else None

    @property
    def _last_pixel(self) -> tuple[int, int]:
        return self.lens.width - 1, self.lens.height - 1


def jpeg(rgb: np.ndarray) -> bytes:
    bgr = np.ascontiguousarray(rgb[..., ::-1])
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, 88))[1].tobytes()
