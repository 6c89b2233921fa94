"""A source of episodes that alternates between a task and its twin."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from sim_training.learning.episodes import Episode

if TYPE_CHECKING:  # The learner's process needs no simulator.
    from sim_training.collect.collector import Collector


class Alternating:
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
        return [
            episode
            for index in indices
            for episode in self._sources[(number + index) % 2].collect_some(
                number, weights, [index]
            )
        ]
