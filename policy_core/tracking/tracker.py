"""Follows a task's objects, and moves the one that the fingers hold with the hand."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from policy_core.geometry.pose import Pose
from policy_core.goal import Goal
from policy_core.pick.scene.robot_body import RobotBody
from policy_core.tracking.config import TrackingConfig
from policy_core.tracking.detections import Detections
from policy_core.tracking.track import Track


class Tracker:
    """For one episode. Everything is as the camera sees it."""

    def __init__(
        self, names: Sequence[str], goal: Goal, area: np.ndarray, config: TrackingConfig
    ) -> None:
        self.tracks = {name: Track(n, area, config.track) for n, name in enumerate(names)}
        self._grasped = self.tracks[goal.grasped or goal.carried]
        self._carried = {self._grasped, self.tracks[goal.carried]}
        self._config = config.hold
        self._last: RobotBody | None = None
        self._narrowest = np.inf
        self.is_holding = False

    @property
    def missing(self) -> list[str]:
        return [name for name, track in self.tracks.items() if not track.is_found]

    def see(self, found: Detections, robot: RobotBody, is_closing: bool) -> None:
        last, self._last = self._last or robot, robot
        travel = float(np.linalg.norm(robot.grip.position - last.grip.position))
        if self.is_holding:
            for track in self._carried:
                track.move(robot.grip @ last.grip.inverse())
        self._feel(robot, last.finger_gap, is_closing)
        for track in self.tracks.values():
            track.see(found, travel if self.is_holding and track in self._carried else None)

    def _feel(self, robot: RobotBody, earlier_gap: float, is_closing: bool) -> None:
        config, gap = self._config, robot.finger_gap
        is_between = config.thinnest < gap < robot.hand.opening - config.thinnest
        if self.is_holding:
            self._narrowest = min(self._narrowest, gap)
            self.is_holding = is_between and gap < self._narrowest + 2 * config.steady
            for track in () if self.is_holding else self._carried:
                track.release()
            return
        in_hand = robot.grip.inverse().apply(self._grasped.position)
        has_stopped = is_closing and is_between and abs(gap - earlier_gap) < config.steady
        if has_stopped and self._grasped.is_found and np.linalg.norm(in_hand) < config.reach:
            self.is_holding, self._narrowest = True, gap
            for track in self._carried:
                track.move(Pose(-in_hand[0] * robot.grip.rotation[:, 0]), config.std)
