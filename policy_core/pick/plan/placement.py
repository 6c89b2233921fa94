"""Finds where an object can be set down: at the place, or at the nearest free spot."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from policy_core.pick.config import PlaceConfig
from policy_core.pick.plan.place_check import PlaceCheck
from policy_core.pick.scene.object_shape import ObjectShape
from policy_core.pick.scene.view import View
from policy_core.reasons import Reason

_COMPASS = np.array([(np.cos(each), np.sin(each), 0) for each in np.arange(8) * np.pi / 4])
_MAY_MOVE = (None, Reason.PLACE_OCCUPIED, Reason.PLACE_ON_EDGE)


@dataclass(frozen=True, eq=False)
class Placement:
    """`place` is as the camera sees it, and its support may lie at any of `heights`."""

    view: View
    place: np.ndarray
    heights: tuple[float, float]
    shape: ObjectShape
    config: PlaceConfig

    @cached_property
    def _asked(self) -> PlaceCheck:
        return self._check(self.place)

    @property
    def is_behind_arm(self) -> bool:
        return self._asked.share_behind_arm > self.config.behind_arm

    @property
    def refusal(self) -> Reason | None:
        """Of the place itself."""
        # The rest of the support may be what the arm hides.
        is_hidden = self._asked.doubt is Reason.PLACE_ON_EDGE and self.is_behind_arm
        return Reason.PLACE_UNSEEN if is_hidden else self._asked.doubt

    def spots(self) -> Iterator[np.ndarray]:
        """Where the object's foot could stand, from the nearest."""
        return itertools.islice(self._free_spots(), self.config.spots_at_point)

    def _free_spots(self) -> Iterator[np.ndarray]:
        if self.refusal not in _MAY_MOVE:
            return
        for shift in (np.zeros(3), *(r * way for r in self.config.shifts for way in _COMPASS)):
            check = self._check(self.place + shift) if shift.any() else self._asked
            if check.doubt is None and check.support is not None:
                is_dip = -self.config.snap < check.support - self.view.table < 0  # It is noise.
                yield np.append(
                    (self.place + shift)[:2], self.view.table if is_dip else check.support
                )

    def is_taken(self, view: View, spot: np.ndarray) -> bool:
        """Whether a later view shows that something has come to a spot."""
        config = self.config
        check = PlaceCheck(view, spot, self.heights, self.shape, config)
        points = check.obstacles(spot[2] + config.intruder_margin, -config.intruder_margin)
        return points >= config.intruder_points

    def _check(self, spot: np.ndarray) -> PlaceCheck:
        return PlaceCheck(self.view, spot, self.heights, self.shape, self.config)
