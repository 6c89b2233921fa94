"""Makes from each heap the pictures and the tried grasps that Pick learns from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from policy_core.geometry.hand import FRANKA_HAND
from policy_core.pick.grasp.features import features
from policy_core.pick.grasp.poses import Grasps
from policy_core.pick.grasp.proposals import Limits, Proposer
from policy_core.pick.scene.view import View
from sim_training.pick.objects.rigid import RigidObject
from sim_training.pick.synthetic.layouts import any_heap
from sim_training.pick.synthetic.pictures import Render, Studio
from sim_training.pick.synthetic.trials import Trials

Sample = dict[str, np.ndarray]
Score = Callable[[Sample], np.ndarray]
"""From grasps' features to the logits that they hold."""

_PICTURES_A_HEAP = 10
_TRIALS_AN_OBJECT, _OBJECTS_A_HEAP = 4, 7
_VIEWS = 3
_FURTHEST = 0.7  # Metres. An object that is further off was flung there.
_VIEW_SIDE = 128
_PROPOSALS, _SCORED = 450, 48
_REFINEMENTS = ((4, 9, 1.3), (2, 12, 0.8))  # As in `GraspConfig`, but fewer.
_FEWEST_PIXELS = 12
_OPENINGS = (0.032, 0.048, 0.064, 0.08)


class Sighting(NamedTuple):
    view: View
    truth: Render

    def mask(self, index: int, rng: Generator) -> np.ndarray:
        """An object's, with a segmenter's errors."""
        mask, chance = self.truth.geoms // 2 == index + 1, rng.random()
        if chance < 0.15:
            return ndimage.binary_dilation(mask)
        eroded = ndimage.binary_erosion(mask) if chance < 0.25 else mask
        return eroded if eroded.sum() >= _FEWEST_PIXELS else mask


def draw_samples(
    rng: Generator, own: Sequence[RigidObject], patterns: np.ndarray, score: Score | None
) -> tuple[list[Sample], list[Sample]]:
    """One heap's pictures and grasps. With `score`, most grasps are among those that it likes."""
    trials = Trials(any_heap(rng, own), rng)
    if max(np.abs(each.pose.position).max() for each in trials.laid) > _FURTHEST:
        return [], []
    studio, grasps = Studio(trials.laid, rng), []
    free = [n for n, each in enumerate(trials.laid) if not each.is_fixed]
    middle = np.median([trials.laid[n].corners.mean(0) for n in free], 0)
    sightings = []
    for _ in range(_VIEWS + 1):
        truth = studio.render(camera := studio.camera(middle, _VIEW_SIDE))
        sightings.append(Sighting(studio.measured(camera, truth.depth), truth))
    for index in rng.permutation(free)[: _OBJECTS_A_HEAP * trials.is_steady].tolist():
        masks = [each.mask(index, rng) for each in sightings]
        shown = [(sightings[n], masks[n]) for n in rng.permutation(len(sightings))]
        shown = [(s, mask) for s, mask in shown if (mask & s.view.is_solid).sum() >= _FEWEST_PIXELS]
        if not shown or not len(chosen := _chosen(*shown[0], score, rng)):
            continue
        results = [trials.run(index, chosen.pose(n), gap) for n, gap in enumerate(chosen.openings)]
        for sighting, mask in shown[:_VIEWS]:
            seen = features(sighting.view, mask, chosen) | {"results": np.array(results)}
            grasps += [{name: each[n] for name, each in seen.items()} for n in range(len(chosen))]
    return [studio.sample(patterns) for _ in range(_PICTURES_A_HEAP)], grasps


def _chosen(sighting: Sighting, mask: np.ndarray, score: Score | None, rng: Generator) -> Grasps:
    view = sighting.view
    is_solid = view.is_solid & (view.cloud[..., 2] > view.table + 0.003)
    solid = view.cloud[is_solid & (sighting.truth.geoms > 1)]
    limits = Limits(FRANKA_HAND, _OPENINGS, view.table, rng.uniform(0.001, 0.0035))
    proposer = Proposer(view.cloud[mask & view.is_solid], solid, limits)
    grasps = proposer.drawn(_PROPOSALS, rng)[:_SCORED]
    if score is None or len(grasps) <= _TRIALS_AN_OBJECT:
        return grasps[:_TRIALS_AN_OBJECT]
    logits = score(features(view, mask, grasps))
    # A sure success or failure teaches little, so the doubtful are tried.
    doubtful = np.argsort(np.abs(logits - 0.7) + rng.gumbel(size=len(logits)))
    # A search finds the grasps that the scorer overrates, so it must learn from such a search.
    leaders = [logits.argmax()]
    for best, each, size in _REFINEMENTS:
        varied = proposer.varied(grasps[np.argsort(-logits)[:best]], each, size, rng)
        if len(varied):
            grasps = Grasps.joined([grasps, varied])
            logits = np.append(logits, score(features(view, mask, varied)))
        leaders.append(logits.argmax())
    picks = [*leaders[::-1], *doubtful]
    return grasps[np.array(list(dict.fromkeys(picks))[:_TRIALS_AN_OBJECT])]
