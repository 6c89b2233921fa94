"""Which monsters are on which team, which modifiers beat which element, and the held-out half."""

from __future__ import annotations

import functools
import itertools
import zlib

import numpy as np


@functools.cache
def divisions(items: int, groups: int) -> np.ndarray:
    """Every equal division of the items among named groups, shaped (divisions, groups, size)."""

    def divide(left: tuple[int, ...]) -> list[tuple[tuple[int, ...], ...]]:
        if not left:
            return [()]
        return [
            (first, *rest)
            for first in itertools.combinations(left, items // groups)
            for rest in divide(tuple(item for item in left if item not in first))
        ]

    # Ordered by a checksum, which unlike `hash` or a generator is the same in every process.
    return np.array(sorted(divide(tuple(range(items))), key=lambda d: zlib.crc32(repr(d).encode())))


def draw_dynamics(
    monsters: int, modifiers: int, held_out: bool, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Teams and weaknesses. Each division of teams trains with its own half of the weaknesses."""
    teams, weaknesses = divisions(monsters, 3), divisions(modifiers, 4)
    team, half = rng.integers(len(teams), size=count), len(weaknesses) // 2
    start = team * len(weaknesses) // len(teams) + half * held_out
    return teams[team], weaknesses[(start + rng.integers(half, size=count)) % len(weaknesses)]
