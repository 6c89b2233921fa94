"""A source of episodes that plays two of every three in a task's twin, and one in the task."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from sim_training.learning.episodes import Episode, EpisodeSource


class SharedSource(EpisodeSource, Protocol):
    def collect_some(
        self, number: int, weights: dict[str, np.ndarray], indices: Iterable[int]
    ) -> list[Episode]:
        """These episodes of a round."""


class TwinSource:
    def __init__(self, usual: SharedSource, twin: SharedSource, episodes_per_round: int) -> None:
        self._sources, self.spec, self._episodes = (usual, twin), usual.spec, episodes_per_round

    def state_size(self) -> int:
        return self._sources[0].state_size()

    def collect(self, number: int, weights: dict[str, np.ndarray]) -> list[Episode]:
        return self.collect_some(number, weights, range(self._episodes))

    def collect_some(
        self, number: int, weights: dict[str, np.ndarray], indices: Iterable[int]
    ) -> list[Episode]:
        episodes = []
        for index in indices:
            is_twin = (number * self._episodes + index) % 3 > 0
            episodes += self._sources[is_twin].collect_some(number, weights, [index])
        return episodes
