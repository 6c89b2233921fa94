"""The select stage: follows the object at the operator's point from frame to frame.

The hand hides it just when it matters most, so its concepts are averaged and remembered.
"""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from policy_core.geometry.pose import heading
from policy_core.geometry.virtual_camera import VirtualCamera
from policy_core.pick.config import SelectConfig
from policy_core.pick.scene.estimate import Estimate
from policy_core.pick.segment import Segmentation
from policy_core.pick.terms import HEADINGS, Sight
from policy_core.reasons import Reason


class TargetTracker:
    """The object at a point, where the camera sees it."""

    def __init__(self, point: np.ndarray, config: SelectConfig) -> None:
        self._click = self._pointed_at = point
        self._config = config
        self._top, self._base = Estimate(point), Estimate(0.0)
        self._headings = np.zeros((len(HEADINGS), 3))
        self._surface, self._has_searched = -np.inf, False
        self.frames = self.sightings = self._missing = 0
        """All frames, those that showed the object, and those in a row that showed it gone."""
        self.clear_sightings = 0
        """Those in which the arm did not hang over it."""
        self._holes = self._unseen_below = 0.0
        self._sight = np.zeros(len(Sight))

    @property
    def is_settled(self) -> bool:
        return self.sightings >= self._config.frames_to_settle

    @property
    def top(self) -> np.ndarray:
        return self._top.value

    @property
    def base(self) -> float:
        """The height of what it stands on, above the table."""
        return float(self._base.value) if self._base.value > self._config.on_table else 0.0

    def aim(self, table: float) -> np.ndarray:
        """Where the virtual camera should point next."""
        if not self.sightings:
            return self._pointed_at
        half_height = (self.top[2] - table - self.base) / 2
        return self.top - (0, 0, np.clip(half_height, 0, self._config.under_top))

    def update(self, seen: Segmentation, is_clear: bool, unseen_below: float) -> None:
        config, camera, depth = self._config, seen.camera, seen.depth
        self.frames += 1
        recent = min(self.frames, config.frames_to_settle)
        self._sight += (seen.sight - self._sight) / recent
        self._holes += (camera.holes_in_middle(depth) - self._holes) / recent
        shows = seen.sight[Sight.OBJECT] > 0.5
        # With the object gone, the mask may settle on its neighbour.
        has_jumped = np.linalg.norm(seen.top - self.top) > config.jump + 2 * seen.top_std
        beyond, past = camera.beyond(depth), self._surface + config.seen_past
        if shows and not (has_jumped if self.is_settled else self._is_elsewhere(seen)):
            self._surface = np.fmax(self._surface, beyond) if self.sightings else self._surface
            # A part of an object passes for a whole, smaller one, so clear frames are not diluted.
            if is_clear or self.clear_sightings < config.frames_to_settle:
                self._add(seen, unseen_below)
            self.clear_sightings += is_clear
            self._missing = 0
        elif beyond > past > -np.inf or (is_clear and (shows or beyond > 0)):
            self._missing += 1

    def search(self, camera: VirtualCamera, depth: np.ndarray, table: float) -> None:
        """A calibration's error can put a point in the air beside its object. Take the nearest.

        Not so among holes, where a clear object may be the one that is meant.
        """
        config = self._config
        if self.sightings or self._has_searched or self._holes > config.most_holes:
            return
        self._has_searched, points = True, camera.points(depth)
        points = points[points[:, 2] > table + config.raised]
        distances = np.linalg.norm(points - camera.point, axis=1)
        if (distances < config.near_miss).sum() >= config.fewest_points:
            self._pointed_at = points[np.argsort(distances)[: config.fewest_points]].mean(0)

    def scores(self, headings: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """At these headings: the chances of a firm grip and of room for the hand, and the width."""
        firm, room, width = _turned(self._headings, headings).T
        return expit(firm), expit(room), width

    def doubt(self, was_seen_before: bool) -> Reason | None:
        """`was_seen_before` says that an earlier grasp was tried at it."""
        config = self._config
        if self.is_settled:
            if self._missing >= config.frames_to_lose:
                return Reason.LOST
            is_clear_plastic = self._unseen_below > config.most_unseen_below
            return Reason.TOO_LITTLE_DEPTH if is_clear_plastic else None
        if self.frames < config.frames_to_find:
            return None
        if self._sight[Sight.OBJECT] > config.partly_seen:
            return Reason.UNSEEN if self.frames >= 3 * config.frames_to_find else None
        if was_seen_before:
            return Reason.LOST
        if self._holes > config.most_holes:
            return Reason.TOO_LITTLE_DEPTH
        causes = (Reason.NO_OBJECT, Reason.TOO_LITTLE_DEPTH, Reason.UNSEEN)
        return causes[int(self._sight[Sight.NOTHING :].argmax())]

    def _is_elsewhere(self, seen: Segmentation) -> bool:
        """Whether the mask lies on some other object than the one under the operator's point."""
        kept = seen.camera.points(seen.depth * (seen.mask > 0.5))
        distances = np.hypot(*(kept - self._click)[:, :2].T)
        return bool(len(kept)) and distances.min() > self._config.near_miss

    def _add(self, seen: Segmentation, unseen_below: float) -> None:
        self.sightings += 1
        # The first frame is aimed wherever the click fell, and may not hold all of the object.
        self._top.add(seen.top, seen.top_std * (2 if self.sightings == 1 else 1))
        self._base.add(seen.base, seen.top_std)
        if self.sightings <= self._config.heading_frames:
            self._unseen_below += (unseen_below - self._unseen_below) / self.sightings
            scores = _turned(seen.headings, HEADINGS - heading(seen.camera.frame.rotation[:, 0]))
            self._headings += (scores - self._headings) * 2 / (self.sightings + 1)


def _turned(scores: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """Rows for `HEADINGS`, read at other headings."""
    return np.column_stack([np.interp(headings, HEADINGS, c, period=np.pi) for c in scores.T])
