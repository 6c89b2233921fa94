"""A part of a level surface, such as a tray's floor or a patch of the table."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from policy_core.geometry.pose import Pose, level_axes
from policy_core.records import Record

_AXES = level_axes(24, 2 * np.pi)


class Region(Record):
    """The convex outline of `corners`, as seen from above. Lengths are in metres."""

    corners: tuple[tuple[float, float], ...] = Field(min_length=3, max_length=64)
    height: float = 0.0
    """Of the surface."""
    rim: float | None = None
    """The height of a wall that stands all round it, if there is one."""

    @model_validator(mode="after")
    def _has_area(self) -> Region:
        if np.linalg.matrix_rank(np.subtract(self.corners, self.corners[0]), 1e-6) < 2:
            raise ValueError("a region's corners must not lie on one line")
        return self

    @staticmethod
    def box(low: ArrayLike, high: ArrayLike, height: float = 0.0) -> Region:
        """Between two opposite corners, of which only x and y count."""
        xs, ys = np.array([low, high], float)[:, :2].T.tolist()
        return Region(corners=tuple(itertools.product(xs, ys)), height=height)

    @staticmethod
    def around(centre: ArrayLike, radius: float) -> Region:
        point = np.asarray(centre, float)
        return Region(corners=(point[:2] + radius * _AXES.T).tolist(), height=point[2])

    @staticmethod
    def enclosing(points: np.ndarray, height: float, rim: float | None = None) -> Region:
        """Round points. It is at least a millimetre across."""
        furthest = points[(points[:, :2] @ _AXES).argmax(0), :2] + 0.0005 * _AXES.T
        return Region(corners=furthest.round(4).tolist(), height=height, rim=rim)

    @property
    def bounds(self) -> np.ndarray:
        """The least x and y, and the greatest."""
        return np.array([np.min(self.corners, 0), np.max(self.corners, 0)])

    @property
    def middle(self) -> np.ndarray:
        return np.append(self.bounds.mean(0), self.height)

    @property
    def hull(self) -> np.ndarray:
        """(N, 2): the outline's corners, anticlockwise."""
        return np.array(self.corners)[self._hull().vertices]

    @property
    def area(self) -> float:
        return float(self._hull().volume)

    def outside(self, points: ArrayLike) -> np.ndarray:
        """Metres by which each point lies outside it, or negative."""
        sides = self._hull().equations
        return (np.asarray(points)[..., :2] @ sides[:, :2].T + sides[:, 2]).max(-1)

    def tiles(self, most: float) -> list[Region]:
        """Equal boxes that cover it, with sides no longer than this."""
        low, high = self.bounds
        counts = np.ceil((high - low) / most).astype(int)
        size = (high - low) / counts
        firsts = (low + size * each for each in np.ndindex(*counts))
        return [Region.box(first, first + size, self.height) for first in firsts]

    def _hull(self) -> Any:
        from scipy.spatial import ConvexHull  # It is slow to load, and `--help` imports this.

        return ConvexHull(self.corners)

    def carried_by(self, frame: Pose) -> Region:
        """In the parent of a frame whose z points up."""
        corners = frame.apply(np.insert(self.corners, 2, self.height, axis=1))
        rise = float(corners[0, 2] - self.height)
        rim = None if self.rim is None else self.rim + rise
        moved = tuple(map(tuple, corners[:, :2].tolist()))
        return self.model_copy(update={"corners": moved, "height": self.height + rise, "rim": rim})
