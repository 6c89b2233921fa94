"""The heaps that training draws: strewn, piled, packed, stacked, or in a bin."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from policy_core.geometry.pose import Pose, yawed
from sim_training.pick.objects import heaps, household, shapes
from sim_training.pick.objects.heaps import Laid
from sim_training.pick.objects.rigid import RigidObject

_WIDE_SHARE = 0.08
_LOWER = ("box", "box", "box", "can", "bowl", "mug")
_UPPER = ("box", "box", "can", "can", "fruit", "slab", "mug", "marker")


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
        families = np.column_stack([rng.choice(_LOWER, 3), rng.choice(_UPPER, 3)]).ravel()
        pairs = [some(1, 1, 0.7, str(each))[0] for each in families]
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
    sizes = rng.uniform((0.01, 0.45, 0.05), (0.2, 1, 0.5))
    wall = RigidObject.of_solids("wall", [shapes.box(sizes)])
    turn = yawed(rng.uniform(0, 7))
    away = rng.uniform(0.17, 0.25) + np.ptp(wall.vertices[:, 0]) / 2
    return [Laid(wall, Pose(turn[:, 0] * away, turn), True)]
