"""Turns a policy's or a person's actions into targets, and never opens the fingers in the air."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from cggt_robot.arm.actuator import Actuator
from cggt_robot.arm.motions import Motions
from cggt_robot.status.codes import Cause, Code
from policy_core.late_fingers import LateFingers
from policy_core.safety import Target

# Metres.
_LEAST_LIFT = 0.05
_FAR_LOWER = 0.02  # Than where a policy let go. Training may never have shown it a hand there.


class ActionFollower:
    """For one episode. An action that opens loaded fingers first sets the object down."""

    def __init__(self, actuator: Actuator, motions: Motions) -> None:
        self._actuator, self._motions = actuator, motions
        self._setting_down: Iterator[Target] | None = None
        self._has_set_down = self._is_done = False
        self._overridden_since: float | None = None
        self._overridden_seconds = 0.0
        self._closing: LateFingers | None = None
        self.opening: float | None = None
        """The gap that the policy wants between open fingers."""

    def target_for(self, action: np.ndarray, *, by_policy: bool) -> Target | None:
        """None while an object is being set down. A person waits for the fingers unaided."""
        if self._is_done or self._overrides_policy:
            return None
        actuator, state = self._actuator, self._actuator.known_state()
        if pose := self._closing and self._closing.pose_to_keep(state.time, state.finger_gap):
            actuator.filter.check_force(actuator.force.contact)
            return Target(pose, True, self.opening)
        target = actuator.filter.target(action, state.grip, actuator.force.contact)
        if target.gripper_closed:
            self._setting_down = None
            if by_policy and not (actuator.grasp.is_closed or actuator.dry_run):
                self._closing = LateFingers(state.time, state.grip, state.finger_gap)
        else:
            self._closing = None
            if actuator.is_holding and self._setting_down is None:
                motions = self._motions
                self._setting_down = self._down_and_back() if by_policy else motions.set_down()
                self._has_set_down = actuator.grasp.is_airborne
        if self._setting_down is not None:
            return None
        return Target(target.pose, target.gripper_closed, self.opening)

    def _down_and_back(self) -> Iterator[Target]:
        """A set-down that has gone far is seen through, and ends where the policy let go."""
        state = self._actuator.known_state
        start = state().grip
        for target in self._motions.set_down():
            is_far = state().grip.position[2] < start.position[2] - _FAR_LOWER
            if is_far and not self._overrides_policy:
                self._overridden_since = state().time
            yield target
        if (since := self._overridden_since) is not None:
            yield from self._motions.withdraw_to(start)
            self._overridden_seconds += state().time - since
            self._overridden_since = None

    @property
    def _overrides_policy(self) -> bool:
        return self._overridden_since is not None

    @property
    def policy_time(self) -> float:
        """The arm's clock, which stands still while the policy is not obeyed."""
        now, stopped_at = self._actuator.known_state().time, self._overridden_since
        return (now if stopped_at is None else stopped_at) - self._overridden_seconds

    def heeds(self, alarm: Cause) -> bool:
        """A policy that misplaces the hand does no harm while it is not obeyed."""
        return bool(alarm) and not (self._overrides_policy and alarm.code is Code.CONCEPT_MISMATCH)

    def own_target(self) -> Target | None:
        """This tick's, while an object is being set down."""
        target = next(self._setting_down, None) if self._setting_down else None
        if target is None:
            self._setting_down = None
        return target

    def finish(self) -> Cause | None:
        """What the arm itself can vouch for, each time that the policy says that it is done.

        None while an object that it believes it has let go is still being set down.
        """
        self._is_done = True
        if self._setting_down is not None:
            return None
        if self._actuator.is_holding and self._actuator.grasp.rise > _LEAST_LIFT:
            return Cause("lifted", Code.LIFTED)
        if self._has_set_down and not self._actuator.is_holding:
            return Cause("placed", Code.PLACED)
        sentence = "the policy says that it is done, but the hand has neither lifted nor placed"
        return Cause(sentence, Code.UNCONFIRMED)
