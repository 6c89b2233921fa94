"""Says when a run is not learning, which its losses alone would not."""

from __future__ import annotations

import logging

import numpy as np

from sim_training.runs.curves import Row
from sim_training.runs.plan import RunPlan

_LEAST_CHANGE = 1e-7  # Of the weights' length, for each update.
_LEAST_ROUNDS = 20
_LEAST_GAIN = 1.1

Weights = dict[str, np.ndarray]


class Health:
    """Each warning is given once."""

    def __init__(self, plan: RunPlan) -> None:
        self._plan = plan
        self._given: set[str] = set()

    def check_weights(self, before: Weights, after: Weights, updates: int) -> None:
        names = [name for name in after if not name.startswith("concept_")]
        change = sum(np.square(after[name] - before[name], dtype=float).sum() for name in names)
        length = sum(np.square(after[name], dtype=float).sum() for name in names)
        if updates and np.sqrt(change / length) < _LEAST_CHANGE * np.sqrt(updates):
            rate = self._plan.settings.learning.rate
            self._warn(f"its weights hardly move. learning.rate is {rate:g}")

    def check_curves(self, rows: list[Row]) -> None:
        """From half way, the latest quarter of the rounds is set against the first."""
        if len(rows) < max(_LEAST_ROUNDS, self._plan.rounds / 2):
            return
        early, late = rows[: len(rows) // 4], rows[-(len(rows) // 4) :]
        before, now = (np.mean([row["reward"] for row in part]) for part in (early, late))
        if not any(row["success"] for row in late) and now < _LEAST_GAIN * before:
            self._warn(
                "its recent episodes have no success, and no more reward than its first. "
                "`cggt inspect` shows whether it sees wrongly or acts wrongly"
            )

    def _warn(self, why: str) -> None:
        if why not in self._given:
            self._given.add(why)
            logging.getLogger(__name__).warning("warning: the run is not learning: %s", why)
