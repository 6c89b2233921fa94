"""The target's shape as the camera saw it before the grasp, and a search for it in later depth."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from policy_core.geometry.pose import level_axes
from policy_core.pick.config import SceneConfig
from policy_core.pick.scene.view import View

_AXES = level_axes(24)
_MOST_POINTS = 200
_LATTICE = 0.008


class Match(NamedTuple):
    """Shares of the object's points. The rest are hidden or among holes."""

    seen: np.ndarray
    seen_through: np.ndarray


@dataclass(frozen=True, eq=False)
class ObjectShape:
    foot: np.ndarray
    """Under its middle, where the camera saw it."""
    points: np.ndarray
    """(N, 3), from the foot."""
    config: SceneConfig

    @staticmethod
    def of(points: np.ndarray, foot: np.ndarray, config: SceneConfig) -> ObjectShape:
        return ObjectShape(foot, points[:: 1 + len(points) // _MOST_POINTS] - foot, config)

    @cached_property
    def height(self) -> float:
        return float(np.quantile(self.points[:, 2], self.config.within_outline))

    def outside(self, offsets: np.ndarray) -> np.ndarray:
        """Metres by which these offsets from the foot lie outside its footprint, or negative."""
        return (np.abs(offsets[..., :2] @ _AXES) - self._half_widths).max(-1)

    @cached_property
    def footprint(self) -> np.ndarray:
        """(N, 3), a lattice over it at the height of the foot."""
        steps = int(self._half_widths.max() / _LATTICE)
        lattice = np.mgrid[-steps : steps + 1, -steps : steps + 1, :1].reshape(3, -1).T * _LATTICE
        return lattice[self.outside(lattice) <= 0]

    @property
    def area(self) -> float:
        """Of the footprint."""
        return len(self.footprint) * _LATTICE**2

    def match(self, view: View, feet: np.ndarray, lowest: float) -> Match:
        """How well the depth shows the part above this height, standing at each foot."""
        part = self.points[self.points[:, 2] >= lowest]
        beyond = view.beyond(feet[..., None, :] + part)
        # A low point must not be matched by the table under it.
        tolerance, count = np.minimum(self.config.same_surface, 0.6 * part[:, 2]), max(len(part), 1)
        seen, through = np.abs(beyond) < tolerance, beyond >= tolerance
        return Match(seen.sum(-1) / count, through.sum(-1) / count)

    @cached_property
    def _half_widths(self) -> np.ndarray:
        """The far side is unseen, and is taken to mirror the near one."""
        return np.quantile(np.abs(self.points[:, :2] @ _AXES), self.config.within_outline, axis=0)
