"""The grasp stage: where the fingers take the selected object, or why they cannot."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from policy_core.geometry.pose import Pose, heading
from policy_core.pick.config import PickConfig
from policy_core.pick.scene.calibration_offset import CalibrationOffset
from policy_core.pick.select import TargetTracker
from policy_core.pick.terms import GRASP_DEPTH, HEADINGS, TALLEST, grasp_height
from policy_core.reasons import Reason
from policy_core.runtime.observation import RobotState

Room = Callable[[np.ndarray], np.ndarray]
"""From headings to the chance that the hand fits at the place with each."""

_TURNS = np.linspace(-math.pi / 2, math.pi / 2, 37)


class TopDownGrasps:
    """Proposes the middle of the object's top, from straight above, at the best heading.

    It serves one request. `start` is the arm's first state, and `base` its base's pose if known.
    """

    def __init__(
        self,
        calibration: CalibrationOffset,
        config: PickConfig,
        start: RobotState,
        base: Pose | None,
    ) -> None:
        self._calibration, self._config, self._start, self._base = calibration, config, start, base
        self.heading = self._first_heading = heading(start.grip_pose.rotation[:, 0])
        """Of the fingers' travel."""

    def seen_position(self, target: TargetTracker) -> np.ndarray:
        """The grasp's position as the camera sees it."""
        top, support = target.top, self._calibration.level + target.base
        return np.append(top[:2], grasp_height(top[2] + self._config.grasp.palm_margin, support))

    def position(self, target: TargetTracker) -> np.ndarray:
        """Where to take the grip site, as the arm measures it."""
        calibration, hand, config = self._calibration, self._config.hand, self._config.grasp
        point = self.seen_position(target) - calibration.offset
        # Short fingers bring the palm down on the object sooner.
        top = target.top[2] - calibration.offset[2]
        point[2] = max(point[2], top + hand.palm_z + config.palm_clearance)
        # The filter's floor keeps the fingertips off the cell's table, but not off a higher one.
        lowest = calibration.table + target.base + hand.fingertip_reach + config.fingertip_clearance
        if lowest > self._config.floor + config.fingertip_clearance:
            point[2] = max(point[2], lowest)
        return point

    def height(self, target: TargetTracker) -> float:
        """How low the safety filter lets the grip site get there."""
        return float(max(self.position(target)[2], self._config.floor))

    def choose_heading(self, target: TargetTracker, goal: np.ndarray, place: Room | None) -> None:
        headings, joints = self._first_heading + _TURNS, self._start.joints
        firm, room, width = target.scores(headings)
        if place is not None:
            room = room * place(headings)
        # Of equal grips: the narrower, the lesser turn, and the one that is under way.
        worth = np.log(firm * room**2 + 1e-9) - 12 * width - 0.05 * np.abs(_TURNS)
        worth -= 0.1 * np.abs(headings - self.heading) * target.is_settled
        # `firm` knows only how far Franka's fingers open.
        worth -= 500 * np.maximum(width - self._config.hand.widest_object, 0)
        if self._base is not None and joints is not None:
            points = self._base.inverse().apply([self._start.grip_pose.position, goal])
            wrist = joints[6] + heading(points[1]) - heading(points[0]) - _TURNS
            worth -= 10 * np.maximum(np.abs(wrist) - self._config.grasp.wrist_limit, 0)
        is_near_best = np.abs(_TURNS - _TURNS[worth.argmax()]) < 0.2
        weights = np.exp(3 * (worth - worth.max())) * is_near_best
        self.heading = float(np.average(headings, weights=weights))

    def refusal(self, target: TargetTracker) -> Reason | None:
        """Why this hand cannot take the object in this cell, judged before the arm moves."""
        calibration, hand, config = self._calibration, self._config.hand, self._config.grasp
        widths = target.scores(HEADINGS)[2]
        width = widths.min()
        is_round = widths.max() < config.round_ratio * width
        if width + config.round_bias * is_round > hand.widest_object:
            return Reason.TOO_WIDE
        top, grip = target.top[2] - calibration.level, self.height(target)
        if top > TALLEST + config.height_slack:
            return Reason.TOO_TALL
        if grip + self._config.verify.least_lift > self._config.ceiling:
            return Reason.NO_HEADROOM
        overlap, height = calibration.table + top - (grip - hand.fingertip_reach), top - target.base
        usual = min(height - config.fingertip_clearance, hand.fingertip_reach + GRASP_DEPTH)
        # The fingertips must pass the widest part of a round object.
        needed = max(config.least_overlap, min(width, height) / 2)
        return None if overlap >= min(needed, usual - config.overlap_slack) else Reason.TOO_LOW

    def doubt(self, target: TargetTracker, is_under_way: bool) -> Reason | None:
        """What the latest frames say against the grasp."""
        config = self._config.grasp
        if target.scores(HEADINGS)[2].min() > self._config.hand.widest_object + config.width_slack:
            return Reason.TOO_WIDE
        least = config.least_room_under_way if is_under_way else config.least_room
        return Reason.NO_ROOM if _chance_of_room(target, 1.0) < least else None

    def fits_at(self, target: TargetTracker, place: Room) -> bool:
        """Whether one heading has room at both ends. The hand does not turn while it carries."""
        return _chance_of_room(target, place(HEADINGS)) >= self._config.grasp.least_room


def _chance_of_room(target: TargetTracker, elsewhere: np.ndarray | float) -> float:
    """At the best heading that has a good grip."""
    firm, room, _ = target.scores(HEADINGS)
    return float((room * elsewhere)[firm >= firm.max() / 4].max())
