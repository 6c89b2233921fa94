"""Integral action for a hand that friction keeps a centimetre short of where it is sent."""

from __future__ import annotations

import numpy as np

from policy_core.geometry.pose import shortened
from policy_core.safety import METRES_PER_ACTION
from policy_core.tracking.config import StictionConfig


class Stiction:
    """For one episode. It acts across the table only, so it never presses the hand down."""

    def __init__(self, config: StictionConfig) -> None:
        self._config, self._extra = config, np.zeros(2)
        self._last: np.ndarray | None = None

    def overcome(self, action: np.ndarray, grip: np.ndarray) -> np.ndarray:
        config, asked = self._config, action[:2] * METRES_PER_ACTION
        is_stuck = self._last is not None and np.linalg.norm(grip - self._last) < config.still
        self._last = grip
        extra = self._extra + config.gain * asked if is_stuck else self._extra * config.kept
        self._extra = shortened(extra, config.most)
        across = ((asked + self._extra) / METRES_PER_ACTION).clip(-1, 1)
        return np.concatenate([across, action[2:]], dtype="f4")
