"""Corrects the masks of trays and bins, which objects in front of them cut up or run into."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from policy_core.pick.config import SegmentConfig
from policy_core.pick.scene.view import View
from policy_core.pick.segment.objects import SceneObject
from policy_core.pick.terms import Kind


def with_whole_fixtures(
    objects: list[SceneObject], view: View, config: SegmentConfig
) -> list[SceneObject]:
    """The same objects, in the same order."""
    fixtures = [each for each in objects if each.kind == Kind.FIXTURE]
    objects = [
        replace(each, kind=Kind.FIXTURE)
        if each.kind == Kind.OBJECT
        and any(
            _is_like_wall(each, other, config) and _may_join(each, other, view, config)
            for other in fixtures
        )
        else each
        for each in objects
    ]
    loose = [each for each in objects if each.kind == Kind.OBJECT]
    return [_without_spill(each, loose, config) for each in objects]


def _is_like_wall(item: SceneObject, fixture: SceneObject, config: SegmentConfig) -> bool:
    """A piece of wall that shows between two objects looks like a thin object."""
    return bool(
        item.size[0] < config.thickest_wall
        and item.size[2] > item.size[0]
        and abs(item.top - fixture.top) < config.same_rim
        and np.linalg.norm(item.colour - fixture.colour) < config.same_colour
    )


def _may_join(item: SceneObject, fixture: SceneObject, view: View, config: SegmentConfig) -> bool:
    """Whether a wall could run between the two where the camera has not seen free space."""
    own, other = item.some_points(40), fixture.some_points(400)
    distances = cdist(own[:, :2], other[:, :2])
    ways = np.linspace(own, other[distances.argmin(1)], 20)
    ways[..., 2] = item.top - item.size[2] / 2
    is_free = view.beyond(ways.reshape(-1, 3)).reshape(20, -1) > config.spill
    return bool((is_free.mean(0) * distances.min(1)).min() < config.spill / 2)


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
