"""A running estimate of a quantity from readings of differing precision."""

import numpy as np
from numpy.typing import ArrayLike

_READINGS_REMEMBERED = 5


class Estimate:
    """A mean weighted by precision. It forgets only for readings as good as those that it holds."""

    def __init__(self, value: ArrayLike, std: ArrayLike = np.inf) -> None:
        self.value = np.array(value, float)
        self._weight = 1 / np.square(std)

    def add(self, value: ArrayLike, std: ArrayLike) -> None:
        weight = 1 / np.square(std)
        self.value = self.value + weight / (self._weight + weight) * (value - self.value)
        self._weight = np.clip(_READINGS_REMEMBERED * weight, self._weight, self._weight + weight)
