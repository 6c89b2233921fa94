"""Watches a place: before the arm moves, while the object is on its way, and once it is down."""

from __future__ import annotations

import numpy as np

from policy_core.pick.alignment import Alignment
from policy_core.pick.object_shape import ObjectShape
from policy_core.pick.place_check import ROOM_HEADINGS, PlaceCheck
from policy_core.pick.reach import Reach
from policy_core.pick.reasons import Doubt
from policy_core.pick.survey import Survey

# Metres between a place and its support. The second allows for a calibration that is unmeasured.
_SNAP, _SNAP_UNMEASURED = 0.013, 0.02
_TABLE_TILT = 0.008  # Metres by which a degree of calibration lifts the table across the workspace.
_MOST_FALL = 0.006  # Metres, where the safety filter keeps the hand from going lower.
_HEADROOM = 0.04  # Metres that the hand hovers above its goal before it comes down.
_BEHIND_ARM = 0.1  # Of the footprint.
# A false alarm stops a loaded arm, so an intruder must be this many metres in, and this clear.
_INTRUDER_MARGIN, _INTRUDER_POINTS, _INTRUDER_FRAMES = 0.004, 8, 3
_SHIFTS = np.mgrid[-5:6, -5:6, :1].reshape(3, -1).T * 0.006
_PLACED = 0.015  # Metres from the place: the 2 cm that count as placed, less this search's error.
_SHIFT_COST = 4.0  # Share of the points per metre, so that a long object does not slide along.
_LEAST_SEEN, _MOST_SEEN_THROUGH = 0.25, 0.5  # Of the object's points, and of those seen.


class Placement:
    """`place` is as the arm has it."""

    def __init__(self, place: np.ndarray, alignment: Alignment, reach: Reach) -> None:
        self.place, self._alignment, self._reach = place, alignment, reach
        self.survey = Survey(place)
        self.rise = 0.0
        """Of the support, above the table."""
        self.is_behind_arm = False
        self._room, self._intruded_frames = np.ones(len(ROOM_HEADINGS)), 0

    def room(self, headings: np.ndarray) -> np.ndarray:
        """1 at the headings at which the hand fits at the place, and otherwise 0."""
        return np.interp(headings, ROOM_HEADINGS, self._room, period=np.pi)

    def refusal(self, shape: ObjectShape, hang: float) -> Doubt | None:
        """Why this object, held this far above its foot, cannot be set down here."""
        check, alignment, reach = self._check(shape), self._alignment, self._reach
        self.is_behind_arm = check.share_behind_arm > _BEHIND_ARM
        if check.doubt is Doubt.PLACE_ON_EDGE and self.is_behind_arm:
            return Doubt.PLACE_UNSEEN  # The rest of the support may be what the arm hides.
        if check.doubt:
            return check.doubt
        assert check.support is not None
        self._support, rise = check.support, check.support - self._table
        self.rise = 0.0 if -_SNAP < rise < 0 else rise  # A dip in the table is noise.
        self._room = check.room_for(reach.hand, hang).astype(float)
        grip = alignment.table + self.rise + hang
        is_within = reach.floor - _MOST_FALL <= grip <= reach.ceiling - _HEADROOM
        return None if is_within else Doubt.PLACE_BEYOND_LIMITS

    def intrusion(self, shape: ObjectShape) -> Doubt | None:
        """Whether something has come to an accepted place. Call it once for each frame."""
        points = self._check(shape).obstacles(self._support + _INTRUDER_MARGIN, -_INTRUDER_MARGIN)
        is_taken = points >= _INTRUDER_POINTS
        self._intruded_frames = (self._intruded_frames + 1) * is_taken
        return Doubt.PLACE_OCCUPIED if self._intruded_frames >= _INTRUDER_FRAMES else None

    def outcome(self, shape: ObjectShape) -> Doubt | None:
        """None if the depth shows the object standing at the place."""
        fused, distances = self.survey.fused(), np.linalg.norm(_SHIFTS, axis=1)
        foot = np.append(self._landing[:2], self._support)
        seen, through = shape.match(fused, foot + _SHIFTS, 0.4 * shape.height, np.inf)
        best = np.argmax(seen - through - _SHIFT_COST * distances)
        is_found = seen[best] >= _LEAST_SEEN and through[best] <= _MOST_SEEN_THROUGH * seen[best]
        self.is_behind_arm = fused.share_behind_arm(foot + shape.points) > _BEHIND_ARM
        if is_found:
            return None if distances[best] <= _PLACED else Doubt.NOT_PLACED
        is_gone = through[distances.argmin()] >= _LEAST_SEEN
        return Doubt.NOT_PLACED if is_gone else Doubt.PLACING_UNSEEN

    @property
    def _landing(self) -> np.ndarray:
        return self.place + self._alignment.offset

    def _check(self, shape: ObjectShape) -> PlaceCheck:
        fused, level = self.survey.fused(), self._alignment.level
        local = fused.gaze.table_level(fused.depth, level, _TABLE_TILT)
        self._table = level if local is None or abs(local - level) > _TABLE_TILT else local
        # A clicked place has the height that the camera sees, and a typed one the arm's.
        low, high = sorted((self.place[2], self._landing[2]))
        snap = _SNAP if self._alignment.has_found_hand else _SNAP_UNMEASURED
        return PlaceCheck(fused, self._landing, (low - snap, high + snap), self._table, shape)
