"""Which objects lie on or in which."""

from __future__ import annotations

import numpy as np

from policy_core.pick.config import SelectConfig
from policy_core.pick.scene.view import View
from policy_core.pick.segment.objects import SceneObject, Segmentation
from policy_core.pick.terms import Kind

_POINTS = 150  # Of the upper object.


def lies_on(upper: SceneObject, lower: SceneObject, config: SelectConfig) -> bool:
    """Whether one may lie on the other: it touches it from above, mostly within its outline."""
    points = upper.some_points(_POINTS)
    if upper is lower or upper.kind == Kind.FIXTURE or upper.foot[2] <= lower.foot[2]:
        return False
    is_within = (lower.outside(points) < config.same_surface).mean() > 0.4
    is_over = is_within or lower.outside(upper.foot) < 0
    return bool(is_over and lower.distances(points).min() < config.touching)


def is_covered(item: SceneObject, seen: Segmentation, config: SelectConfig) -> bool:
    """Whether another object surely stands on it or in it, and would fall or come along."""
    return any(
        _stands_on(other, item, config)
        or _hangs_over(other, item, seen.view, config)
        or _is_inside(other, item, config)
        for other in seen.objects
        if other is not item
        and len(other.points) >= config.least_cover
        and seen.togetherness(item, other) < config.apart
    )


def _stands_on(upper: SceneObject, lower: SceneObject, config: SelectConfig) -> bool:
    points = upper.some_points(_POINTS)
    if upper.foot[2] < lower.foot[2] + config.raised or upper.kind == Kind.FIXTURE:
        return False
    is_at_top = -config.at_top < upper.foot[2] - _broad_top(lower) < 2 * config.at_top
    # From above, a tall object's points are all far from the top on which it stands.
    if is_at_top and lower.outside(points).min() < config.touching:
        return True
    # A foot at the height of the top needs only an edge over it, and any other its middle.
    over = lower.outside(points if is_at_top else upper.foot).min()
    return bool(over < config.same_surface and lower.distances(points).min() < config.touching)


def _hangs_over(upper: SceneObject, lower: SceneObject, view: View, config: SelectConfig) -> bool:
    """From above, a foot is guessed. But one that begins at a top which it touches, and under which
    the camera sees free space, does not stand on the table."""
    points, top = upper.some_points(_POINTS), _broad_top(lower)
    is_above = np.quantile(points[:, 2], 0.03) > top - config.raised
    if upper.kind == Kind.FIXTURE or not is_above or lower.distances(points).min() > config.at_top:
        return False
    below = points * (1, 1, 0) + (0, 0, (lower.foot[2] + top) / 2)
    return bool((view.beyond(below) > config.beside).mean() > config.overhang)


def _broad_top(item: SceneObject) -> float:
    """A mask may spill onto what stands on the object."""
    return float(np.quantile(item.points[:, 2], 0.9))


def _is_inside(content: SceneObject, container: SceneObject, config: SelectConfig) -> bool:
    """Whether the container's wall stands all round it."""
    if (container.outside(content.some_points(_POINTS)) < 0).mean() < 0.7:
        return False
    wall = container.points[container.points[:, 2] > content.foot[2] + config.raised] - content.foot
    return len(np.unique(np.floor(np.arctan2(wall[:, 1], wall[:, 0]) / (np.pi / 4)))) >= 7
