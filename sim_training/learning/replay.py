"""A ring of episodes. Each frame is stored once; stacks and next states are indices."""

from __future__ import annotations

from collections import deque

import numba
import numpy as np

from policy_core.errors import InputError
from sim_training.learning.episodes import SHAPED, Episode, for_replay


class Replay:
    def __init__(
        self, gigabytes: float, most_frames: int, frames: int, return_steps: int, discount: float
    ) -> None:
        self._bytes, self._most_frames = gigabytes * 2**30, most_frames
        self._frames, self._return_steps, self._discount = frames, return_steps, discount
        self.columns: dict[str, np.ndarray] = {}
        self.capacity = 0
        self.written = 0
        """Frames ever added. Frame n lies in row n modulo the capacity."""
        self._starts: deque[int] = deque()

    @property
    def oldest(self) -> int:
        return self._starts[0] if self._starts else self.written

    @property
    def rows(self) -> np.ndarray:
        """Every row in use, oldest first."""
        return np.arange(self.oldest, self.written) % max(self.capacity, 1)

    def add(self, episode: Episode) -> None:
        length = len(episode["reward"])
        columns = for_replay(episode) | self._derived(episode)
        if not self.columns:
            self._allocate(columns, length)
        if length > self.capacity:
            raise InputError("collection.replay_gigabytes is too small for one episode")
        while self.written + length - self.oldest > self.capacity:
            self._starts.popleft()
        rows = np.arange(self.written, self.written + length) % self.capacity
        for name, column in columns.items():
            self.columns[name][rows] = column
        self._starts.append(self.written)
        self.written += length

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Rows from which an action was taken, uniformly."""
        rows = np.empty(0, int)
        while len(rows) < count:
            drawn = rng.integers(self.oldest, self.written, 2 * count) % self.capacity
            rows = np.append(rows, drawn[self.columns["ahead"][drawn] > 0])
        return rows[:count]

    def following(self, rows: np.ndarray) -> np.ndarray:
        """The rows at which the n-step returns end."""
        return (rows + self.columns["ahead"][rows]) % self.capacity

    def stack(self, name: str, rows: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """Frame stacks of an image column, each shifted (down, right) with its edges repeated."""
        behind = np.minimum(np.arange(self._frames)[::-1], self.columns["age"][rows, None])
        column = self.columns[name]
        flat = column.reshape(*column.shape[:2], -1)
        stacked = _gather(
            flat, (rows[:, None] - behind) % self.capacity, shifts, column[0, 0, 0].size
        )
        return stacked.reshape(len(rows), self._frames, *column.shape[1:])

    def _derived(self, episode: Episode) -> Episode:
        age = np.arange(len(episode["reward"]))
        ahead = np.minimum(self._return_steps, age[::-1])
        earned = episode.get(SHAPED, episode["reward"])
        rewards = np.append(earned[:-1], np.zeros(self._return_steps))
        returns = np.correlate(rewards, self._discount ** np.arange(self._return_steps))
        discounts = self._discount**ahead * ~episode["ended"][age + ahead]
        return {
            "age": age,
            "ahead": ahead,
            "return": returns.astype("f4"),
            "discount": discounts.astype("f4"),
        }

    def _allocate(self, columns: Episode, length: int) -> None:
        frame_bytes = sum(column.nbytes for column in columns.values()) / length
        self.capacity = min(int(self._bytes / frame_bytes), self._most_frames)
        for name, column in columns.items():
            self.columns[name] = np.empty((self.capacity, *column.shape[1:]), column.dtype)


@numba.njit(cache=True)
def _gather(images: np.ndarray, rows: np.ndarray, shifts: np.ndarray, channels: int) -> np.ndarray:
    _, height, width = images.shape
    result = np.empty((*rows.shape, height, width), images.dtype)
    for sample in range(len(rows)):
        down, right = shifts[sample, 0], shifts[sample, 1] * channels
        first, last = max(0, -right), min(width, width - right)
        for frame in range(rows.shape[1]):
            for row in range(height):
                source = images[rows[sample, frame], min(max(row + down, 0), height - 1)]
                target = result[sample, frame, row]
                inner, moved = target[first:last], source[first + right : last + right]
                for column in range(last - first):
                    inner[column] = moved[column]
                for column in range(first):
                    target[column] = source[column % channels]
                for column in range(last, width):
                    target[column] = source[width - channels + column % channels]
    return result
