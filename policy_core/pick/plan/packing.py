"""Finds where an object can be set down within a region: a tray, a bin, or a patch of table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from policy_core.geometry.region import Region
from policy_core.pick.plan.placement import Placement
from policy_core.reasons import Reason

_CELL = 0.008  # Metres, of the height map.
_RUNG = 0.01  # Metres between the heights at which a cell is tested for unseen space.
_STRIDE = 3  # Cells between two spots, at most.


@dataclass(frozen=True, eq=False)
class Packing(Placement):
    """The lowest spots come first. Of those the furthest from the camera do, since an object hides
    what lies behind it. Only within a wall may one object be laid on another."""

    region: Region

    @property
    def is_behind_arm(self) -> bool:
        cells = self._cells[self.region.outside(self._cells) < 0]
        return len(cells) > 0 and self.view.share_behind_arm(cells) > self.config.behind_arm

    @property
    def refusal(self) -> Reason | None:
        if len(self._spots):
            return None
        is_unseen = self._floor is None or self.is_behind_arm
        return Reason.PLACE_UNSEEN if is_unseen else Reason.PLACE_FULL

    def spots(self) -> Iterator[np.ndarray]:
        return iter(self._spots[: self.config.spots_in_region])

    @cached_property
    def _cells(self) -> np.ndarray:
        """(rows, columns, 3), on the region's surface."""
        (x, y), (last_x, last_y) = self.region.bounds
        grid = np.mgrid[x:last_x:_CELL, y:last_y:_CELL]
        return np.insert(np.moveaxis(grid, 0, -1), 2, self.region.height, axis=2)

    @cached_property
    def _points(self) -> np.ndarray:
        """The object itself will have gone."""
        points, shape = self.view.cloud[self.view.is_solid], self.shape
        is_own = shape.outside(points - shape.foot) < self.config.own_margin
        return points[(self.region.outside(points) < 0) & ~is_own]

    @cached_property
    def _floor(self) -> float | None:
        """The lowest broad surface near the region's height."""
        (low, high), config, z = self.heights, self.config, self._points[:, 2]
        z = z[(z > low) & (z < high + config.thickest_floor * (self.region.rim is not None))]
        if len(z) < 4 * config.fewest_points:
            return None
        return float(np.median(z[z < np.quantile(z, 0.2) + config.level]))

    @cached_property
    def _spots(self) -> np.ndarray:
        config, cells, floor, rim = self.config, self._cells, self._floor, self.region.rim
        if floor is None:
            return np.zeros((0, 3))
        under, near = self._footprint(0), self._footprint(config.clearance_in_region)
        tops = np.full(cells.shape[:2], floor)
        indices = np.rint((self._points - cells[0, 0])[:, :2] / _CELL).astype(int)
        np.maximum.at(
            tops, tuple(indices.clip(0, np.subtract(tops.shape, 1)).T), self._points[:, 2]
        )
        rest = ndimage.maximum_filter(tops, footprint=near, mode="nearest")
        rest[rest < floor + config.lowest_in_region] = floor
        highest = floor if rim is None else max(floor, rim - max(self.shape.height / 2, _RUNG))
        unseen, is_void = self._unseen_tops(floor, highest), self._is_void(floor)
        hidden = ndimage.percentile_filter(unseen, 100 * config.least_seen_free, footprint=under)
        is_in = (self.region.outside(cells) < 0) & ~is_void
        fits = ndimage.binary_erosion(is_in, under) & (rest <= highest)
        fits &= hidden < rest + config.free_height
        # The less room there is, the closer together are the spots that are tried.
        stride = int(np.clip(np.sqrt(fits.sum() / config.spots_in_region), 0, _STRIDE - 1)) + 1
        is_tried = np.zeros_like(fits)
        is_tried[::stride, ::stride] = True
        spots = np.dstack([cells[..., :2], rest])[
            fits & is_tried if (fits & is_tried).any() else fits
        ]
        distances = np.hypot(*(spots - self.view.camera.eye)[:, :2].T)
        return spots[np.lexsort((-distances, np.rint(spots[:, 2] / _RUNG)))]

    def _footprint(self, margin: float) -> np.ndarray:
        steps = int((np.abs(self.shape.footprint).max() + margin) / _CELL) + 1
        offsets = np.moveaxis(np.mgrid[-steps : steps + 1, -steps : steps + 1], 0, -1) * _CELL
        return self.shape.outside(offsets) <= margin

    def _unseen_tops(self, floor: float, highest: float) -> np.ndarray:
        """For each cell, the height below which something could stand unseen."""
        config, tops = self.config, np.full(self._cells.shape[:2], floor)
        for height in np.arange(floor, highest + 2 * _RUNG, _RUNG) + config.free_height:
            tops[self.view.beyond(self._at(height)) <= -config.level] = height
        return tops

    def _is_void(self, floor: float) -> np.ndarray:
        """Where the camera sees lower than the floor, as past the table's edge."""
        is_through = self.view.beyond(self._at(floor - 3 * self.config.level)) > 0
        return ndimage.binary_opening(is_through)

    def _at(self, height: float) -> np.ndarray:
        return self._cells * (1, 1, 0) + (0, 0, height)
