"""The select stage: which object is meant, in this picture and in any later one."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from policy_core.pick.config import SelectConfig
from policy_core.pick.request import Anything
from policy_core.pick.scene.view import View
from policy_core.pick.segment.objects import SceneObject, Segmentation, object_in
from policy_core.pick.terms import Kind
from policy_core.reasons import Reason

_CUBE = np.mgrid[-2:3, -2:3, -2:3].reshape(3, -1).T / 2


@dataclass(frozen=True, eq=False)
class Selection:
    point: np.ndarray | None
    """On the object, as the camera sees it. Without one, any object will do."""
    config: SelectConfig
    known: SceneObject | None = None
    """The object, as it was last seen."""
    earlier: Segmentation | None = None
    """The scene at that time."""
    among: Anything = field(default_factory=Anything)
    """Which objects will do, without a point."""

    def candidates(self, seen: Segmentation) -> list[SceneObject] | Reason:
        if self.point is None:
            loose = (each for each in seen.objects if not self.is_fixture(each))
            return [each for each in loose if self.among.allows(each.foot)]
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
        return replace(self, point=point, known=item, earlier=seen)

    def kept_apart(self, seen: Segmentation) -> Segmentation:
        """With the object parted again from a neighbour, if a later mask has joined the two."""
        known, earlier, near = self.known, self.earlier, self.config.same_surface
        if known is None or earlier is None:
            return seen
        others = [each for each in earlier.objects if each is not known]
        others = [each for each in others if earlier.togetherness(each, known) < self.config.apart]
        objects, view = [], seen.view
        for item in seen.objects:
            joined = [each for each in others if _overlap(each, item, self.config) > 0.5]
            if not joined or _overlap(known, item, self.config) < 0.5:
                objects.append(item)
                continue
            points, is_own = view.cloud[item.mask], item.mask.copy()
            to_others = np.min([each.distances(points) for each in joined], 0)
            is_own[item.mask] = known.distances(points) < np.maximum(to_others, near / 2)
            parts = ((is_own, known.foot), (item.mask & ~is_own, joined[0].foot))
            objects += [
                object_in(view, mask, foot, item.kind) for mask, foot in parts if mask.any()
            ]
        return replace(seen, objects=objects)

    def _at_point(self, seen: Segmentation, point: np.ndarray) -> SceneObject | Reason:
        view, config = seen.view, self.config
        is_on_surface = abs(view.beyond(point)) < config.on_surface
        for item in seen.objects:
            if view.camera.read(item.mask, point)[0] and (is_on_surface or item.kind == Kind.CLEAR):
                return item
        # A calibration's error can put a point beside its object. But one on a surface is meant
        # there, one among holes may be on a clear object, and a hidden one on a hidden object.
        reason = self._what_is_at(view, point)
        is_meant = is_on_surface or reason is Reason.TOO_LITTLE_DEPTH
        distances = {each: float(each.distances(point)) for each in seen.objects}
        nearest = min(distances, key=distances.__getitem__, default=None)
        if nearest is None or (reason is Reason.UNSEEN and nearest.outside(point) > config.beside):
            return reason
        return (
            nearest
            if distances[nearest] < (config.beside if is_meant else config.near_miss)
            else reason
        )

    def _what_is_at(self, view: View, point: np.ndarray) -> Reason:
        """If no object is."""
        config, is_pictured = self.config, view.rgb.any(2) | (view.depth > 0)
        around, is_shown = point + _CUBE * config.among_holes, is_pictured & ~view.is_arm
        if view.camera.read(is_shown, around)[0].mean() < 0.5:
            return Reason.UNSEEN
        holes = view.depth == 0 if view.holes is None else view.holes
        is_on_table = point[2] < view.table + config.same_surface
        most = config.most_holes_on_table if is_on_table else config.most_holes
        if view.camera.read(holes, around)[0].mean() - holes[is_shown].mean() > most:
            return Reason.TOO_LITTLE_DEPTH
        is_behind = -np.inf < np.median(view.beyond(around)) < -config.near_miss
        return Reason.UNSEEN if is_behind else Reason.NO_OBJECT

    def _found_again(self, seen: Segmentation) -> SceneObject | Reason:
        """The one that stands where it stood, or else the one like it that has come from there."""
        config, known = self.config, self.known
        assert known is not None and self.point is not None and self.earlier is not None
        arrivals = []
        # The memory keeps shreds of an object that has gone, under the latest frames' holes.
        is_gone = (seen.view.beyond(known.some_points(100)) > config.beside).mean() > 0.5
        for item in seen.objects:
            # Either sighting may have been of a part.
            overlap = max(_overlap(known, item, config), _overlap(item, known, config))
            if not is_gone and overlap > 0.5 and item.distances(self.point) < config.beside:
                return item
            # One that only the target hid has not come from anywhere.
            was_free = self.earlier.view.beyond(item.some_points(100)) > config.beside
            if was_free.mean() > config.least_new:
                arrivals.append(item)
        alike = [each for each in arrivals if _is_like(each, known, config)]
        return alike[0] if len(alike) == 1 else Reason.LOST


def _is_like(item: SceneObject, known: SceneObject, config: SelectConfig) -> bool:
    growth = np.linalg.norm(item.size) / np.linalg.norm(known.size)
    return bool(
        np.linalg.norm(item.foot - known.foot) < config.furthest_move
        and np.linalg.norm(item.colour - known.colour) < config.colour_change
        and abs(np.log(growth)) < config.size_change
    )


def _overlap(one: SceneObject, other: SceneObject, config: SelectConfig) -> float:
    """The share of the first's surface that is on the second's."""
    return float((other.distances(one.some_points(100)) < config.same_surface).mean())
