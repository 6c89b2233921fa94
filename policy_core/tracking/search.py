"""Takes the arm to one side and then the other, since it may hide an object from the camera."""

from __future__ import annotations

import numpy as np

from policy_core.geometry.pose import shortened
from policy_core.safety import METRES_PER_ACTION
from policy_core.spec import Mounting
from policy_core.tracking.config import SearchConfig

_RISE = 0.03  # Metres below a viewpoint, from which the hand may move across to it.
_FASTEST = 0.032  # Metres of lead, which give the safety filter's top speed.


class Search:
    """For as long as an object is missing. Points are in robosuite's world."""

    def __init__(self, mounting: Mounting, eye: np.ndarray, config: SearchConfig) -> None:
        away = -config.aside if eye[1] > mounting.home_position[1] else config.aside
        home, (low, high) = np.array(mounting.home_position), mounting.workspace
        self._viewpoints = [(home + np.array([0, y, 0])).clip(low, high) for y in (away, -away)]
        self._config, self._frames, self._waiting = config, 0, config.patience
        self.frames = 0

    @property
    def is_over(self) -> bool:
        return not (self._viewpoints or self._waiting)

    def step(self, grip: np.ndarray) -> np.ndarray:
        """The first three values of an action."""
        config = self._config
        self.frames += 1
        if self._waiting or not self._viewpoints:
            self._waiting = max(self._waiting - 1, 0)
            return np.zeros(3)
        way, self._frames = self._viewpoints[0] - grip, self._frames + 1
        if np.linalg.norm(way) < config.arrived or self._frames > config.longest_leg:
            self._viewpoints.pop(0)
            self._frames, self._waiting = 0, config.patience
        way[:2] *= way[2] < _RISE
        return shortened(way, _FASTEST) / METRES_PER_ACTION
