"""Slows the hand's descent where a contact would be a blow."""

from __future__ import annotations

from policy_core.pick.config import ExecuteConfig
from policy_core.safety import METRES_PER_ACTION


class Descent:
    def __init__(self, config: ExecuteConfig) -> None:
        self._config, self._creep = config, config.creep

    def fastest(self, above_goal: float, above_surface: float, travel: float) -> float:
        """The largest downward action. `travel` is the hand's rise since the last frame."""
        config = self._config
        coast = config.braking_frames * min(travel, 0)
        braked = max(above_goal + coast, 0) / METRES_PER_ACTION
        if above_surface + coast > config.creep_height:
            self._creep = config.creep
            return braked
        self._creep = config.creep if travel < -config.moving else self._creep + config.creep_rise
        return min(braked, self._creep)
