"""Corrects the masks of trays and bins, which objects in front of them cut up or run into."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from policy_core.pick.config import SegmentConfig
from policy_core.pick.segment.objects import SceneObject
from policy_core.pick.terms import Kind


def with_whole_fixtures(objects: list[SceneObject], config: SegmentConfig) -> list[SceneObject]:
    """The same objects, in the same order."""
    fixtures = [each for each in objects if each.kind == Kind.FIXTURE]
    objects = [
        replace(each, kind=Kind.FIXTURE)
        if each.kind == Kind.OBJECT and any(_is_wall_of(each, other, config) for other in fixtures)
        else each
        for each in objects
    ]
    loose = [each for each in objects if each.kind == Kind.OBJECT]
    return [_without_spill(each, loose, config) for each in objects]


def _is_wall_of(item: SceneObject, fixture: SceneObject, config: SegmentConfig) -> bool:
    """A piece of wall that shows between two objects looks like a thin object."""
    return bool(
        item.size[0] < config.thickest_wall
        and item.size[2] > item.size[0]
        and abs(item.top - fixture.top) < config.same_rim
        and np.linalg.norm(item.colour - fixture.colour) < config.same_colour
    )


def _without_spill(
    item: SceneObject, loose: list[SceneObject], config: SegmentConfig
) -> SceneObject:
    """A tray's mask takes in the edges of what stands in front of it, which would widen its
    outline to those objects."""
    if item.kind != Kind.FIXTURE or not loose:
        return item
    distances = KDTree(np.concatenate([each.points for each in loose])).query(
        item.points, distance_upper_bound=config.spill
    )[0]
    is_own = np.isinf(distances)
    return replace(item, points=item.points[is_own]) if is_own.any() else item
