"""Any calibrated camera, turned about its own centre to look at a point, levelled and zoomed.

That is a homography, so it makes no holes, and the camera's distance, roll and azimuth drop out.
Its frame has its origin at the point, z up, x to the picture's right and y away.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose, heading, yawed

SIDE = 64
"""Pixels, unless a camera says otherwise."""
FIELD = 0.3
"""Metres that such a picture spans at the point."""

_TABLE_SEARCH = 0.035
_TABLE_THICKNESS = 0.008
_LEAST_TABLE_SHARE = 0.08
_LEVEL_STEP, _PEAK_STEPS = 0.002, 15  # Surfaces less than 15 mm apart are one.
_RIVAL_SHARE = 0.4  # Of the widest surface's pixels, that another needs to be taken for the table.


@dataclass(frozen=True, eq=False)
class VirtualCamera:
    """`eye` is the camera's position."""

    eye: np.ndarray
    point: np.ndarray
    side: int = SIDE
    pixel: float = FIELD / SIDE
    """Metres that a pixel spans at the point."""

    @cached_property
    def steps(self) -> np.ndarray:
        """Metres from the point to each row or column."""
        return ((np.arange(self.side) - self._centre) * self.pixel).astype(np.float32)

    @property
    def _centre(self) -> float:
        return (self.side - 1) / 2

    @cached_property
    def distance(self) -> float:
        return max(1e-3, math.dist(self.eye, self.point))

    @cached_property
    def pitch(self) -> float:
        """Radians below the horizon."""
        return math.atan2(self.eye[2] - self.point[2], math.dist(self.eye[:2], self.point[:2]))

    @cached_property
    def frame(self) -> Pose:
        return Pose(self.point, yawed(heading(self.point - self.eye) - math.pi / 2))

    @cached_property
    def optical(self) -> Pose:
        """The turned camera."""
        sin, cos = math.sin(self.pitch), math.cos(self.pitch)
        pitched = np.array([[1, 0, 0], [0, -sin, cos], [0, -cos, -sin]])
        return Pose(self.eye, self.frame.rotation @ pitched)

    @property
    def focal(self) -> float:
        return self.distance / self.pixel

    @cached_property
    def lens(self) -> Intrinsics:
        focal, centre, side = self.focal, self._centre, self.side
        return Intrinsics(width=side, height=side, fx=focal, fy=focal, cx=centre, cy=centre)

    def resample(
        self, rgb: np.ndarray, depth: np.ndarray, lens: Intrinsics, camera: Pose
    ) -> tuple[np.ndarray, np.ndarray]:
        """Colour and depth as the turned camera has them. Beyond the frame there is no reading."""
        pixels, inside, stretch = self.sources(lens, camera)
        read = depth[pixels]
        read = np.where(inside & np.isfinite(read) & (read > 0), read / stretch, 0)
        return rgb[pixels] * inside[..., None], read.astype(np.float32)

    def sources(
        self, lens: Intrinsics, camera: Pose
    ) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray, np.ndarray]:
        """For each of its pixels: the real camera's row and column, whether those are in the
        frame, and the real camera's depth over its own."""
        turn, slopes = camera.rotation.T @ self.optical.rotation, self.steps / self.distance
        x, y, z = (row[0] * slopes + (row[1] * slopes + row[2])[:, None] for row in turn)
        z = np.maximum(z, 1e-6)
        columns, rows = np.rint(x / z * lens.fx + lens.cx), np.rint(y / z * lens.fy + lens.cy)
        inside = (columns >= 0) & (columns < lens.width) & (rows >= 0) & (rows < lens.height)
        return ((rows * inside).astype(int), (columns * inside).astype(int)), inside, z

    def paint(self, picture: np.ndarray, lens: Intrinsics, camera: Pose) -> np.ndarray:
        """One of its pictures in the real camera's own pixels, with 0 all round it."""
        painted, turn = np.zeros((lens.height, lens.width), "f4"), self.optical.rotation.T
        turn = turn @ camera.rotation
        lit = np.argwhere(picture > 0.02)
        if not len(lit):
            return painted
        (top, left), (bottom, right) = lit.min(0) - 1, lit.max(0) + 1
        corners = np.array([(x, y) for x in (left, right) for y in (top, bottom)])
        rays = np.column_stack([(corners - self._centre) / self.focal, np.ones(4)]) @ turn
        pixels = lens.project(np.maximum(rays, (-np.inf, -np.inf, 1e-3)))
        size = (lens.width, lens.height)
        low, high = (end.clip(0, size).astype(int) for end in (pixels.min(0), pixels.max(0) + 1))
        across = (np.arange(low[0], high[0]) - lens.cx) / lens.fx
        down = (np.arange(low[1], high[1]) - lens.cy) / lens.fy
        x, y, z = (row[0] * across + (row[1] * down + row[2])[:, None] for row in turn)
        at = np.stack([y, x]) * (self.focal / np.maximum(z, 1e-6)) + self._centre
        painted[low[1] : high[1], low[0] : high[0]] = ndimage.map_coordinates(picture, at, order=1)
        return painted

    def heights(self, depth: np.ndarray) -> np.ndarray:
        """The z of each pixel of a resampled depth image."""
        falls = self.steps / self.distance * math.cos(self.pitch) + math.sin(self.pitch)
        return self.eye[2] - depth * falls[:, None]

    @cached_property
    def rays(self) -> np.ndarray:
        """(side, side, 3). From the eye, each pixel's point lies at its depth times its ray."""
        slopes, (right, down, ahead) = self.steps / self.distance, self.optical.rotation.T
        return slopes[:, None] * right + slopes[:, None, None] * down + ahead

    def read(self, picture: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What a picture holds along the ray to each point, or 0 outside it, and the points' own
        depths."""
        seen = self.optical.inverse().apply(points)
        depths = np.maximum(seen[..., 2], 1e-3)
        pixels = np.rint(seen[..., :2] / depths[..., None] * self.focal + self._centre)
        columns, rows = np.moveaxis(pixels.clip(-1, self.side).astype(int) + 1, -1, 0)
        return np.pad(picture, 1)[rows, columns], depths

    def points(self, depth: np.ndarray) -> np.ndarray:
        """(N, 3), of the pixels that have a reading."""
        rows, columns = np.nonzero(depth)
        rays = np.column_stack(
            [self.steps[columns], self.steps[rows], np.full(len(rows), self.distance)]
        )
        return self.optical.apply(rays * (depth[rows, columns, None] / self.distance))

    def table_level(
        self, depth: np.ndarray, expected: float, search: float = _TABLE_SEARCH
    ) -> float | None:
        """The table's height in a resampled depth image, if it shows this near the expected one.

        Of several wide surfaces, such as a second desk, it is the one nearest to that height.
        """
        heights = np.sort(self.heights(depth)[::2, ::2][depth[::2, ::2] > 0])
        levels = expected + np.linspace(-search, search, 1 + 2 * round(search / _LEVEL_STEP))
        ends = np.searchsorted(heights, levels + np.array([[-1], [1]]) * _TABLE_THICKNESS)
        counts, least = ends[1] - ends[0], _LEAST_TABLE_SHARE * max(len(heights), self.side)
        is_peak = counts == ndimage.maximum_filter1d(counts, _PEAK_STEPS)
        levels = levels[is_peak & (counts >= max(least, _RIVAL_SHARE * counts.max()))]
        if not len(levels):
            return None
        level = float(levels[np.abs(levels - expected).argmin()])
        for reach in (1.5 * _TABLE_THICKNESS, _TABLE_THICKNESS):
            near = heights[np.abs(heights - level) < reach]
            level = float(near[len(near) // 2])
        return level
