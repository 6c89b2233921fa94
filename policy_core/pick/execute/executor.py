"""Holds the hand's goal, makes the actor's input from it, and bounds the actor's action."""

from __future__ import annotations

import math

import numpy as np

from policy_core.geometry.pose import Pose, yawed
from policy_core.pick.config import PickConfig
from policy_core.pick.execute.descent import Descent
from policy_core.pick.execute.state_machine import Phase, PickStateMachine
from policy_core.pick.plan.placement import Placement
from policy_core.pick.scene.calibration_offset import CalibrationOffset
from policy_core.pick.terms import LIFT, OPEN_GAP, POINTING_DOWN, ActorInput
from policy_core.runtime.observation import RobotState
from policy_core.safety import METRES_PER_ACTION


class Executor:
    """Positions are as the arm measures them."""

    def __init__(
        self,
        start: RobotState,
        goal: np.ndarray,
        placement: Placement | None,
        calibration: CalibrationOffset,
        config: PickConfig,
    ) -> None:
        self._placement, self._calibration = placement, calibration
        self._hand, self._config = config.hand, config.execute
        self.machine, self._descent = self._new_machine(), Descent(config.execute)
        self.grip, self.goal, self._gap = start.grip_pose, goal, OPEN_GAP
        self.travel = np.zeros(3)
        """Of the hand since the last frame."""
        self.hang = 0.0
        """How far the held object reaches below the grip site."""
        self._grasp_height = self._set_down = 0.0

    @property
    def above_goal(self) -> float:
        return float(self.grip.position[2] - self.goal[2])

    @property
    def lifted(self) -> float:
        """How far the hand has risen since the grasp."""
        return float(self.grip.position[2] - self._grasp_height)

    @property
    def is_round_object(self) -> bool:
        beside, above = self._config.fingers_round
        return math.dist(self.grip.position[:2], self.goal[:2]) < beside and self.above_goal < above

    @property
    def is_clear_to_retry(self) -> bool:
        is_clear = self.above_goal > self._config.clear_of_object and self._gap > OPEN_GAP - 0.01
        return self.machine.phase == Phase.MISSED and is_clear

    @property
    def still(self) -> np.ndarray:
        """The action that moves neither the arm nor the fingers."""
        return np.array([0, 0, 0, 0, 0, 0, 1 if self.machine.is_shut else -1], "f4")

    def update(self, robot: RobotState, support: float) -> None:
        """`support` is the height above the table of what the object stands on."""
        self.travel, self.grip = robot.grip_pose.position - self.grip.position, robot.grip_pose
        # The actor knows only Franka's fingers, and goes by how far they are from open.
        self._gap = robot.finger_gap + OPEN_GAP - self._hand.opening
        before, here, table = self.machine.phase, self.grip.position, self._calibration.table
        self.machine.update(robot, self.is_at_place(self._config.release_stalled))
        if self.machine.phase == before:
            return
        if self.machine.phase.is_retreating:
            height = min(here[2], table + LIFT) if self.machine.was_dropped else here[2]
            self.goal = np.append(here[:2], height)
        elif before == Phase.REACHING:
            self.hang, self._grasp_height = here[2] - table - support, here[2]
            self.goal = self._goal_with_object()

    def retry(self) -> None:
        self.machine = self._new_machine()

    def follow_landing(self) -> bool:
        """A hand that is told to go down, and does not, has found its goal or is blocked.

        Returns whether it is blocked above the place.
        """
        height, is_carrying = self.grip.position[2], self.machine.phase == Phase.HOLDING
        # On its way to the place it only holds its height.
        if not self.machine.has_landed or (is_carrying and not self.is_at_place(math.inf)):
            return False
        if is_carrying and height > self._set_down + self._config.release_stalled:
            return True
        if 0 < self.above_goal < self._config.landing_slack:
            self.goal = np.append(self.goal[:2], height)
        return False

    def is_at_place(self, height: float) -> bool:
        """Whether the hand is over the place, and no further than this above its goal."""
        x, y, z = self.grip.position - self.goal
        is_over = math.hypot(x, y) < self._config.release_radius
        return self._placement is not None and is_over and z < height

    def actor_input(self, heading: float, detour: np.ndarray | None) -> ActorInput:
        here, phase = self.grip.position, self.machine.phase
        x, y, z = (self.goal if detour is None else detour) - here
        roll, pitch, yaw = self.grip.turn_to(Pose(rotation=yawed(heading) @ POINTING_DOWN))
        return ActorInput(
            *(x, y, z, roll, pitch, yaw),
            height=here[2] - self._calibration.table,
            hang=self.hang,
            gap=self._gap,
            shut=self.machine.is_shut,
            holding=phase.is_holding,
            placing=self._placement is not None,
            retreating=phase.is_retreating and detour is None,
        )

    def bounded(self, action: np.ndarray, support: float) -> np.ndarray:
        """The actor's action, within the rules that must hold whatever it has learned."""
        phase, action, above_surface = self.machine.phase, action.copy(), self.above_goal
        if phase == Phase.REACHING:
            fingertips = self.grip.position[2] - self._hand.fingertip_reach
            above_surface = fingertips - (self._calibration.table + support)
        fastest = self._descent.fastest(self.above_goal, above_surface, self.travel[2])
        action[2] = max(action[2], -fastest)
        if phase == Phase.RELEASING:
            # The arm may lower the hand to the support itself, and must not be pulled back up.
            action[:3] = np.minimum(self.goal - self.grip.position, (np.inf, np.inf, 0))
            gain = self._config.station_gain
            action[:3] = np.clip(action[:3] * gain / METRES_PER_ACTION, -0.1, 0.1)
            action[3:] = 0, 0, 0, -1
        elif phase == Phase.HOLDING and not self.is_at_place(self._config.release_height):
            action[6] = 1
        return action

    def _new_machine(self) -> PickStateMachine:
        return PickStateMachine(self._hand, self._config)

    def _goal_with_object(self) -> np.ndarray:
        here, placement = self.grip.position, self._placement
        if placement is None:
            return here + np.array([0, 0, LIFT])
        support = self._calibration.table + placement.rise
        self._set_down = support + self.hang + self._config.set_down
        # The fingers centre the object only along their travel.
        across = self.grip.rotation[:, 1]
        off_centre = across * ((here - self.goal) @ across)
        return np.append((placement.place + off_centre)[:2], self._set_down)
