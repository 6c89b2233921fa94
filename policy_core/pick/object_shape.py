"""The target's shape as the camera saw it before the grasp, and a search for it in later depth."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from policy_core.gaze import Gaze
from policy_core.pick.survey import Fused

_ANGLES = np.arange(24) * np.pi / 24
_AXES = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_ABOVE_SUPPORT = 0.008  # Metres. A lower point may be the table's.
_FEWEST_POINTS, _MOST_POINTS = 5, 200
_WITHIN_OUTLINE = 0.96  # The share of the points. The rest may be noise or the mask's spill.
_SAME_SURFACE = 0.012  # Metres along a ray.
_LATTICE = 0.008


class Match(NamedTuple):
    """Shares of the object's points. The rest are hidden or among holes."""

    seen: np.ndarray
    seen_through: np.ndarray


@dataclass(frozen=True, eq=False)
class ObjectShape:
    foot: np.ndarray
    """Under the middle of its top, where the camera saw it."""
    points: np.ndarray
    """(N, 3), from the foot."""

    @staticmethod
    def of(fused: Fused, gaze: Gaze, mask: np.ndarray, foot: np.ndarray) -> ObjectShape | None:
        """`mask` is a picture of `gaze`. None if too little of the object gives depth."""
        points = fused.points[gaze.read(mask, fused.points)[0] > 0.5] - foot
        points = points[points[:, 2] > _ABOVE_SUPPORT]
        if len(points) < _FEWEST_POINTS:
            return None
        return ObjectShape(foot, points[:: 1 + len(points) // _MOST_POINTS])

    @cached_property
    def height(self) -> float:
        return float(np.quantile(self.points[:, 2], _WITHIN_OUTLINE))

    def outside(self, offsets: np.ndarray) -> np.ndarray:
        """Metres by which these offsets from the foot lie outside its footprint, or negative."""
        return (np.abs(offsets[..., :2] @ _AXES) - self._half_widths).max(-1)

    @cached_property
    def footprint(self) -> np.ndarray:
        """(N, 3), a lattice over it at the height of the foot."""
        steps = int(self._half_widths.max() / _LATTICE)
        lattice = np.mgrid[-steps : steps + 1, -steps : steps + 1, :1].reshape(3, -1).T * _LATTICE
        return lattice[self.outside(lattice) <= 0]

    def match(self, fused: Fused, feet: np.ndarray, lowest: float, highest: float) -> Match:
        """How well the depth shows the part between these heights, standing at each foot."""
        part = self.points[(lowest <= self.points[:, 2]) & (self.points[:, 2] <= highest)]
        beyond = fused.beyond(feet[..., None, :] + part)
        # A low point must not be matched by the table under it.
        tolerance, count = np.minimum(_SAME_SURFACE, 0.6 * part[:, 2]), max(len(part), 1)
        seen, through = np.abs(beyond) < tolerance, beyond >= tolerance
        return Match(seen.sum(-1) / count, through.sum(-1) / count)

    @cached_property
    def _half_widths(self) -> np.ndarray:
        """The far side is unseen, and is taken to mirror the near one."""
        return np.quantile(np.abs(self.points[:, :2] @ _AXES), _WITHIN_OUTLINE, axis=0)
