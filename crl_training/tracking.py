"""Follows the entities of an episode's first observation, from observations alone."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from crl_training.games.base import Observation

HISTORY = 3
MOTION_SIZE = 6
_NO_MATCH = 1e3
_QUICK, _SLOW = 0.4, 0.1


class Frames(NamedTuple):
    """Steps of a batch of episodes. Entities keep the order of their first observation."""

    episode: Tensor
    cells: Tensor
    """(steps, HISTORY, 1 + entities, 2), newest first. The agent comes before the entities."""
    visible: Tensor
    """(steps, HISTORY, entities)."""
    held: Tensor
    """Which entity, if any, is in the agent's hands."""
    carried: Tensor
    """The name of what it carries, which in Messenger is no entity."""
    motion: Tensor
    valid: Tensor

    def select(self, rows: Tensor) -> Frames:
        return Frames(*(part[rows] for part in self))


class Tracker:
    def __init__(self, first: Observation) -> None:
        self.names, self._start = first.entities, first.positions
        cells = np.concatenate([first.agent[:, None], first.positions], 1)
        self._cells = np.repeat(cells[:, None], HISTORY, 1)
        self._visible = np.repeat(self.names[:, None] > 0, HISTORY, 1)
        self._motion = np.zeros((*self.names.shape, MOTION_SIZE), np.float32)
        self._has_twins = bool((np.diff(np.sort(self.names)) == 0).any())

    def frames(self, seen: Observation, rows: np.ndarray) -> Frames:
        parts = (
            rows,
            self._cells[rows],
            self._visible[rows],
            self.names[rows] == seen.held[rows, None],
            seen.held[rows],
            self._motion[rows],
            seen.valid[rows],
        )
        return Frames(*map(torch.from_numpy, parts))

    def follow(self, seen: Observation, rows: np.ndarray) -> None:
        """Take in the next observation of these episodes."""
        agent, before = self._cells[rows, 0, :1], self._cells[rows, 0, 1:]
        match, visible = self._match(seen, rows, before)
        after = np.where(visible[..., None], seen.positions[rows[:, None], match], before)
        self._cells[rows, 1:] = self._cells[rows, :-1]
        self._visible[rows, 1:] = self._visible[rows, :-1]
        self._cells[rows, 0, 0], self._cells[rows, 0, 1:] = seen.agent[rows], after
        self._visible[rows, 0] = visible
        moved, neared = _distance(after, before), _distance(before, agent) - _distance(after, agent)
        has_left = _distance(after, self._start[rows]) > 0
        signals = np.stack([moved, moved, neared, neared, has_left, np.ones_like(moved)], -1)
        rates = np.array([_SLOW, _QUICK, _SLOW, _QUICK, 1, _QUICK], np.float32)
        self._motion[rows] += rates * (signals.astype(np.float32) - self._motion[rows])

    def _match(
        self, seen: Observation, rows: np.ndarray, before: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where each entity stands in the observation's list, and whether it is there at all."""
        is_namesake = self.names[rows, :, None] == seen.entities[rows, None]
        if not self._has_twins:
            return is_namesake.argmax(2), is_namesake.any(2)
        # Nearest pairs first. When twins part, the one that has stood still is the one that stays.
        cost = _distance(before[:, :, None], seen.positions[rows, None]) + self._motion[rows, :, :1]
        cost[~is_namesake | ~self._visible[rows, 0, :, None]] = _NO_MATCH
        each, count = np.arange(len(rows)), self.names.shape[1]
        match, visible = np.zeros(cost.shape[:2], int), np.zeros(cost.shape[:2], bool)
        for _ in range(count):
            entity, place = np.divmod(cost.reshape(len(rows), -1).argmin(1), count)
            found = each[cost[each, entity, place] < _NO_MATCH]
            match[found, entity[found]], visible[found, entity[found]] = place[found], True
            cost[each, entity] = cost[each, :, place] = _NO_MATCH
        return match, visible


def _distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs(first[..., 0] - second[..., 0]) + np.abs(first[..., 1] - second[..., 1])
