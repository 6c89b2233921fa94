"""Whether the depth shows support and room at a place. Points are as the camera sees them."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from policy_core.hand_shape import Hand
from policy_core.pick.object_shape import ObjectShape
from policy_core.pick.reasons import Doubt
from policy_core.pick.survey import Fused

ROOM_HEADINGS = np.arange(24) * np.pi / 24
_COMPASS = np.exp(2j * np.pi * np.arange(8) / 8)
_CORE, _NEAR = 0.016, 0.035  # Metres round the place. The least support is 4 cm across.
_DISC = np.append(0, np.outer((0.005, 0.01), _COMPASS))
_INSIDE_EDGE = 0.008  # Metres that the support must reach past the place, in every direction.
_DOME_RADII = (0.009, 0.012, 0.019)  # Metres: a middle, and a ring round it.
_DOME = 0.0035  # Metres between their heights. A ball of 7 cm has this.
_SECTOR_HALF_WIDTH = 0.012
_LEVEL = 0.007  # Metres between a point and a surface to which it belongs.
_LOWEST_OBSTACLE = (0.009, 0.02)  # Metres, in the cleanest and in the noisiest depth.
_DEVIATIONS = 3.5
_FEWEST_POINTS = 4  # That make an obstacle: about a square centimetre of it.
_OWN_MARGIN = 0.008  # Metres round the target's footprint in which points are its own.
_OWN_SPOT = 0.015  # Metres round it that it may hide, and that are taken to be as its spot is.
_UNMOVED = 0.01  # Metres from its foot, within which its standing there proves that it fits.
_CLEARANCE = 0.008  # Metres round the footprint, since a corner may fall between the points.
_FREE_HEIGHT = 0.015  # Metres above the support. An object that could hide lower is no obstacle.
_LEAST_SEEN_FREE = 0.8
_MOST_SEEN_THROUGH = 0.3


class PlaceCheck:
    """`place` has the x and y at which the object would land. Its support may lie at any height
    within `heights`, and `table` is the table's."""

    def __init__(
        self,
        fused: Fused,
        place: np.ndarray,
        heights: tuple[float, float],
        table: float,
        shape: ObjectShape,
    ) -> None:
        self._fused, self._place, self._heights = fused, place, heights
        self._table, self._shape = table, shape
        own = fused.points - shape.foot
        is_own = (shape.outside(own) < _OWN_MARGIN) & (own[:, 2] > _LEVEL)
        self._points = fused.points[~is_own] - (*place[:2], 0)
        self._radii = np.hypot(*self._points[:, :2].T)

    @cached_property
    def support(self) -> float | None:
        """The height of the surface at the place, if one shows there."""
        low, high = self._heights
        if self._is_own_spot:
            return float(self._shape.foot[2]) if low <= self._shape.foot[2] <= high else None
        z = self._points[:, 2]
        for radius in (_CORE, 1.5 * _CORE):
            near = z[(self._radii < radius) & (z > low - _LEVEL) & (z < high + _LEVEL)]
            if len(near) >= 3:
                level = float(np.median(near))
                return level if low <= level <= high else None
        return None

    @cached_property
    def doubt(self) -> Doubt | None:
        low, high = self._heights
        if high < self._table - _LEVEL and self.support is None:
            return Doubt.PLACE_UNDER_TABLE
        level = high if self.support is None else self.support
        is_on_edge = self.support is not None and not self._is_surrounded(level)
        is_where_it_stands = np.hypot(*(self._place - self._shape.foot)[:2]) < _UNMOVED
        clearance = 0 if self._is_own_spot else _CLEARANCE
        above = high if is_on_edge else level  # A rim is not its own obstacle.
        if not is_where_it_stands and self.obstacles(above, clearance) >= _FEWEST_POINTS:
            return Doubt.PLACE_OCCUPIED
        if self.support is None:
            is_clear = self._share_seen_through(low) > 0.5 or self._is_own_spot
            is_over = (self._radii < _CORE) & (self._points[:, 2] < low)
            is_in_the_air = is_clear or is_over.sum() >= _FEWEST_POINTS
            return Doubt.PLACE_IN_THE_AIR if is_in_the_air else Doubt.PLACE_UNSEEN
        if is_on_edge:
            is_seen = self._share_seen_free(level) >= _LEAST_SEEN_FREE
            is_raised = level > self._table + _LEVEL
            return Doubt.PLACE_ON_EDGE if is_seen and is_raised else Doubt.PLACE_UNSEEN
        return Doubt.PLACE_UNSEEN if self._share_seen_free(level) < _LEAST_SEEN_FREE else None

    def obstacles(self, level: float, clearance: float) -> int:
        """How many points lie this near to where the object would come down."""
        above = self._points[self._points[:, 2] > level + self._lowest_obstacle]
        return int((self._shape.outside(above) < clearance).sum())

    def room_for(self, hand: Hand, hang: float) -> np.ndarray:
        """At each of `ROOM_HEADINGS`, whether the open hand fits with its grip site this far above
        the support."""
        assert self.support is not None
        grip, lowest = self.support + hang, self.support + self._lowest_obstacle
        x, y, z = self._points[self._points[:, 2] > max(lowest, grip - hand.fingertip_reach)].T
        turned = (x + 1j * y) * np.exp(-1j * ROOM_HEADINGS)[:, None]
        along, across, is_hit = np.abs(turned.real), np.abs(turned.imag), False
        for _, high in (*hand.boxes(hand.opening), hand.wrist_boxes[0]):
            is_hit = is_hit | (along < high[0]) & (across < high[1]) & (z > grip - high[2])
        return np.sum(is_hit, 1) < _FEWEST_POINTS

    @property
    def share_behind_arm(self) -> float:
        return self._fused.share_behind_arm(self._shape.footprint + self._place)

    @cached_property
    def _is_own_spot(self) -> bool:
        """What the target stands on is hidden, and yet known to bear it."""
        away = self._place - self._shape.foot
        is_on_table = self._shape.foot[2] < self._table + _LEVEL
        is_within = is_on_table and self._shape.outside(away) < _OWN_SPOT
        return bool(is_within or np.hypot(*away[:2]) < _OWN_SPOT)

    def _is_surrounded(self, level: float) -> bool:
        """Whether the surface is whole at the place, and goes on past it on every side."""
        if self._is_own_spot:
            return True
        x, y, z = self._points[self._radii < _NEAR].T
        turned = (x + 1j * y)[np.abs(z - level) < _LEVEL] * _COMPASS[:, None]
        sides = ((turned.real > _INSIDE_EDGE) & (np.abs(turned.imag) < _SECTOR_HALF_WIDTH)).any(1)
        if level < self._table + _LEVEL:
            # Holes in the table are common and its edges rare, so there a drop must be seen.
            return bool((z < level - 4 * _LEVEL).sum() < _FEWEST_POINTS) and (
                self._share_seen_through(level - 2 * _LEVEL, 2.0) < 0.1
            )
        is_flat = bool(sides.all()) and not self._is_domed(level)
        return is_flat and self._share_seen_through(level - _LEVEL) < _MOST_SEEN_THROUGH

    def _share_seen_through(self, level: float, scale: float = 1.0) -> float:
        """Of a small disc at this height, the share through which the camera sees lower."""
        disc = np.column_stack([_DISC.real, _DISC.imag, 0 * _DISC.real]) * scale
        disc[:, 2] = level
        plane = np.array([*self._place[:2], 0]) + disc
        return float(np.mean(self._fused.beyond(plane) > _LEVEL))

    def _share_seen_free(self, level: float) -> float:
        samples = self._shape.footprint + np.array([*self._place[:2], level + _FREE_HEIGHT])
        is_vacated = self._shape.outside(samples - self._shape.foot) < _OWN_SPOT
        return float(np.mean(is_vacated | (self._fused.beyond(samples) > -_LEVEL)))

    def _is_domed(self, level: float) -> bool:
        """Whether the surface falls away from the place, as the top of a round object does."""
        z = self._points[:, 2] - level
        middle = z[(self._radii < _DOME_RADII[0]) & (z > -_LEVEL)]
        ring = z[(self._radii > _DOME_RADII[1]) & (self._radii < _DOME_RADII[2]) & (z > -_CORE)]
        return min(len(middle), len(ring)) >= 3 and np.median(middle) - np.median(ring) > _DOME

    @cached_property
    def _lowest_obstacle(self) -> float:
        """The table's scatter shows how noisy the depth is."""
        errors = np.abs(self._points[:, 2] - self._table)
        errors = errors[errors < _LOWEST_OBSTACLE[1]]
        deviation = 1.48 * np.median(errors) if len(errors) else 0.0
        return float(np.clip(_DEVIATIONS * deviation, *_LOWEST_OBSTACLE))
