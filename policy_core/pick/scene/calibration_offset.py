"""The calibration's error and the table's true height, from the hand and the table in the depth.

A table that reads high may be high, or the camera may be off. Only the hand tells which.
"""

from __future__ import annotations

import numpy as np

from policy_core.geometry.virtual_camera import VirtualCamera
from policy_core.pick.config import CalibrationConfig
from policy_core.pick.scene.estimate import Estimate


class CalibrationOffset:
    """`table` is the table's height as the cell states it."""

    def __init__(self, table: float, config: CalibrationConfig) -> None:
        self._config = config
        self._stated, self._knows_table, self._fits = table, False, 0
        self._level, self._fitted = Estimate(table), Estimate(np.zeros(3))
        self._sideways = Estimate(np.zeros(2), config.prior_std)
        self._has_sighted_hand = False
        self.table_strays = 0
        """Frames in a row in which the table was not at the height that it had."""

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
        return self._fits < self._config.fits

    def level_in(self, camera: VirtualCamera, depth: np.ndarray) -> float:
        """The table's height in this very picture, which is what the networks were trained on."""
        level = camera.table_level(depth, self.level, self._config.table_drift)
        return self.level if level is None else level

    def see_table(self, pictures: list[tuple[VirtualCamera, np.ndarray]]) -> None:
        """Once found it is followed, whatever else shows. A knocked camera makes it stray."""
        config = self._config
        level = self._find_table(
            pictures, config.table_drift if self._knows_table else config.table_search
        )
        if self._knows_table:
            found = self._find_table(pictures, config.far_table_search) if level is None else level
            has_strayed = found is not None and abs(found - self.level) > config.table_drift
            self.table_strays = (self.table_strays + 1) * has_strayed
        if level is not None and not self.table_strays:
            self._level.add(level, 1.0)
            self._knows_table = True

    def see_fit(self, offset: np.ndarray, stds: np.ndarray, travel: np.ndarray) -> None:
        """Take what `fit_hand` found. The networks measure sideways better, once they see it."""
        config = self._config
        if stds.max() < config.fit_std:
            self._fitted.add(offset, np.hypot(stds, config.skew * travel))
            self._fits += 1
            if not self._has_sighted_hand:
                self._sideways = Estimate(self._fitted.value[:2], config.prior_std)

    def see_hand(self, offset: np.ndarray, std: float, travel: np.ndarray) -> None:
        """Take what the networks found. From above, the wrist can pass for the hand."""
        if std < self._config.hand_std and self._is_plausible(offset[2]):
            self._sideways.add(offset[:2], np.hypot(std, self._config.skew * travel[:2]))
            self._has_sighted_hand = True

    def _is_plausible(self, height_offset: float) -> bool:
        guesses = [self._height_offset]
        if not self.has_found_hand:
            guesses.append(self.level - self._stated if self._knows_table else height_offset)
        return bool(
            np.abs(np.subtract(guesses, height_offset)).min() < self._config.most_disagreement
        )

    @property
    def _height_offset(self) -> float:
        error = self.level - self._stated
        if not self.has_found_hand:
            # Of the two readings of the error, take the one that keeps the hand higher.
            return float(np.clip(error, -self._config.worst_height, 0))
        of_table = error - self._fitted.value[2]
        share = (
            np.interp(abs(of_table), self._config.table_errors, (0, 1)) if self._knows_table else 1
        )
        return float(error - share * of_table)

    def _find_table(
        self, pictures: list[tuple[VirtualCamera, np.ndarray]], search: float
    ) -> float | None:
        levels = (camera.table_level(depth, self.level, search) for camera, depth in pictures)
        return next((level for level in levels if level is not None), None)
