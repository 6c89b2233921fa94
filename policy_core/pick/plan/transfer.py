"""Finds the quickest straight line on which a loaded hand passes over everything."""

from __future__ import annotations

import numpy as np

_STEP = 0.005  # Metres between the heights that are tried.
_DESCENT_COST = 3.0  # Straight down, a loaded hand is this many times slower than straight up.
_STEEPEST = 0.25  # Downwards. It is the landing speed over the top speed.


def transfer_heights(
    needed: np.ndarray, length: float, lowest: tuple[float, float]
) -> tuple[float, float]:
    """At its start and its end, which are no lower than `lowest`.

    `needed` are the least heights at even steps along it, from one end to the other.
    """
    shares, first = np.linspace(0, 1, len(needed))[1:], max(lowest[0], needed[0])
    starts = np.arange(first, max(first, needed.max()) + _STEP, _STEP)[:, None]
    ends = (starts + (needed[1:] - starts) / shares).max(1)
    ends = np.maximum(ends.clip(lowest[1]), starts[:, 0] - _STEEPEST * length)
    best = np.argmin(starts[:, 0] + _DESCENT_COST * ends)
    return float(starts[best, 0]), float(ends[best])
