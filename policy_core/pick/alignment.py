"""The calibration's error, from the two things whose true place is known: table and hand."""

from __future__ import annotations

import numpy as np

from policy_core.gaze import Gaze
from policy_core.pick.beliefs import Estimate

_CALIBRATION_SPREAD = 0.012
_HAND_SPREAD = 0.007  # A look that is less sure than this does not show the hand.
_SKEW_SHARE = 0.4  # Of the time between looks, by which a frame and a state may differ in age.
_MOST_DISAGREEMENT = 0.01  # Of the hand's height with the table's, in a look that is believed.
_STRAY = 0.018
_FAR_STRAY = 0.06


class Alignment:
    """`table` is the table's height as the arm has it."""

    def __init__(self, table: float) -> None:
        self._table, self._knows_table = table, False
        self._offset, self._level = Estimate(np.zeros(3), _CALIBRATION_SPREAD), Estimate(table)
        self.table_strays = 0
        """Looks in a row in which the table was not at the height that it had."""

    @property
    def offset(self) -> np.ndarray:
        """From where the arm has its hand to where the camera sees it."""
        return self._offset.value

    @property
    def level(self) -> float:
        """The table's height as the camera sees it."""
        return float(self._level.value)

    def see_table(self, gaze: Gaze, depth: np.ndarray, level: float | None) -> None:
        """`level` is the table's in this look, if it shows. A knocked camera makes it stray."""
        if self._knows_table:
            self.table_strays = (self.table_strays + 1) * self._has_strayed(gaze, depth, level)
        if level is not None and not self.table_strays:
            self._level.add(level, 1.0)
            self._offset.add((0, 0, level - self._table), (np.inf, np.inf, 0.002))
            self._knows_table = True

    def see_hand(self, offset: np.ndarray, spread: float, travel: np.ndarray) -> None:
        """The table gives the height best. From above, the wrist can pass for the hand."""
        disagreement = abs(offset[2] - self.offset[2]) * self._knows_table
        if spread < _HAND_SPREAD and disagreement < _MOST_DISAGREEMENT:
            spreads = np.hypot(spread, _SKEW_SHARE * travel)
            spreads[2] = np.inf if self._knows_table else spreads[2]
            self._offset.add(offset, spreads)

    def _has_strayed(self, gaze: Gaze, depth: np.ndarray, level: float | None) -> bool:
        if level is not None:
            return abs(level - self.level) > _STRAY
        return any(gaze.table_level(depth, self.level + rise) for rise in (-_FAR_STRAY, _FAR_STRAY))
