"""Follows a task's objects, and moves the one that the fingers hold with the hand."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from policy_core.geometry.pose import Pose
from policy_core.goal import Goal
from policy_core.pick.scene.robot_body import RobotBody
from policy_core.tracking.config import TrackingConfig
from policy_core.tracking.detections import Detections
from policy_core.tracking.track import Track


class Tracker:
    """For one episode. Everything is as the camera sees it. `areas` has the corners within which
    each of the detector's concepts is sought."""

    def __init__(self, areas: Mapping[str, np.ndarray], goal: Goal, config: TrackingConfig) -> None:
        self.tracks = {name: Track(n, areas[name], config.track) for n, name in enumerate(areas)}
        self._grasped = self.tracks[goal.grasped or goal.carried]
        self._middle = self.tracks[goal.carried]
        self._carried = {self._grasped, self._middle}
        self._support = self.tracks[goal.support] if goal.support else None
        self._config = config.hold
        self._last: RobotBody | None = None
        self._narrowest = np.inf
        self._length: float | None = None
        self.is_holding = self._is_well_held = False
        self.has_slipped = False
        """The fingers have closed on nothing, after they held the object by its middle."""

    @property
    def missing(self) -> list[str]:
        return [name for name, track in self.tracks.items() if not track.is_found]

    def see(self, found: Detections, robot: RobotBody) -> None:
        last, self._last = self._last or robot, robot
        travel = float(np.linalg.norm(robot.grip.position - last.grip.position))
        if self.is_holding:
            for track in self._carried:
                track.move(robot.grip @ last.grip.inverse())
        self._feel(robot, last)
        for track in self.tracks.values():
            if track not in self._carried:
                track.see(found)
            elif not self.is_holding:
                track.see(found, other=self._support)
        if self.is_holding:  # The fingers hide a handle, so it goes by the rest of its object.
            before = self._middle.position
            self._middle.see(found, travel, self._support)
            for track in self._carried - {self._middle}:
                track.move(Pose(self._middle.position - before))
        self._check_rigid()

    def _check_rigid(self) -> None:
        if not all(track.is_found for track in self._carried):
            self._length = None
            return
        length = float(np.linalg.norm(np.ptp([track.position for track in self._carried], axis=0)))
        self._length = length if self._length is None else self._length
        if abs(length - self._length) > self._config.stretch and not self.is_holding:
            for track in self._carried:
                track.is_found = False

    def _feel(self, robot: RobotBody, last: RobotBody) -> None:
        config, gap = self._config, robot.finger_gap
        is_between = config.thinnest < gap < robot.hand.opening - config.thinnest
        if self.is_holding:
            self._narrowest = min(self._narrowest, gap)
            self.is_holding = is_between and gap < self._narrowest + 2 * config.steady
            self.has_slipped |= self._is_well_held and gap <= config.thinnest
            for track in () if self.is_holding else self._carried:
                track.release()
            return
        in_hand = robot.grip.inverse().apply(self._grasped.position)
        is_rising = robot.grip.position[2] > last.grip.position[2] + config.rising
        widening = gap - last.finger_gap
        has_closed = is_between and widening < config.steady
        has_closed &= is_rising or widening > -config.steady
        if has_closed and self._grasped.is_found and np.linalg.norm(in_hand) < config.reach:
            self.is_holding, self._narrowest = True, gap
            self._is_well_held = bool(np.hypot(*in_hand[1:]) < config.deep)
            for track in self._carried:
                track.move(Pose(-in_hand[0] * robot.grip.rotation[:, 0]), config.std)
