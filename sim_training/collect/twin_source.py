"""A source of episodes that plays three of every four in a task's twin, and one in the task."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from sim_training.learning.episodes import Episode

if TYPE_CHECKING:  # The learner's process needs no simulator.
    from sim_training.collect.collector import Collector


class TwinSource:
    def __init__(self, usual: Collector, twin: Collector) -> None:
        self._sources, self.spec = (usual, twin), usual.spec
        self._episodes = usual.settings.collection.episodes_per_round

    def state_size(self) -> int:
        return self._sources[0].state_size()

    def collect(self, number: int, weights: dict[str, np.ndarray]) -> list[Episode]:
        return self.collect_some(number, weights, range(self._episodes))

    def collect_some(
        self, number: int, weights: dict[str, np.ndarray], indices: Iterable[int]
    ) -> list[Episode]:
        episodes = []
        for index in indices:
            is_twin = (number * self._episodes + index) % 4 > 0
            episodes += self._sources[is_twin].collect_some(number, weights, [index])
        return episodes
