"""The select stage: which object is meant, in this picture and in any later one."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from policy_core.pick.config import SelectConfig
from policy_core.pick.segment.objects import SceneObject, Segmentation
from policy_core.pick.terms import Kind
from policy_core.reasons import Reason

_DISC = np.mgrid[-2:3, -2:3, -2:3].reshape(3, -1).T / 2


@dataclass(frozen=True, eq=False)
class Selection:
    point: np.ndarray | None
    """On the object, as the camera sees it. Without one, any object will do."""
    config: SelectConfig
    known: SceneObject | None = None
    """The object, as it was last seen."""
    bystanders: tuple[SceneObject, ...] = ()
    """The others at that time."""

    def candidates(self, seen: Segmentation) -> list[SceneObject] | Reason:
        if self.point is None:
            return [each for each in seen.objects if not self.is_fixture(each)]
        found = self._found_again(seen) if self.known else self._at_point(seen, self.point)
        return found if isinstance(found, Reason) else [found]

    def is_fixture(self, item: SceneObject) -> bool:
        return item.kind == Kind.FIXTURE or item.size[1] > self.config.longest

    def following(self, item: SceneObject, seen: Segmentation) -> Selection:
        """From now on it means this object, wherever that goes."""
        if self.point is None:
            return self
        point = self.point + (item.foot - self.known.foot if self.known else 0)
        point = item.points[np.linalg.norm(item.points - point, axis=1).argmin()]
        others = tuple(each for each in seen.objects if each is not item)
        return replace(self, point=point, known=item, bystanders=others)

    def _at_point(self, seen: Segmentation, point: np.ndarray) -> SceneObject | Reason:
        view, config = seen.view, self.config
        around = point + _DISC * config.beside
        is_on_surface = abs(view.beyond(point)) < config.on_surface
        for item in seen.objects:
            if view.camera.read(item.mask, point)[0] and (is_on_surface or item.kind == Kind.CLEAR):
                return item
        is_pictured = view.rgb.any(2) | (view.depth > 0)
        is_unseen = view.camera.read(view.is_arm | ~is_pictured, around)[0].mean() > 0.5
        holes = view.depth == 0 if view.holes is None else view.holes
        nearby = view.camera.read(holes, point + _DISC * config.among_holes)[0].mean()
        is_among_holes = nearby - holes[is_pictured & ~view.is_arm].mean() > config.most_holes
        # A calibration's error can put a point beside its object. One on the table is meant there,
        # and one among holes may be on a clear object.
        is_on_table = is_on_surface and point[2] < view.table + config.on_table
        reach = config.beside if is_on_table or is_among_holes else config.near_miss
        distances = [float(each.distances(point)) for each in seen.objects]
        if min(distances, default=np.inf) < reach:
            return seen.objects[int(np.argmin(distances))]
        if is_unseen or is_among_holes:
            return Reason.UNSEEN if is_unseen else Reason.TOO_LITTLE_DEPTH
        is_behind = -np.inf < np.median(view.beyond(around)) < -config.near_miss
        return Reason.UNSEEN if is_behind else Reason.NO_OBJECT

    def _found_again(self, seen: Segmentation) -> SceneObject | Reason:
        """The one that stands where it stood, or else the one like it that has come from there."""
        config, known = self.config, self.known
        assert known is not None and self.point is not None
        arrivals = []
        for item in seen.objects:
            # Either sighting may have been of a part.
            overlap = max(_overlap(known, item, config), _overlap(item, known, config))
            if overlap > 0.5 and item.distances(self.point) < config.beside:
                return item
            if not any(_overlap(item, other, config) > 0.7 for other in self.bystanders):
                arrivals.append(item)
        alike = [
            each
            for each in arrivals
            if np.linalg.norm(each.foot - known.foot) < config.furthest_move
            and np.linalg.norm(each.colour - known.colour) < config.colour_change
            and abs(np.log(np.linalg.norm(each.size) / np.linalg.norm(known.size)))
            < config.size_change
        ]
        return alike[0] if len(alike) == 1 else Reason.LOST


def _overlap(one: SceneObject, other: SceneObject, config: SelectConfig) -> float:
    """The share of the first's surface that is on the second's."""
    return float((other.distances(one.some_points(100)) < config.same_surface).mean())


def lies_on(upper: SceneObject, lower: SceneObject, config: SelectConfig) -> bool:
    """Whether one touches the other, mostly within its outline, and not from below."""
    points = upper.some_points(150)
    is_touching = lower.distances(points).min() < config.touching
    is_within = (lower.outside(points) < config.same_surface).mean() > 0.4 or lower.outside(
        upper.foot
    ) < 0
    return bool(
        is_touching
        and is_within
        and upper.foot[2] > lower.foot[2] - config.on_table
        and upper.kind != Kind.FIXTURE
    )


def is_covered(item: SceneObject, seen: Segmentation, config: SelectConfig) -> bool:
    """Whether another object surely stands on it, and would fall."""
    for other in seen.objects:
        if other is item or item.outside(other.some_points(150)).min() > config.same_surface:
            continue
        is_over = item.outside(other.foot) < config.same_surface
        is_on = (
            is_over
            and other.foot[2] > item.foot[2] + config.raised
            and lies_on(other, item, config)
        )
        is_on |= (
            other.foot[2] > item.foot[2] + config.raised
            and abs(other.foot[2] - item.top) < config.raised
            and item.distances(other.some_points(150)).min() < config.touching
        )
        if (is_on or (is_over and _is_inside(other, item, config))) and seen.togetherness(
            item, other
        ) < config.apart:
            return True
    return False


def _is_inside(content: SceneObject, container: SceneObject, config: SelectConfig) -> bool:
    """Whether the container's wall stands all round it."""
    wall = container.points[container.points[:, 2] > content.foot[2] + config.raised] - content.foot
    sides = np.unique(np.floor(np.arctan2(wall[:, 1], wall[:, 0]) / (np.pi / 4)))
    return len(sides) >= 7 and (container.outside(content.points) < 0).mean() > 0.7
