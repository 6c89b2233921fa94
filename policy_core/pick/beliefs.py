"""What several looks add up to. The hand hides the target just when it matters most."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from policy_core.gaze import Gaze, heading
from policy_core.pick.terms import HEADINGS, Sight, grasp_height

LOOKS_TO_SETTLE = 3
_LOOKS_AT_HEADINGS = 8  # Later the hand stands between the camera and the neighbours.
_LOOKS_REMEMBERED = 5
_JUMP = 0.035
_UNDER_THE_TOP = 0.015
_ON_THE_TABLE = 0.008
_PALM_MARGIN = 0.003
_NEAR_MISS = 0.04  # 15 mm and 1 degree of a calibration, from 1.3 m.
_RAISED = 0.012
_FEWEST_POINTS = 10
_SEEN_PAST = 0.02
MOST_HOLES = 0.1


class Estimate:
    """A mean weighted by precision. It forgets only for looks as good as those that it holds."""

    def __init__(self, value: ArrayLike, spread: ArrayLike = np.inf) -> None:
        self.value = np.array(value, float)
        self._weight = 1 / np.square(spread)

    def add(self, value: ArrayLike, spread: ArrayLike) -> None:
        weight = 1 / np.square(spread)
        self.value = self.value + weight / (self._weight + weight) * (value - self.value)
        self._weight = np.clip(_LOOKS_REMEMBERED * weight, self._weight, self._weight + weight)


class TargetBelief:
    """The thing at a point, where the camera sees it."""

    def __init__(self, point: np.ndarray) -> None:
        self._click = self._pointed_at = point
        self._top, self._base = Estimate(point), Estimate(0.0)
        self._headings = np.zeros((len(HEADINGS), 3))
        self._surface, self._has_searched = -np.inf, False
        self.looks = self.sightings = self.missing = 0
        """All looks, those that showed the thing, and those in a row that showed it gone."""
        self.clear_sightings = 0
        """Those in which the arm did not hang over it."""
        self.holes = 0.0
        """The recent mean of `Gaze.holes_in_middle`."""
        self.unseen_below = 0.0
        """The mean of `doubts.unseen_below` over the first sightings."""
        self.sight = np.zeros(len(Sight))
        """The recent share of each `Sight`."""

    @property
    def is_settled(self) -> bool:
        return self.sightings >= LOOKS_TO_SETTLE

    @property
    def top(self) -> np.ndarray:
        return self._top.value

    @property
    def base(self) -> float:
        """The height of what it stands on, above the table."""
        return float(self._base.value) if self._base.value > _ON_THE_TABLE else 0.0

    def aim(self, table: float) -> np.ndarray:
        """Where to look next."""
        if not self.sightings:
            return self._pointed_at
        return self.top - (0, 0, np.clip((self.top[2] - table - self.base) / 2, 0, _UNDER_THE_TOP))

    def grasp(self, table: float) -> np.ndarray:
        return np.append(self.top[:2], grasp_height(self.top[2] + _PALM_MARGIN, table + self.base))

    def see(
        self, seen: dict[str, np.ndarray], gaze: Gaze, depth: np.ndarray, is_clear: bool
    ) -> None:
        """`seen` is the networks' answer to this depth, with `top` in the world's frame."""
        self.looks += 1
        self.sight += (seen["sight"] - self.sight) / min(self.looks, LOOKS_TO_SETTLE)
        self.holes += (gaze.holes_in_middle(depth) - self.holes) / min(self.looks, LOOKS_TO_SETTLE)
        shows, spread = seen["sight"][Sight.THING] > 0.5, float(seen["top_spread"])
        # With the thing gone, the mask may settle on its neighbour.
        has_jumped = np.linalg.norm(seen["top"] - self.top) > _JUMP + 2 * spread
        beyond, past = gaze.beyond(depth), self._surface + _SEEN_PAST
        if shows and not (has_jumped if self.is_settled else self._is_elsewhere(seen, gaze, depth)):
            self._surface = np.fmax(self._surface, beyond) if self.sightings else self._surface
            # A part of a thing passes for a whole, smaller one, so clear looks are not diluted.
            if is_clear or self.clear_sightings < LOOKS_TO_SETTLE:
                self._add(seen, spread, heading(gaze.frame.rotation[:, 0]))
            self.clear_sightings += is_clear
            self.missing = 0
        elif beyond > past > -np.inf or (is_clear and (shows or beyond > 0)):
            self.missing += 1

    def search(self, gaze: Gaze, depth: np.ndarray, table: float) -> None:
        """A calibration's error can put a point in the air beside its thing. Look at the nearest.

        Not so among holes, where a clear thing may be the one that is meant.
        """
        if self.sightings or self._has_searched or self.holes > MOST_HOLES:
            return
        self._has_searched, points = True, gaze.points(depth)
        points = points[points[:, 2] > table + _RAISED]
        distances = np.linalg.norm(points - gaze.point, axis=1)
        if (distances < _NEAR_MISS).sum() >= _FEWEST_POINTS:
            self._pointed_at = points[np.argsort(distances)[:_FEWEST_POINTS]].mean(0)

    def scores(self, headings: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """At these headings of the world's: the chances of a firm grip and of room for the hand,
        and the thing's width."""
        firm, room, width = _turned(self._headings, headings).T
        return expit(firm), expit(room), width

    def _is_elsewhere(self, seen: dict[str, np.ndarray], gaze: Gaze, depth: np.ndarray) -> bool:
        """Whether the mask lies on some other thing than the one under the operator's point."""
        kept = gaze.points(depth * (seen["mask"] > 0.5))
        return bool(len(kept)) and np.hypot(*(kept - self._click)[:, :2].T).min() > _NEAR_MISS

    def _add(self, seen: dict[str, np.ndarray], spread: float, azimuth: float) -> None:
        self.sightings += 1
        # The first look is from wherever the click fell, and may not hold all of the thing.
        self._top.add(seen["top"], spread * (2 if self.sightings == 1 else 1))
        self._base.add(seen["base"], spread)
        if self.sightings <= _LOOKS_AT_HEADINGS:
            self.unseen_below += (float(seen["unseen_below"]) - self.unseen_below) / self.sightings
            scores = _turned(seen["headings"], HEADINGS - azimuth)
            self._headings += (scores - self._headings) * 2 / (self.sightings + 1)


def _turned(scores: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """Rows for `HEADINGS`, read at other headings."""
    return np.column_stack([np.interp(headings, HEADINGS, c, period=np.pi) for c in scores.T])
