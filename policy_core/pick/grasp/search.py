"""Searches for the best grasps of some objects: many are drawn, and the best are varied."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from policy_core.pick.config import GraspConfig
from policy_core.pick.grasp.features import features, mirror
from policy_core.pick.grasp.poses import Grasps
from policy_core.pick.grasp.proposals import Limits, Proposer
from policy_core.pick.grasp.wide_top import pinches_wide_top
from policy_core.pick.segment.objects import SceneObject, Segmentation
from policy_core.runtime.engine import Call

Cost = Callable[[SceneObject, Grasps], np.ndarray]
"""What the planner holds against each grasp. It is infinite for one that cannot be reached."""
_MIRRORS = ((0, 1), (0,), (1,))
_BATCH = 128  # A larger one is no faster, and takes more memory.


@dataclass(frozen=True, eq=False)
class Scored:
    """Grasps of one object."""

    item: SceneObject
    grasps: Grasps
    logits: np.ndarray
    """(N, 2): that it holds, and that it is clean as well."""
    costs: np.ndarray

    @property
    def chances(self) -> np.ndarray:
        return expit(self.logits[:, 0])

    def worth(self, config: GraspConfig) -> np.ndarray:
        held, clean = self.logits.T
        sureness = config.margin_weight * np.minimum(held, 8)
        return log_expit(held) + config.clean_weight * log_expit(clean) + sureness - self.costs

    def __add__(self, other: Scored) -> Scored:
        logits, costs = np.vstack([self.logits, other.logits]), np.append(self.costs, other.costs)
        return Scored(self.item, Grasps.joined([self.grasps, other.grasps]), logits, costs)


FindGrasps = Callable[[Segmentation, Sequence[SceneObject], Limits, Cost], list[Scored]]
"""The seam of this stage."""


class Choice(NamedTuple):
    scored: Scored
    row: int


def best_of(found: Sequence[Scored], count: int, least: float, config: GraspConfig) -> list[Choice]:
    """In order, those with this chance, but for any that is much like a better one."""
    ranked = sorted(
        (-worth, number, row)
        for number, each in enumerate(found)
        for row, (worth, chance) in enumerate(zip(each.worth(config), each.chances, strict=True))
        if np.isfinite(worth) and chance >= least
    )
    chosen, taken = [], set()
    for _, number, row in ranked:
        grasps = found[number].grasps
        axes = grasps.rotations[row, :, 0] ** 2, grasps.rotations[row, :, 2]
        cell = np.rint(
            np.concatenate([grasps.positions[row] / config.alike, 3 * np.concatenate(axes)])
        )
        if (key := (number, grasps.openings[row], *cell)) not in taken:
            taken.add(key)
            chosen.append(Choice(found[number], row))
            if len(chosen) == count:
                break
    return chosen


class LearnedGrasps:
    def __init__(self, call: Call, config: GraspConfig) -> None:
        self._call, self._config = call, config

    def __call__(
        self, seen: Segmentation, objects: Sequence[SceneObject], limits: Limits, cost: Cost
    ) -> list[Scored]:
        config, rng, share = self._config, np.random.default_rng(0), 1 / max(len(objects), 2)
        proposers, found = {}, {}
        for item in objects:
            proposers[item] = proposer = Proposer(item.points, seen.solid, limits)
            wanted, grasps = (
                round(share * config.scored),
                proposer.drawn(round(share * config.drawn), rng),
            )
            if len(grasps) < wanted / 2:  # Few fit in a tight spot.
                grasps = Grasps.joined(
                    [grasps, proposer.drawn(round(2 * share * config.drawn), rng)]
                )
            found[item] = self._scored(seen, item, grasps[:wanted], limits, cost)
        for best, each, size in config.refinements:
            chosen = best_of(list(found.values()), best, 0, config)
            for item in dict.fromkeys(choice.scored.item for choice in chosen):
                rows = np.array([row for scored, row in chosen if scored.item is item])
                varied = proposers[item].varied(found[item].grasps[rows], each, size, rng)
                found[item] += self._scored(seen, item, varied, limits, cost)
        return list(found.values())

    def _scored(
        self, seen: Segmentation, item: SceneObject, grasps: Grasps, limits: Limits, cost: Cost
    ) -> Scored:
        grasps = grasps[~pinches_wide_top(grasps, item.points, limits.hand.widest_object)]
        logits, costs = np.zeros((0, 2)), np.zeros(len(grasps))
        if len(grasps):
            logits = self._mean_logits(features(seen.view, item.mask, grasps))
        if (is_hopeful := logits[:, 0] > self._config.hopeless).any():
            costs[is_hopeful] = cost(item, grasps[is_hopeful])
        return Scored(item, grasps, logits, costs)

    def _mean_logits(self, seen: dict[str, np.ndarray]) -> np.ndarray:
        """A search finds the grasps that the scorer overrates, so the best are scored again in
        their mirror images, whose errors differ."""
        logits = self._logits(seen)
        rows = np.arange(len(logits))
        for count, (share, axes) in enumerate(zip(self._config.rescored, _MIRRORS, strict=True), 2):
            rows = rows[np.argsort(-logits[rows, 0])[: math.ceil(share * len(logits))]]
            image = {name: each[rows] for name, each in seen.items()}
            for axis in axes:
                mirror(image, axis)
            logits[rows] += (self._logits(image) - logits[rows]) / count
        return logits - self._config.optimism

    def _logits(self, seen: dict[str, np.ndarray]) -> np.ndarray:
        batches = (
            {name: each[first : first + _BATCH] for name, each in seen.items()}
            for first in range(0, len(seen["grids"]), _BATCH)
        )
        return np.concatenate([self._call("scorer", **batch)["logits"] for batch in batches])
