"""One pick, and perhaps a place: it remembers the concepts, and tells the actor its situation."""

from __future__ import annotations

import math

import numpy as np

from policy_core.gaze import Gaze, heading, yawed
from policy_core.geometry import Pose
from policy_core.kinematics import grip_in_base
from policy_core.observation import RobotState
from policy_core.pick.alignment import Alignment
from policy_core.pick.attempt import Attempt, Stage
from policy_core.pick.beliefs import TargetBelief
from policy_core.pick.terms import OPEN_GAP, POINTING_DOWN, Situation

ATTEMPTS = 3
LIFT = 0.1
"""Metres that a thing is raised when there is no place for it."""
_TURNS = np.linspace(-math.pi / 2, math.pi / 2, 37)
_WRIST_LIMIT = 2.7
_LANDING_SLACK = 0.02
_SET_DOWN = 0.002
_FINGERS_CLEAR = 0.035
_CLEAR_TO_RETRY = 0.075
_MOST_OVERHUNG = 0.12
_STEP_ASIDE = 0.3
_LOOKS_ASIDE = 20


class Errand:
    """`target` is as the camera sees it, and `place` and the hand as the arm has them."""

    grip: Pose

    def __init__(self, target: np.ndarray, place: np.ndarray | None, table: float) -> None:
        self.place, self.table = place, table
        self.belief, self.attempt, self.attempts = TargetBelief(target), Attempt(), 1
        self.alignment = Alignment(table)
        self.base: Pose | None = None
        """The arm's, if its joints are given."""
        self.aside: np.ndarray | None = None
        """Where the hand is making for, while the arm is in the camera's way."""
        self._target, self._has_stepped_aside = target, False
        self._first: RobotState | None = None
        self._travel, self._goal, self._hang = np.zeros(3), target, 0.0

    @property
    def is_reaching(self) -> bool:
        return self.attempt.stage == Stage.REACHING

    @property
    def has_given_up(self) -> bool:
        return self.attempt.stage == Stage.MISSED and self.attempts == ATTEMPTS

    @property
    def is_done(self) -> bool:
        """The thing is up or, if it has a place, put down with the hand clear of it."""
        rise = self.grip.position[2] - self._goal[2]
        if self.place is None:
            return self.attempt.stage == Stage.HOLDING and rise > -0.02
        return self.attempt.stage == Stage.RELEASED and rise > _CLEAR_TO_RETRY

    @property
    def aim(self) -> np.ndarray:
        """Where the thing is now, for the camera."""
        if self.attempt.stage == Stage.HOLDING:
            return self.grip.position + self.alignment.offset
        if self.attempt.stage == Stage.RELEASED:
            return self._goal + self.alignment.offset
        return self.belief.aim(self.alignment.level)

    @property
    def grasp(self) -> np.ndarray:
        return self.belief.grasp(self.alignment.level) if self.is_reaching else self.aim

    def feel(self, robot: RobotState) -> Situation:
        """Take the arm's state at a frame, before that frame is seen."""
        if self._first is None:
            self._begin(robot)
        self._travel, self.grip = robot.grip_pose.position - self.grip.position, robot.grip_pose
        here, before = self.grip.position, self.attempt.stage
        is_at_place = self.place is not None and math.dist(here, self._goal) < 2 * _LANDING_SLACK
        self.attempt.feel(robot, is_at_place)
        if self.attempt.stage != before:
            self._change_stage()
        is_clear = here[2] > self._goal[2] + _CLEAR_TO_RETRY and robot.finger_gap > OPEN_GAP - 0.01
        if self.attempt.stage == Stage.MISSED and is_clear and not self.has_given_up:
            self._try_again()
        if self._is_watching:
            self._goal = self.belief.grasp(self.alignment.level) - self.alignment.offset
        if self.attempt.has_landed and 0 < here[2] - self._goal[2] < _LANDING_SLACK:
            self._goal = np.append(self._goal[:2], here[2])
        x, y, z = (self._goal if self.aside is None else self.aside) - here
        roll, pitch, yaw = self.grip.turn_to(Pose(rotation=yawed(self.heading) @ POINTING_DOWN))
        stage = self.attempt.stage
        return Situation(
            *(x, y, z, roll, pitch, yaw),
            height=here[2] - self.table,
            hang=self._hang,
            gap=robot.finger_gap,
            shut=self.attempt.is_shut,
            holding=stage == Stage.HOLDING,
            placing=self.place is not None,
            retreating=stage in (Stage.MISSED, Stage.RELEASED),
        )

    def see(
        self, seen: dict[str, np.ndarray], gaze: Gaze, depth: np.ndarray, level: float | None
    ) -> None:
        """Take the networks' answer to that frame, in the world's frame."""
        if not self._is_watching:
            return
        self.alignment.see_table(gaze, depth, level)
        self.alignment.see_hand(seen["hand_offset"], float(seen["hand_spread"]), self._travel)
        is_clear = gaze.overhung(depth) < _MOST_OVERHUNG
        self.belief.see(seen, gaze, depth, is_clear)
        if self.attempts == 1:
            self.belief.search(gaze, depth, self.alignment.level)
        if self.aside is not None and (is_clear or self.belief.looks == _LOOKS_ASIDE):
            self.aside, self.belief = None, TargetBelief(self._target)
        elif not (is_clear or self._has_stepped_aside or self.belief.clear_sightings):
            self._step_aside(gaze)
        if self.belief.sightings and self.aside is None:
            self.heading = self._best_heading()

    def _step_aside(self, gaze: Gaze) -> None:
        """Across the line of sight, to the side on which the hand already is."""
        across = gaze.frame.rotation[:, 0]
        side = math.copysign(_STEP_ASIDE, (self.grip.position - gaze.point) @ across)
        self.aside = self.grip.position + side * across - (0, 0, 0.07)  # It travels above a goal.
        self._has_stepped_aside = True

    @property
    def _is_watching(self) -> bool:
        """Until the fingers are round the thing. From then on, the goal stays as it is."""
        aside, above = math.dist(self.grip.position[:2], self._goal[:2]), self.grip.position[2]
        is_round = aside < 0.02 and above < self._goal[2] + _FINGERS_CLEAR
        return self.is_reaching and not (is_round and self.belief.is_settled)

    def _begin(self, robot: RobotState) -> None:
        self._first, self.grip = robot, robot.grip_pose
        self.heading = self._first_heading = heading(self.grip.rotation[:, 0])
        """Of the fingers' travel."""
        if robot.joints is not None:
            base = self.grip @ grip_in_base(robot.joints).inverse()
            self.base = base if base.rotation[2, 2] > 0.98 else None

    def _best_heading(self) -> float:
        headings = self._first_heading + _TURNS
        firm, room, width = self.belief.scores(headings)
        # Of equal grips: the narrower, the lesser turn, and the one that is under way.
        worth = np.log(firm * room**2 + 1e-9) - 12 * width - 0.05 * np.abs(_TURNS)
        worth -= 0.1 * np.abs(headings - self.heading) * self.belief.is_settled
        if self.base is not None and self._first is not None and self._first.joints is not None:
            points = self.base.inverse().apply([self._first.grip_pose.position, self._goal])
            wrist = self._first.joints[6] + heading(points[1]) - heading(points[0]) - _TURNS
            worth -= 10 * np.maximum(np.abs(wrist) - _WRIST_LIMIT, 0)
        near_best = np.exp(3 * (worth - worth.max())) * (
            np.abs(_TURNS - _TURNS[worth.argmax()]) < 0.2
        )
        return float(np.average(headings, weights=near_best))

    def _change_stage(self) -> None:
        here = self.grip.position
        if self.attempt.stage != Stage.HOLDING:
            dropped = self.attempt.was_dropped
            self._goal = np.append(here[:2], min(here[2], self.table + 0.1) if dropped else here[2])
            return
        self._hang = here[2] - self.table - self.belief.base
        if self.place is None:
            self._goal = here + (0, 0, LIFT)  # noqa: RUF005
        else:
            self._goal = self.place + (0, 0, self._hang + _SET_DOWN)  # noqa: RUF005

    def _try_again(self) -> None:
        """The thing may have fallen over, or out of the hand, so look low under the fingers."""
        low = self._goal + self.alignment.offset
        low[2] = self.alignment.level + self.belief.base + 0.02
        self.belief, self.attempt = TargetBelief(low), Attempt()
        self.attempts, self._has_stepped_aside = self.attempts + 1, True
