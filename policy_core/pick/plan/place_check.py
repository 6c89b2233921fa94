"""Whether the depth shows support and room at a place. Points are as the camera sees them."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from policy_core.pick.config import PlaceConfig
from policy_core.pick.scene.object_shape import ObjectShape
from policy_core.pick.scene.view import View
from policy_core.reasons import Reason

_COMPASS = np.exp(2j * np.pi * np.arange(8) / 8)
_DISC = np.append(0, np.outer((0.005, 0.01), _COMPASS))


class PlaceCheck:
    """`place` has the x and y at which the object would land. Its support may lie at any height
    within `heights`."""

    def __init__(
        self,
        view: View,
        place: np.ndarray,
        heights: tuple[float, float],
        shape: ObjectShape,
        config: PlaceConfig,
    ) -> None:
        self._view, self._place, self._heights = view, place, heights
        self._table, self._shape, self._config = view.table, shape, config
        own = view.points - shape.foot
        is_own = (shape.outside(own) < config.own_margin) & (own[:, 2] > config.level)
        self._points = view.points[~is_own] - (*place[:2], 0)
        is_single = np.zeros(view.depth.shape, bool) if view.is_single is None else view.is_single
        self._is_single = is_single[view.depth > 0][~is_own]
        self._radii = np.hypot(*self._points[:, :2].T)

    @cached_property
    def support(self) -> float | None:
        """The height of the surface at the place, if one shows there."""
        config = self._config
        low, high = self._heights
        if self._is_own_spot:
            return float(self._shape.foot[2]) if low <= self._shape.foot[2] <= high else None
        z = self._points[:, 2]
        for radius in (config.core, 1.5 * config.core):
            near = z[(self._radii < radius) & (z > low - config.level) & (z < high + config.level)]
            if len(near) >= 3:
                level = float(np.median(near))
                return level if low <= level <= high else None
        return None

    @cached_property
    def doubt(self) -> Reason | None:
        config = self._config
        low, high = self._heights
        if high < self._table - config.level and self.support is None:
            return Reason.PLACE_UNDER_TABLE
        level = high if self.support is None else self.support
        is_on_edge = self.support is not None and not self._is_surrounded(level)
        is_where_it_stands = np.hypot(*(self._place - self._shape.foot)[:2]) < config.unmoved
        clearance = 0 if self._is_own_spot else config.clearance
        above = high if is_on_edge else level  # A rim is not its own obstacle.
        if not is_where_it_stands and self.obstacles(above, clearance) >= config.fewest_points:
            return Reason.PLACE_OCCUPIED
        if self.support is None:
            is_clear = self._share_seen_through(low) > 0.5 or self._is_own_spot
            is_over = (self._radii < config.core) & (self._points[:, 2] < low)
            is_in_the_air = is_clear or is_over.sum() >= config.fewest_points
            return Reason.PLACE_IN_THE_AIR if is_in_the_air else Reason.PLACE_UNSEEN
        if is_on_edge:
            is_seen = self._share_seen_free(level) >= config.least_seen_free
            is_raised = level > self._table + config.level
            return Reason.PLACE_ON_EDGE if is_seen and is_raised else Reason.PLACE_UNSEEN
        return (
            Reason.PLACE_UNSEEN if self._share_seen_free(level) < config.least_seen_free else None
        )

    def obstacles(self, level: float, clearance: float) -> int:
        """How many points lie this near to where the object would come down."""
        lowest = np.where(self._is_single, self._config.lowest_obstacle[1], self._lowest_obstacle)
        above = self._points[self._points[:, 2] > level + lowest]
        return int((self._shape.outside(above) < clearance).sum())

    @property
    def share_behind_arm(self) -> float:
        return self._view.share_behind_arm(self._shape.footprint + self._place)

    @cached_property
    def _is_own_spot(self) -> bool:
        """What the target stands on is hidden, and yet known to bear it."""
        config = self._config
        away = self._place - self._shape.foot
        is_on_table = self._shape.foot[2] < self._table + config.level
        is_within = is_on_table and self._shape.outside(away) < config.own_spot
        return bool(is_within or np.hypot(*away[:2]) < config.own_spot)

    def _is_surrounded(self, level: float) -> bool:
        """Whether the surface is whole at the place, and goes on past it on every side."""
        config = self._config
        if self._is_own_spot:
            return True
        x, y, z = self._points[self._radii < config.near].T
        turned = (x + 1j * y)[np.abs(z - level) < config.level] * _COMPASS[:, None]
        sides = (
            (turned.real > config.inside_edge) & (np.abs(turned.imag) < config.sector_half_width)
        ).any(1)
        if level < self._table + config.level:
            # Holes in the table are common and its edges rare, so there a drop must be seen.
            return bool((z < level - 4 * config.level).sum() < config.fewest_points) and (
                self._share_seen_through(level - 2 * config.level, 2.0) < 0.1
            )
        is_flat = bool(sides.all()) and not self._is_domed(level)
        return is_flat and self._share_seen_through(level - config.level) < config.most_seen_through

    def _share_seen_through(self, level: float, scale: float = 1.0) -> float:
        """Of a small disc at this height, the share through which the camera sees lower."""
        disc = np.column_stack([_DISC.real, _DISC.imag, 0 * _DISC.real]) * scale
        disc[:, 2] = level
        plane = np.array([*self._place[:2], 0]) + disc
        return float(np.mean(self._view.beyond(plane) > self._config.level))

    def _share_seen_free(self, level: float) -> float:
        config = self._config
        samples = self._shape.footprint + np.array([*self._place[:2], level + config.free_height])
        is_vacated = self._shape.outside(samples - self._shape.foot) < config.own_spot
        return float(np.mean(is_vacated | (self._view.beyond(samples) > -config.level)))

    def _is_domed(self, level: float) -> bool:
        """Whether the surface falls away from the place, as the top of a round object does."""
        config = self._config
        z = self._points[:, 2] - level
        middle = z[(self._radii < config.dome_radii[0]) & (z > -config.level)]
        ring = z[
            (self._radii > config.dome_radii[1])
            & (self._radii < config.dome_radii[2])
            & (z > -config.core)
        ]
        return (
            min(len(middle), len(ring)) >= 3 and np.median(middle) - np.median(ring) > config.dome
        )

    @cached_property
    def _lowest_obstacle(self) -> float:
        """The table's scatter shows how noisy the depth is."""
        config = self._config
        errors = np.abs(self._points[:, 2] - self._table)
        errors = errors[errors < config.lowest_obstacle[1]]
        deviation = 1.48 * np.median(errors) if len(errors) else 0.0
        return float(np.clip(config.deviations * deviation, *config.lowest_obstacle))
