"""Lists the objects, and finds the region that a user means. Neither moves the arm."""

from __future__ import annotations

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components

from cggt_robot.jobs.backend import Backend
from cggt_robot.status.codes import Cause, RefusedError
from cggt_robot.status.selections import Answer, SeenObject
from policy_core.geometry.region import Region
from policy_core.io.cell_camera import CellCamera
from policy_core.pick.doubts import stage_of
from policy_core.pick.request import Anything, Request
from policy_core.reasons import Reason
from policy_core.runtime.observation import numbers

Destination = ArrayLike | str | SeenObject | Region
FREE_RADIUS = 0.12
"""Metres round a point of the bare table, within which objects are set down."""
_TILE = 0.42  # Metres. Pick sees 63 cm at once, and an object reaches past its middle.
_OVERLAP = 0.015  # Metres by which an object's middle differs between two views.
_INSIDE = 0.01  # Metres from a container's outline, or below its rim.
_SMALL_OBJECT = np.array(list(itertools.product((-0.02, 0.02), (-0.02, 0.02), (0, 0.02))))


def workspace_of(backend: Backend) -> Region:
    cell = backend.cell
    return Region.box(cell.workspace.low, cell.workspace.high, cell.table_height)


def views_of(region: Region) -> list[Anything]:
    """Requests that together see all of it."""
    bounds = (each.bounds + np.array([[-_OVERLAP], [_OVERLAP]]) for each in region.tiles(_TILE))
    return [Anything(within=(region, Region.box(low, high, region.height))) for low, high in bounds]


def share_unseen(region: Region, camera: CellCamera, apart_from: Region) -> float:
    """Of a region, where a small object would lie wholly outside the camera's picture."""
    low, high = region.bounds
    spots = np.mgrid[low[0] : high[0] : 40j, low[1] : high[1] : 40j, :1].reshape(3, -1).T
    spots = spots[(region.outside(spots) <= 0) & (apart_from.outside(spots) > 0)]
    corners = camera.pose.inverse().apply(spots[:, None] + _SMALL_OBJECT + (0, 0, region.height))
    is_seen = camera.intrinsics.pixels_of(corners.reshape(-1, 3))[1].reshape(-1, len(_SMALL_OBJECT))
    return float((~is_seen.any(1)).sum() / max(len(spots), 1))


def is_blind(answer: Answer) -> bool:
    """Whether its doubt is of the camera or the calibration, so that no object in it counts."""
    reason = answer.doubt.reason
    return bool(answer.doubt) and (reason is None or stage_of(reason) == "scene")


def in_view(answer: Answer, view: Anything, known: list[SeenObject]) -> list[SeenObject]:
    """Its objects, but for those that another view has shown."""
    return [
        each
        for each in answer.objects
        if view.allows(np.array(each.position))
        and all(math.dist(each.position, other.position) > _OVERLAP for other in known)
    ]


def list_objects(backend: Backend, region: Region | None = None) -> list[SeenObject]:
    found: list[SeenObject] = []
    for view in views_of(region or workspace_of(backend)):
        found += in_view(_look(backend, Request(target=view)), view, found)
    changes = ({"id": number, "is_selected": False} for number in range(1, len(found) + 1))
    return [each.model_copy(update=change) for each, change in zip(found, changes, strict=True)]


def region_of(backend: Backend, into: Destination) -> Region:
    """A point means the tray, bin or bowl that it lies in, or else the free table round it."""
    if isinstance(into, Region):
        return into
    if isinstance(into, SeenObject):
        return into.outline
    if isinstance(into, str):
        answer = _look(backend, Request.of(into))
        if answer.selected is None:
            raise RefusedError(*named(answer).prefixed(f"'{into}'"))
        return answer.selected.outline
    point = numbers("into", into, (3,))
    spot = Anything(within=(Region.around(point, _INSIDE),))
    answer = _look(backend, Request(target=spot))
    return container_at(answer, point) or Region.around(point, FREE_RADIUS)


def container_at(answer: Answer, point: np.ndarray) -> Region | None:
    """The tray, bin or bowl that a point lies in, or the top that it lies on, which has no rim."""
    trays = [each for each in _joined(answer.fixtures) if each.outside(point) < _INSIDE / 2]
    objects = [each.outline for each in answer.objects if each.outline.outside(point) < -_INSIDE]
    if (outline := max(trays + objects, key=lambda each: each.area, default=None)) is None:
        return None
    is_on_top = outline in objects and point[2] > (outline.rim or np.inf) - _INSIDE / 2
    return Region(corners=outline.corners, height=point[2]) if is_on_top else outline


def named(answer: Answer) -> Cause:
    """Its doubt, with the candidates if the words match several."""
    everything, doubt = (*answer.objects, *answer.fixtures), answer.doubt
    rivals = "; ".join(str(each) for each in everything if each.reason is Reason.AMBIGUOUS)
    return doubt._replace(sentence=f"{doubt}: {rivals}") if rivals else doubt


def _joined(fixtures: tuple[SeenObject, ...]) -> list[Region]:
    """A tray's walls may each have a mask of their own."""
    outlines = [each.outline for each in fixtures]
    touching = [[_are_one(a, b) for a in outlines] for b in outlines]
    if not outlines:
        return []
    count, labels = connected_components(np.array(touching), directed=False)
    joined = []
    for label in range(count):
        parts = list(itertools.compress(outlines, labels == label))
        corners = np.concatenate([each.corners for each in parts])
        rim = max(parts, key=lambda each: each.area).rim
        joined.append(Region.enclosing(corners, min(each.height for each in parts), rim))
    return joined


def _are_one(wall: Region, other: Region) -> bool:
    is_as_high = abs((wall.rim or 0) - (other.rim or 0)) < 2 * _INSIDE
    return bool(is_as_high and wall.outside(other.corners).min() < 2 * _INSIDE)


def _look(backend: Backend, request: Request) -> Answer:
    if is_blind(answer := backend.select(request)):
        raise RefusedError(*answer.doubt)
    return answer
