"""Watches a place: before the arm moves, and while the object is on its way."""

from __future__ import annotations

import numpy as np

from policy_core.pick.config import PickConfig
from policy_core.pick.plan.place_check import ROOM_HEADINGS, PlaceCheck
from policy_core.pick.scene.calibration_offset import CalibrationOffset
from policy_core.pick.scene.depth_fusion import DepthFusion
from policy_core.pick.scene.object_shape import ObjectShape
from policy_core.reasons import Reason


class Placement:
    """`place` is as the arm has it."""

    def __init__(
        self, place: np.ndarray, calibration: CalibrationOffset, config: PickConfig
    ) -> None:
        self.place, self._calibration, self._cell = place, calibration, config
        self._config = config.place
        self.fusion = DepthFusion(place, config.scene)
        self.rise = 0.0
        """Of the support, above the table."""
        self.is_behind_arm = False
        self._room, self._intruded_frames = np.ones(len(ROOM_HEADINGS)), 0

    def room(self, headings: np.ndarray) -> np.ndarray:
        """1 at the headings at which the hand fits at the place, and otherwise 0."""
        return np.interp(headings, ROOM_HEADINGS, self._room, period=np.pi)

    def refusal(self, shape: ObjectShape, hang: float) -> Reason | None:
        """Why this object, held this far above its foot, cannot be set down here."""
        config = self._config
        check, calibration, cell = self._check(shape), self._calibration, self._cell
        self.note_hidden(check.share_behind_arm)
        if check.doubt is Reason.PLACE_ON_EDGE and self.is_behind_arm:
            return Reason.PLACE_UNSEEN  # The rest of the support may be what the arm hides.
        if check.doubt:
            return check.doubt
        assert check.support is not None
        self._support, rise = check.support, check.support - self._table
        self.rise = 0.0 if -config.snap < rise < 0 else rise  # A dip in the table is noise.
        self._room = check.room_for(cell.hand, hang).astype(float)
        grip = calibration.table + self.rise + hang
        is_within = cell.floor - config.most_fall <= grip <= cell.ceiling - config.headroom
        return None if is_within else Reason.PLACE_BEYOND_LIMITS

    def intrusion(self, shape: ObjectShape) -> Reason | None:
        """Whether something has come to an accepted place. Call it once for each frame."""
        config = self._config
        points = self._check(shape).obstacles(
            self._support + config.intruder_margin, -config.intruder_margin
        )
        is_taken = points >= config.intruder_points
        self._intruded_frames = (self._intruded_frames + 1) * is_taken
        return Reason.PLACE_OCCUPIED if self._intruded_frames >= config.intruder_frames else None

    def note_hidden(self, share: float) -> None:
        """Hear how much of the object, if it stood at the place, the arm would hide."""
        self.is_behind_arm = share > self._config.behind_arm

    @property
    def foot(self) -> np.ndarray:
        """Where the camera will see the object stand, once the place is accepted."""
        return np.append(self._landing[:2], self._support)

    @property
    def _landing(self) -> np.ndarray:
        return self.place + self._calibration.offset

    def _check(self, shape: ObjectShape) -> PlaceCheck:
        config = self._config
        fused, level = self.fusion.fused(), self._calibration.level
        local = fused.camera.table_level(fused.depth, level, config.table_tilt)
        self._table = level if local is None or abs(local - level) > config.table_tilt else local
        # A clicked place has the height that the camera sees, and a typed one the arm's.
        low, high = sorted((self.place[2], self._landing[2]))
        snap = config.snap if self._calibration.has_found_hand else config.snap_uncalibrated
        return PlaceCheck(
            fused, self._landing, (low - snap, high + snap), self._table, shape, self._config
        )
