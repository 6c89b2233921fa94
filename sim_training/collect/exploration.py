"""Exploration that lasts. Fresh noise at each step never opens fingers that are kept shut."""

import numpy as np

_SHORTEST, _LONGEST = 3, 10  # Decisions.


class HeldActions:
    """Now and then, one entry of the action is held at a random value for several decisions."""

    def __init__(self, size: int, share: float, rng: np.random.Generator) -> None:
        """`share` is about the part of the time for which each entry is held."""
        self._rng, self._chance = rng, share / (1 - share) * 2 / (_SHORTEST + _LONGEST)
        self._values, self._left = np.zeros(size, np.float32), np.zeros(size, int)

    def __call__(self, action: np.ndarray) -> np.ndarray:
        if self._chance:
            starts = (self._left <= 0) & (self._rng.random(len(action)) < self._chance)
            self._values[starts] = self._rng.uniform(-1, 1, starts.sum())
            self._left[starts] = self._rng.integers(_SHORTEST, _LONGEST + 1, starts.sum())
        self._left -= 1
        return np.where(self._left >= 0, self._values, action)
