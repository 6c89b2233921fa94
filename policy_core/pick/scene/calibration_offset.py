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
        self._stated, self._knows_table, self.has_found_hand = table, False, False
        self._level, self._fitted = (
            Estimate(table),
            Estimate(np.zeros(3), (config.prior_std, config.prior_std, np.inf)),
        )
        self.table_strays = 0
        """Frames in a row in which the table was not at the height that it had."""

    @property
    def offset(self) -> np.ndarray:
        """From where the arm has its hand to where the camera sees it."""
        return np.append(self._fitted.value[:2], self._height_offset)

    @property
    def level(self) -> float:
        """The table's height as the camera sees it."""
        return float(self._level.value)

    @property
    def table(self) -> float:
        """The table's height as the arm has it."""
        return self.level - self._height_offset if self._knows_table else self._stated

    def find_table(self, camera: VirtualCamera, depth: np.ndarray) -> float | None:
        """Its height in one picture."""
        search = self._config.table_drift if self._knows_table else self._config.table_search
        return camera.table_level(depth, self.level, search)

    def see_table(self, camera: VirtualCamera, depth: np.ndarray) -> None:
        """Once found it is followed, whatever else shows. A knocked camera makes it stray."""
        config, level = self._config, self.find_table(camera, depth)
        if self._knows_table:
            found = (
                camera.table_level(depth, self.level, config.far_table_search)
                if level is None
                else level
            )
            has_strayed = found is not None and abs(found - self.level) > config.table_drift
            self.table_strays = (self.table_strays + 1) * has_strayed
        if level is not None and not self.table_strays:
            self._level.add(level, 1.0)
            self._knows_table = True

    def see_fit(self, offset: np.ndarray, stds: np.ndarray, travel: np.ndarray) -> None:
        """Take what `fit_hand` found, while the hand moved this far since the last frame."""
        if stds.max() < self._config.fit_std:
            self._fitted.add(offset, np.hypot(stds, self._config.skew * travel))
            self.has_found_hand = True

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
