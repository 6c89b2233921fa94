"""One pick, and perhaps a place: it remembers the concepts, and tells the actor its situation."""

from __future__ import annotations

import math

import numpy as np

from policy_core.gaze import Gaze, heading, yawed
from policy_core.geometry import Pose
from policy_core.kinematics import grip_in_base
from policy_core.observation import Observation, RobotState
from policy_core.pick.alignment import Alignment
from policy_core.pick.attempt import Attempt, Stage
from policy_core.pick.beliefs import TargetBelief
from policy_core.pick.descent import Descent
from policy_core.pick.inspection import Inspection
from policy_core.pick.preflight import Preflight
from policy_core.pick.reach import Reach
from policy_core.pick.reasons import Doubt
from policy_core.pick.refusals import grasp_point
from policy_core.pick.sidestep import Sidestep
from policy_core.pick.survey import FRAMES
from policy_core.pick.terms import ATTEMPTS, LEAST_LIFT, OPEN_GAP, POINTING_DOWN, Situation
from policy_core.pick.verification import Verification
from policy_core.safety import METRES_PER_ACTION

LIFT = 0.1
"""Metres that a thing is raised when there is no place for it."""
_TURNS = np.linspace(-math.pi / 2, math.pi / 2, 37)
_WRIST_LIMIT = 2.7
_LANDING_SLACK = 0.02
_SET_DOWN = 0.003
# Metres above its goal within which the fingers may open: while the hand moves, and once it has
# stalled. A stall cannot be told from a landing, so the second is the furthest an object can fall.
_RELEASE_HEIGHT, _SET_DOWN_SLACK = 0.005, 0.01
_RELEASE_RADIUS = 0.015
_FINGERS_CLEAR = 0.035
_CLEAR_TO_RETRY = 0.075
_MOST_OVERHUNG = 0.12
_STATION_GAIN = 0.6


class Errand:
    """`target` is as the camera sees it, and `place` and the hand as the arm has them."""

    grip: Pose

    def __init__(
        self, target: np.ndarray, place: np.ndarray | None, table: float, reach: Reach
    ) -> None:
        self.place, self.reach = place, reach
        self.belief, self.attempt, self.attempts = TargetBelief(target), Attempt(reach.hand), 1
        self.alignment = Alignment(table)
        self.base: Pose | None = None
        """The arm's, if its joints are given."""
        self.aside: Sidestep | None = None
        """While the arm is in the camera's way."""
        self.is_uncovering_target = False
        self.mishap: Doubt | None = None
        """What went wrong after the grasp. It stands until the next `reset`."""
        self.is_done = False
        """The object is up in the fingers or, if it has a place, seen standing there."""
        self._inspection = Inspection(target, place, self.alignment, reach)
        self._preflight = Preflight(self._inspection, self.alignment, reach)
        self._verification, self._descent = Verification(self._inspection), Descent()
        self._target, self._has_uncovered_target, self._has_uncovered_place = target, False, False
        self._first: RobotState | None = None
        self._travel, self._goal, self._hang = np.zeros(3), target, 0.0
        self._grasp_height, self._set_down, self._was_settled = 0.0, 0.0, False

    @property
    def is_reaching(self) -> bool:
        return self.attempt.stage == Stage.REACHING

    @property
    def has_given_up(self) -> bool:
        return self.attempt.stage == Stage.MISSED and self.attempts == ATTEMPTS

    @property
    def refusal(self) -> Doubt | None:
        return self._preflight.refusal

    @property
    def has_set_off(self) -> bool:
        return self._preflight.has_passed

    @property
    def aim(self) -> np.ndarray:
        """Where the thing is now, for the camera."""
        if self.attempt.stage in (Stage.HOLDING, Stage.RELEASING):
            return self.grip.position + self.alignment.offset
        if self.attempt.stage == Stage.RELEASED:
            return self._goal + self.alignment.offset
        return self.belief.aim(self.alignment.level)

    @property
    def grasp(self) -> np.ndarray:
        return self.belief.grasp(self.alignment.level) if self.is_reaching else self.aim

    @property
    def still(self) -> np.ndarray:
        """The action that moves neither the arm nor the fingers."""
        return np.array([0, 0, 0, 0, 0, 0, 1 if self.attempt.is_shut else -1], "f4")

    def allowed(self, action: np.ndarray) -> np.ndarray:
        """The actor's action, within the rules that must hold whatever it has learned."""
        stage, action = self.attempt.stage, action.copy()
        if self.aside is not None:
            action[2], action[6] = max(action[2], 0), -1
            return action if self._preflight.has_waited else self.still
        height = self.grip.position[2]
        above_surface = above_goal = height - self._goal[2]
        if stage == Stage.REACHING:
            surface = self.alignment.table + self.belief.base
            above_surface = height - self.reach.hand.fingertip_reach - surface
        action[2] = max(
            action[2], -self._descent.fastest(above_goal, above_surface, self._travel[2])
        )
        if stage == Stage.REACHING:
            return action if self._preflight.has_passed and self._was_settled else self.still
        if stage == Stage.RELEASING:
            # The arm may lower the hand to the support itself, and must not be pulled back up.
            action[:3] = np.minimum(self._goal - self.grip.position, (np.inf, np.inf, 0))
            action[:3] = np.clip(action[:3] * _STATION_GAIN / METRES_PER_ACTION, -0.1, 0.1)
            action[3:] = 0, 0, 0, -1
        elif stage == Stage.HOLDING and not self._is_at_place(_RELEASE_HEIGHT):
            action[6] = 1
        return action

    def acted(self, action: np.ndarray) -> None:
        self.attempt.acted(action)
        if self.aside is not None:
            self.aside.acted(action)

    def feel(self, robot: RobotState) -> Situation:
        """Take the arm's state at a frame, before that frame is seen."""
        if self._first is None:
            self._begin(robot)
        self._travel, self.grip = robot.grip_pose.position - self.grip.position, robot.grip_pose
        here, before, hand = self.grip.position, self.attempt.stage, self.reach.hand
        self.attempt.feel(robot, self._is_at_place(_SET_DOWN_SLACK))
        if self.attempt.stage != before:
            self._change_stage(before)
        # The actor knows only Franka's fingers, and goes by how far they are from open.
        gap = robot.finger_gap + OPEN_GAP - hand.opening
        is_clear = here[2] > self._goal[2] + _CLEAR_TO_RETRY and gap > OPEN_GAP - 0.01
        if self.attempt.stage == Stage.MISSED and is_clear and not self.has_given_up:
            self._try_again()
        if self._is_watching:
            self._goal = grasp_point(self.belief, self.alignment, self.reach)
        if self.attempt.has_landed:
            self._land()
        self._was_settled = self.belief.is_settled
        x, y, z = (self._goal if self.aside is None else self.aside.goal) - here
        roll, pitch, yaw = self.grip.turn_to(Pose(rotation=yawed(self.heading) @ POINTING_DOWN))
        stage = self.attempt.stage
        return Situation(
            *(x, y, z, roll, pitch, yaw),
            height=here[2] - self.alignment.table,
            hang=self._hang,
            gap=gap,
            shut=self.attempt.is_shut,
            holding=stage in (Stage.HOLDING, Stage.RELEASING),
            placing=self.place is not None,
            retreating=stage in (Stage.MISSED, Stage.RELEASED) and self.aside is None,
        )

    def inspect(self, observation: Observation) -> None:
        """Take that frame's depth, for the checks that need no networks."""
        assert observation.camera_pose is not None
        self._eye, stage = observation.camera_pose.position, self.attempt.stage
        rise, verification = self.grip.position[2] - self._goal[2], self._verification
        if self._is_watching:
            if self.alignment.wants_fit and rise > _CLEAR_TO_RETRY:
                self._inspection.find_hand(observation, self._travel)
            self._preflight.inspect(observation, self.belief)
        elif self.mishap:
            return
        elif stage == Stage.HOLDING and self.place is None:
            lifted = self.grip.position[2] - self._grasp_height
            self.mishap = verification.lift(observation, lifted, self._hang)
            is_up = lifted >= LEAST_LIFT and verification.is_confirmed
            self.is_done = is_up and self.attempt.holds_firmly
        elif stage == Stage.HOLDING and not self._is_at_place(_LANDING_SLACK):
            self.mishap = verification.carry(observation, self._hang)
        elif stage == Stage.RELEASED and rise > _CLEAR_TO_RETRY and not self.is_done:
            self._verify_place(observation)
        if self.attempt.has_slipped or self.attempt.is_stuck_shut:
            self.mishap = Doubt.SLIPPED if self.attempt.has_slipped else Doubt.NOT_RELEASED

    def see_table(self, pictures: list[tuple[Gaze, np.ndarray]]) -> None:
        """Take the table from the first of that frame's pictures that shows it."""
        if self._is_watching:
            self.alignment.see_table(pictures)

    def see(self, seen: dict[str, np.ndarray], gaze: Gaze, depth: np.ndarray) -> None:
        """Take the networks' answer to that frame, in the world's frame."""
        if not self._is_watching:
            return
        self.alignment.see_hand(seen["hand_offset"], float(seen["hand_spread"]), self._travel)
        is_clear = gaze.overhung(depth) < _MOST_OVERHUNG
        self.belief.see(seen, gaze, depth, is_clear)
        if self.attempts == 1:
            self.belief.search(gaze, depth, self.alignment.level)
        if self.aside is None:
            if not (is_clear or self._has_uncovered_target or self.belief.clear_sightings):
                self.aside = Sidestep(self._eye, gaze.point, self.grip.position)
                self.is_uncovering_target = self._has_uncovered_target = True
        elif self.is_uncovering_target and (self.aside.is_over() or is_clear):
            self._has_uncovered_target = self.aside.has_moved
            self.belief = TargetBelief(self._target) if self.aside.has_moved else self.belief
            self.aside, self.is_uncovering_target = None, False
        belief = None if self.is_uncovering_target else self.belief
        self._preflight.judge(belief, gaze, seen["mask"], self._has_uncovered_place)
        if not self.is_uncovering_target:
            self._uncover_place(self._preflight.needs_sidestep)
        if self.belief.sightings and not self.is_uncovering_target:
            self.heading = self._best_heading()

    def _uncover_place(self, is_needed: bool) -> None:
        """Step aside once while the arm hides the place, and stop as soon as it does not."""
        placement = self._inspection.placement
        if placement is None:
            return
        if self.aside is not None:
            if self.aside.is_over() or not is_needed:
                self._has_uncovered_place, self.aside = self.aside.has_moved, None
                self._preflight.wait(FRAMES - 1)
        elif is_needed and not self._has_uncovered_place:
            self.aside = Sidestep(self._eye, placement.place, self.grip.position)

    def _verify_place(self, observation: Observation) -> None:
        doubt = self._verification.set_down(observation)
        self.is_done = self._verification.is_confirmed
        if self.is_done:
            self.aside = None
        elif doubt:
            placement = self._inspection.placement
            self._uncover_place(placement is not None and placement.is_behind_arm)
            if self.aside is not None:
                self._verification.be_patient()
            else:
                self.mishap = self._verification.verdict

    def _is_at_place(self, height: float) -> bool:
        """Whether the hand is over the place, and no further than this above its goal."""
        x, y, z = self.grip.position - self._goal
        return self.place is not None and math.hypot(x, y) < _RELEASE_RADIUS and z < height

    def _land(self) -> None:
        """The hand is told to go down, and does not."""
        height, is_carrying = self.grip.position[2], self.attempt.stage == Stage.HOLDING
        if is_carrying and not self._is_at_place(math.inf):
            return  # On its way it only holds its height.
        if is_carrying and height > self._set_down + _SET_DOWN_SLACK:
            self.mishap = self.mishap or Doubt.BLOCKED
        elif 0 < height - self._goal[2] < _LANDING_SLACK:
            self._goal = np.append(self._goal[:2], height)

    @property
    def _is_watching(self) -> bool:
        """Until the fingers are round the thing. From then on, the goal stays as it is."""
        aside, above = math.dist(self.grip.position[:2], self._goal[:2]), self.grip.position[2]
        is_round = aside < 0.02 and above < self._goal[2] + _FINGERS_CLEAR
        is_under_way = self.belief.is_settled and self._preflight.has_passed
        return self.is_reaching and not (is_round and is_under_way)

    def _begin(self, robot: RobotState) -> None:
        self._first, self.grip = robot, robot.grip_pose
        self.heading = self._first_heading = heading(self.grip.rotation[:, 0])
        """Of the fingers' travel."""
        if robot.joints is not None:
            base = self.grip @ grip_in_base(robot.joints, self.reach.hand).inverse()
            self.base = base if base.rotation[2, 2] > 0.98 else None

    def _best_heading(self) -> float:
        headings = self._first_heading + _TURNS
        firm, room, width = self.belief.scores(headings)
        if self._inspection.placement is not None:
            room = room * self._inspection.placement.room(headings)
        # Of equal grips: the narrower, the lesser turn, and the one that is under way.
        worth = np.log(firm * room**2 + 1e-9) - 12 * width - 0.05 * np.abs(_TURNS)
        worth -= 0.1 * np.abs(headings - self.heading) * self.belief.is_settled
        # `firm` knows only how far Franka's fingers open.
        worth -= 500 * np.maximum(width - self.reach.hand.widest_object, 0)
        if self.base is not None and self._first is not None and self._first.joints is not None:
            points = self.base.inverse().apply([self._first.grip_pose.position, self._goal])
            wrist = self._first.joints[6] + heading(points[1]) - heading(points[0]) - _TURNS
            worth -= 10 * np.maximum(np.abs(wrist) - _WRIST_LIMIT, 0)
        near_best = np.exp(3 * (worth - worth.max())) * (
            np.abs(_TURNS - _TURNS[worth.argmax()]) < 0.2
        )
        return float(np.average(headings, weights=near_best))

    def _change_stage(self, before: Stage) -> None:
        here, table, placement = (
            self.grip.position,
            self.alignment.table,
            self._inspection.placement,
        )
        self.is_done = False
        if self.attempt.stage in (Stage.MISSED, Stage.RELEASED):
            dropped = self.attempt.was_dropped
            self._goal = np.append(here[:2], min(here[2], table + 0.1) if dropped else here[2])
            self._verification, self._has_uncovered_place = Verification(self._inspection), False
        elif before == Stage.REACHING:
            self._hang, self._grasp_height = here[2] - table - self.belief.base, here[2]
            if placement is None:
                self._goal = here + (0, 0, LIFT)  # noqa: RUF005
            else:
                self._set_down = table + placement.rise + self._hang + _SET_DOWN
                # The fingers centre the object only along their travel.
                across = self.grip.rotation[:, 1]
                off_centre = across * ((here - self._goal) @ across)
                self._goal = np.append((placement.place + off_centre)[:2], self._set_down)

    def _try_again(self) -> None:
        """The thing may have fallen over, or out of the hand, so look low under the fingers."""
        low = self._goal + self.alignment.offset
        low[2] = self.alignment.level + self.belief.base + 0.02
        self.belief, self.attempt = TargetBelief(low), Attempt(self.reach.hand)
        self.attempts, self._has_uncovered_target = self.attempts + 1, True
        self._preflight.look_again_at(low)
