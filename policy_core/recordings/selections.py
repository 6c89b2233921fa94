"""What Pick had been asked to do at each frame of a bag."""

from __future__ import annotations

import bisect
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from policy_core.errors import InputError
from policy_core.io.bags import read_bag
from policy_core.pick.request import Request
from policy_core.recordings.steps import reported
from policy_core.sensing import topics
from policy_core.sensing.images import nanoseconds

_JUMP = 0.05  # Metres. An object that is carried moves a fifth of this between two frames.


class Selected(NamedTuple):
    stamp_ns: int
    """Of the first frame that was answered so."""
    request: Request
    is_running: bool


class Selections:
    def __init__(self, changes: list[Selected]) -> None:
        self.changes = changes

    @staticmethod
    def of(bag: Path) -> Selections:
        return Selections(_told(bag) or _inferred(bag))

    def at(self, stamp_ns: int) -> Selected:
        count = bisect.bisect_right(self.changes, stamp_ns, key=lambda each: each.stamp_ns)
        return self.changes[max(count, 1) - 1]


def _told(bag: Path) -> list[Selected]:
    changes, last = [], None
    for record in read_bag(bag, [topics.POLICY_STATUS]):
        status = reported(message := record.message(), "policy")
        if "request" in status and (now := (status["request"], status.get("is_running"))) != last:
            try:
                request, last = Request.model_validate_json(now[0]), now
            except ValidationError:
                raise InputError(f"the bag {bag} holds a malformed request") from None
            changes.append(Selected(nanoseconds(message), request, now[1] == "True"))
    return changes if any(each.request.target is not None for each in changes) else []


def _inferred(bag: Path) -> list[Selected]:
    """The first release recorded only the concepts, which jump or come anew at a selection."""
    changes, last = [], None
    for record in read_bag(bag, [topics.CONCEPTS]):
        markers = record.message().markers
        at = {marker.ns: marker.pose.position for marker in markers}
        if not at.keys() >= {"target", "place"}:
            last = None
            continue
        target, place = (np.array([at[k].x, at[k].y, at[k].z]) for k in ("target", "place"))
        if last is None or np.abs(np.array([target, place]) - last).max() > _JUMP:
            request = Request.of(target, None if np.array_equal(target, place) else place)
            changes.append(Selected(nanoseconds(markers[0]), request, True))
        last = np.array([target, place])
    return changes
