"""The calibration's error and the table's true height, from the hand and the table in the depth.

A table that reads high may be high, or the camera may be off. Only the hand tells which.
"""

from __future__ import annotations

import numpy as np

from policy_core.gaze import Gaze
from policy_core.pick.beliefs import Estimate

_CALIBRATION_SPREAD = 0.012
_WORST_CALIBRATION = 0.018  # Metres in height, from 15 mm and 1 degree.
_HAND_SPREAD = 0.007  # A look that is less sure than this does not show the hand.
_FIT_SPREAD = 0.01  # Likewise, for the hand's model.
_FITS_WANTED = 4
_SKEW_SHARE = 0.4  # Of the time between looks, by which a frame and a state may differ in age.
_MOST_DISAGREEMENT = 0.01  # Of the hand's height with the offset's, in a look that is believed.
# Metres by which table and hand differ. Below the first that is noise, and above the second real.
_TABLE_ERRORS = (0.004, 0.009)
_TABLE_SEARCH = 0.06  # A table 40 mm off, through the worst calibration.
_STRAY = 0.018
_FAR_STRAY = 0.095


class Alignment:
    """`table` is the table's height as the cell states it."""

    def __init__(self, table: float) -> None:
        self._stated, self._knows_table, self._fits = table, False, 0
        self._level, self._fitted = Estimate(table), Estimate(np.zeros(3))
        self._sideways = Estimate(np.zeros(2), _CALIBRATION_SPREAD)
        self._has_sighted_hand = False
        self.table_strays = 0
        """Looks in a row in which the table was not at the height that it had."""

    @property
    def offset(self) -> np.ndarray:
        """From where the arm has its hand to where the camera sees it."""
        return np.append(self._sideways.value, self._height_offset)

    @property
    def level(self) -> float:
        """The table's height as the camera sees it."""
        return float(self._level.value)

    @property
    def table(self) -> float:
        """The table's height as the arm has it."""
        return self.level - self._height_offset if self._knows_table else self._stated

    @property
    def has_found_hand(self) -> bool:
        return self._fits > 0

    @property
    def wants_fit(self) -> bool:
        return self._fits < _FITS_WANTED

    def level_in(self, gaze: Gaze, depth: np.ndarray) -> float:
        """The table's height in this very picture, which is what the networks were trained on."""
        level = gaze.table_level(depth, self.level, _STRAY)
        return self.level if level is None else level

    def see_table(self, pictures: list[tuple[Gaze, np.ndarray]]) -> None:
        """Once found it is followed, whatever else shows. A knocked camera makes it stray."""
        level = self._find_table(pictures, _STRAY if self._knows_table else _TABLE_SEARCH)
        if self._knows_table:
            found = self._find_table(pictures, _FAR_STRAY) if level is None else level
            has_strayed = found is not None and abs(found - self.level) > _STRAY
            self.table_strays = (self.table_strays + 1) * has_strayed
        if level is not None and not self.table_strays:
            self._level.add(level, 1.0)
            self._knows_table = True

    def see_fit(self, offset: np.ndarray, spreads: np.ndarray, travel: np.ndarray) -> None:
        """Take what `fit_hand` found. The networks measure sideways better, once they see it."""
        if spreads.max() < _FIT_SPREAD:
            self._fitted.add(offset, np.hypot(spreads, _SKEW_SHARE * travel))
            self._fits += 1
            if not self._has_sighted_hand:
                self._sideways = Estimate(self._fitted.value[:2], _CALIBRATION_SPREAD)

    def see_hand(self, offset: np.ndarray, spread: float, travel: np.ndarray) -> None:
        """Take what the networks found. From above, the wrist can pass for the hand."""
        if spread < _HAND_SPREAD and self._is_plausible(offset[2]):
            self._sideways.add(offset[:2], np.hypot(spread, _SKEW_SHARE * travel[:2]))
            self._has_sighted_hand = True

    def _is_plausible(self, height_offset: float) -> bool:
        guesses = [self._height_offset]
        if not self.has_found_hand:
            guesses.append(self.level - self._stated if self._knows_table else height_offset)
        return bool(np.abs(np.subtract(guesses, height_offset)).min() < _MOST_DISAGREEMENT)

    @property
    def _height_offset(self) -> float:
        error = self.level - self._stated
        if not self.has_found_hand:
            # Of the two readings of the error, take the one that keeps the hand higher.
            return float(np.clip(error, -_WORST_CALIBRATION, 0))
        of_table = error - self._fitted.value[2]
        share = np.interp(abs(of_table), _TABLE_ERRORS, (0, 1)) if self._knows_table else 1
        return float(error - share * of_table)

    def _find_table(self, pictures: list[tuple[Gaze, np.ndarray]], search: float) -> float | None:
        levels = (gaze.table_level(depth, self.level, search) for gaze, depth in pictures)
        return next((level for level in levels if level is not None), None)
