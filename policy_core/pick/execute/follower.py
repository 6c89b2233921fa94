"""Follows a table of keyframes: makes the actor's input, and tells when the hand has arrived."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

import numpy as np

from policy_core.geometry.pose import Pose
from policy_core.pick.config import FollowConfig
from policy_core.pick.plan.keyframes import Keyframe
from policy_core.pick.terms import ActorInput


class Follower:
    """The hand goes from each keyframe to the next in a straight line, and turns as it goes."""

    def __init__(self, start: Pose, keyframes: Sequence[Keyframe], config: FollowConfig) -> None:
        self._config, self._from, self._grip = config, start, start
        self.keyframes, self._nearest, self._frames_no_nearer = deque(keyframes), np.inf, 0
        self._recent: deque[Pose] = deque(maxlen=config.stalled_frames)
        self._creep, self._creeping_frames, self._travel = config.creep, 0, np.zeros(3)
        self.is_guarded = keyframes[0].creep > self.distance
        """A contact is likely, so the hand creeps."""

    def update(self, grip: Pose, was_driven: bool) -> None:
        """`was_driven` says that the arm was told to move since the last frame."""
        self._travel, self._grip = grip.position - self._grip.position, grip
        metres, degrees = grip.distance_to(self.keyframes[0].pose)
        left = metres + np.radians(degrees) / self._config.radians_per_metre
        if left < self._nearest - self._config.still or not was_driven:
            self._nearest, self._frames_no_nearer = left, 0
        self._frames_no_nearer += 1
        if not was_driven:
            self._recent.clear()
        self._recent.append(grip)
        while len(self.keyframes) > 1 and self._is_within(self.keyframes[0].tolerance):
            self._from, self._nearest = self.keyframes.popleft().pose, np.inf
            self._recent.clear()
        if was_driven and self.keyframes[0].creep:
            self._pace()

    def _pace(self) -> None:
        """The creep's lead rises until it beats friction. After that, a stop is a contact."""
        config, travel = self._config, float(np.linalg.norm(self._travel))
        self.is_guarded |= self.distance - config.braking_frames * travel < self.keyframes[0].creep
        if self.is_guarded and self._creeping_frames < config.creeping_frames:
            if travel < config.moving:
                self._creep, self._creeping_frames = self._creep + config.creep_rise, 0
            self._creeping_frames += config.moving <= travel < self._creep

    @property
    def distance(self) -> float:
        """Metres from the hand to the last keyframe."""
        return float(np.linalg.norm(self.keyframes[-1].pose.position - self._grip.position))

    @property
    def has_arrived(self) -> bool:
        """Friction may hold the hand just short, and then that is near enough."""
        slack = self._config.settled if self._has_stood(self._config.settled_frames) else 0
        return len(self.keyframes) == 1 and self._is_within(self.keyframes[0].tolerance + slack)

    @property
    def is_stalled(self) -> bool:
        """It stands still, or swings about without getting nearer, as at a joint's limit."""
        config = self._config
        return self._has_stood(config.stalled_frames) or self._frames_no_nearer > config.no_nearer

    @property
    def lead(self) -> float:
        lead = self.keyframes[0].lead
        return min(lead, self._creep) if self.is_guarded else lead

    def actor_input(self) -> ActorInput:
        config, keyframe, here = self._config, self.keyframes[0], self._grip.position
        path, left = keyframe.pose.position - self._from.position, keyframe.pose.position - here
        length = float(np.linalg.norm(path))
        direction = path / length if length > 1e-6 else np.array([0, 0, 1.0])
        ahead, travel = float(left @ direction), float(self._travel @ direction)
        share = np.clip(1 - (ahead - config.turn_ahead) / max(length, 1e-6), 0, 1)
        turned = Pose.from_rotvec(here, share * self._from.turn_to(keyframe.pose))
        turn = self._grip.turn_to(Pose(here, turned.rotation @ self._from.rotation))
        return ActorInput(direction, left - ahead * direction, turn, ahead, travel, self.lead)

    def _is_within(self, metres: float) -> bool:
        distance, degrees = self._grip.distance_to(self.keyframes[0].pose)
        return (
            distance < metres
            and np.radians(degrees) < self._config.radians_per_metre * metres + 0.015
        )

    def _has_stood(self, frames: int) -> bool:
        if len(self._recent) < frames:
            return False
        metres, degrees = self._recent[-frames].distance_to(self._grip)
        return metres < self._config.still and degrees < 1
