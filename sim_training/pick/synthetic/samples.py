"""Draws heaps, and makes from each the pictures and the tried grasps that Pick learns from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from policy_core.geometry.hand import FRANKA_HAND
from policy_core.geometry.pose import Pose, yawed
from policy_core.pick.grasp.features import features
from policy_core.pick.grasp.poses import Grasps
from policy_core.pick.grasp.proposals import Limits, Proposer
from policy_core.pick.scene.view import View
from sim_training.pick.objects import heaps, household, shapes
from sim_training.pick.objects.heaps import Laid
from sim_training.pick.objects.rigid import RigidObject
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
_WIDE_SHARE = 0.08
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


def any_heap(rng: Generator, own: Sequence[RigidObject] = ()) -> list[Laid]:
    """Objects that have yet to settle. A user's `own` are half of them."""

    def some(
        least: int, most: int, scale: float = 1.0, family: str | None = None
    ) -> list[RigidObject]:
        objects = []
        for _ in range(rng.integers(least, most + 1)):
            if own and rng.random() < 0.5:
                objects.append(own[int(rng.integers(len(own)))])
            elif rng.random() < _WIDE_SHARE:
                objects.append(household.generate(rng, 1, "wide"))
            else:
                objects.append(household.generate(rng, rng.uniform(scale, 1), family))
        return objects

    chance = rng.random()
    if chance < 0.3:
        return heaps.dropped(some(4, 7), 0.1, 0.7, rng, 2) + _wall(rng, 0.25)
    if chance < 0.5:
        return heaps.dropped(some(5, 9, 0.5), 0.055, 0, rng)
    if chance < 0.66:
        in_rows = rng.random() < 0.3
        return heaps.packed(some(4, 7, 0.7, "box" if in_rows else None), 0.02, rng, in_rows)
    if chance < 0.8:
        lower = [str(each) for each in rng.choice(["box", "box", "box", "can", "bowl", "mug"], 3)]
        upper = [
            str(each)
            for each in rng.choice(
                ["box", "box", "can", "can", "fruit", "slab", "mug", "marker"], 3
            )
        ]
        pairs = [
            some(1, 1, 0.7, each)[0] for pair in zip(lower, upper, strict=True) for each in pair
        ]
        if rng.random() < 0.4:  # Boxes of one width have no step between their sides.
            width = rng.uniform(0.03, 0.08)
            sizes = ((width + rng.normal(0, 0.002), *rng.uniform(0.03, 0.12, 2)) for _ in range(2))
            pairs[:2] = (RigidObject.of_solids("box", [shapes.box(each)]) for each in sizes)
        return heaps.stacked([each.lowered(0.12) for each in pairs], rng)
    half_sizes = rng.uniform((0.1, 0.13), (0.17, 0.24))
    bin_ = household.bin_of(
        half_sizes, rng.uniform(0.02, 0.13), rng.uniform(0.003, 0.012), rng.choice((1, 0.88))
    )
    contents = heaps.dropped(some(2, 5, 0.7), rng.uniform(0.05, half_sizes[0]), 0.2, rng)
    lifted = Pose(np.array([0, 0, bin_.height]))
    contents = [each._replace(pose=lifted @ each.pose) for each in contents]
    return [*contents, Laid(bin_, Pose(np.array([0, 0, rng.choice((-0.0021, 0))])), True)]


def _wall(rng: Generator, chance: float) -> list[Laid]:
    if rng.random() > chance:
        return []
    wall = RigidObject.of_solids(
        "wall", [shapes.box((rng.uniform(0.01, 0.2), rng.uniform(0.45, 1), rng.uniform(0.05, 0.5)))]
    )
    turn = yawed(rng.uniform(0, 7))
    away = rng.uniform(0.17, 0.25) + np.ptp(wall.vertices[:, 0]) / 2
    return [Laid(wall, Pose(turn[:, 0] * away, turn), True)]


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
        shown = [(each.view, each.mask(index, rng), each) for each in sightings]
        shown = [
            shown[n]
            for n in rng.permutation(len(shown))
            if (shown[n][1] & shown[n][0].is_solid).sum() >= _FEWEST_PIXELS
        ]
        if not shown:
            continue
        chosen = _chosen(shown[0][2], shown[0][1], score, rng)
        results = [
            trials.run(index, chosen.pose(n), chosen.openings[n]) for n in range(len(chosen))
        ]
        for view, mask, _ in shown[:_VIEWS] if results else ():
            seen = features(view, mask, chosen) | {"results": np.array(results)}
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
