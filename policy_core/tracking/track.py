"""Follows one spatial concept from frame to frame, and remembers it while it is hidden."""

from __future__ import annotations

import numpy as np

from policy_core.geometry.pose import Pose
from policy_core.pick.scene.estimate import Estimate
from policy_core.tracking.config import TrackConfig
from policy_core.tracking.detections import Detections, Reading


class Track:
    """`concept` is its place among the detector's. It is sought between the x and y of `area`."""

    def __init__(self, concept: int, area: np.ndarray, config: TrackConfig) -> None:
        self._concept, self._config = concept, config
        self._area = area + np.array([[-1], [1]]) * config.beyond_span
        self._evidence: np.ndarray | float = -config.most_evidence / 2
        self._estimate = Estimate(np.zeros(3))
        self._jumps = self._empty = 0
        self._unseen: int | None = None
        self.is_found = False
        self.has_vanished = False
        """It was not found again after its place showed bare."""

    @property
    def position(self) -> np.ndarray:
        """Until it is found, the likeliest place."""
        return self._estimate.value

    @property
    def is_confirmed(self) -> bool:
        """It has been seen since the fingers last left it."""
        return self.is_found and self._unseen is None

    def move(self, motion: Pose, std: float | None = None) -> None:
        """With a `std`, this is all that is then known of it."""
        self._estimate.value = motion.apply(self.position)
        if std is not None:
            self._estimate = Estimate(self.position, std)

    def release(self) -> None:
        self._unseen = 0

    def see(
        self, found: Detections, travel: float | None = None, other: Track | None = None
    ) -> None:
        """`travel` is the hand's since the last frame, if it holds the object. `other` is one that
        could pass for it when partly hidden."""
        config, votes = self._config, found.positions[self._concept][..., :2]
        is_inside = ((votes > self._area[0]) & (votes < self._area[1])).all(2)
        if other is not None and other.is_found:
            from_other = np.abs(found.positions[self._concept] - other.position)
            is_inside &= (from_other > config.coincident).any(2)
        logits = np.where(is_inside, found.logits[self._concept], -np.inf)
        logits = logits.clip(-config.most_evidence, config.most_evidence)
        self._evidence = logits + config.kept_evidence * (self._evidence - logits)
        if not self.is_found:
            self._acquire(found, np.minimum(self._evidence, logits))
            return
        # An object that is let go may fall any height.
        apart = (found.positions[self._concept] - self.position)[..., : 2 if travel is None else 3]
        logits[np.linalg.norm(apart, axis=2) > config.gate] = -np.inf
        is_seen = logits.max() > config.seen
        if is_seen:
            reading, blur = found.reading(self._concept, logits), config.skew * (travel or 0)
            self._take(reading, blur, is_sure=logits.max() > config.sure)
        is_bare = not is_seen and travel is None and found.is_bare_at(self.position)
        self._empty = (self._empty + 1) * is_bare
        if self._unseen is not None:
            self._unseen += 1
        self.has_vanished = self._empty >= config.empty and self._unseen is None
        self.is_found = self._empty < config.empty and (self._unseen or 0) < config.unseen

    def _acquire(self, found: Detections, scores: np.ndarray) -> None:
        reading, config = found.reading(self._concept, scores), self._config
        self._estimate = Estimate(*reading)
        if scores.max() > config.found and reading.stds[0] < config.worst_std:
            self.is_found, self.has_vanished, self._empty, self._unseen = True, False, 0, None

    def _take(self, reading: Reading, blur: float, is_sure: bool) -> None:
        config, stds = self._config, np.hypot(reading.stds, blur)
        if reading.stds[0] > config.worst_std:
            return
        limits = config.jump_stds * stds + config.jump
        has_jumped = (np.abs(reading.position - self.position) > limits).any()
        self._jumps = (self._jumps + is_sure) * has_jumped
        if self._jumps >= config.jumps:
            self._estimate, self._jumps = Estimate(reading.position, stds), 0
        elif not has_jumped:
            self._estimate.add(reading.position, stds)
        self._unseen = None if is_sure and not self._jumps else self._unseen
