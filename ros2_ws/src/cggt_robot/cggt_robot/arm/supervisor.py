"""Decides when the arm may move. Whatever goes wrong, it holds, says why, and stays that way."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

import numpy as np

from cggt_robot.arm.actuator import Actuator
from cggt_robot.arm.dead_man import DeadMan
from cggt_robot.arm.driver import ArmError, ArmState, Driver, HandError, LinkError
from cggt_robot.arm.following import ActionFollower
from cggt_robot.arm.liveness import Timing
from cggt_robot.arm.motions import Motion, Motions
from cggt_robot.arm.oscillation import OscillationCheck
from cggt_robot.arm.perception import Perception, objection_to
from cggt_robot.status.codes import (
    BUTTON_RELEASED,
    NO_CAUSE,
    RECOVERED,
    STOP_REQUESTED,
    TAKEN_OVER,
    TELEOP_SILENT,
    WHILE_HOLDING,
    Cause,
    Code,
    FaultError,
    Mode,
    RefusedError,
    StopError,
    cause_of,
)
from cggt_robot.status.records import ArmStatus, FingerState, PolicyStatus, WatchdogStatus
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.safety import Target, UnsafeError

_GOING = Cause("the node is shutting down", Code.SHUTTING_DOWN)
_BACKING_OUT_SLACK = 3.0  # Newtons by which a contact may grow before the hand is seen to be stuck.
_ALARM_LAG_SECONDS = 0.5  # The watchdog takes several frames to name what a policy doubts at once.


class Supervisor:
    def __init__(
        self,
        driver: Driver,
        cell: Cell,
        home: Pose,
        timing: Timing,
        *,
        dry_run: bool = False,
        calibrating: bool = False,
        conflict: Callable[[], Cause] = lambda: NO_CAUSE,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`calibrating` is a dry run whose fingers move. `conflict` checks exclusive control."""
        self._driver, self._cell, self._clock = driver, cell, clock
        self.dry_run, self._calibrating = dry_run or calibrating, calibrating
        self._conflict = conflict
        self._actuator = actuator = Actuator(driver, cell, self.dry_run)
        self.filter, self.grasp, self.force = actuator.filter, actuator.grasp, actuator.force
        self.mode, self.cause, self._changed_at = Mode.DISARMED, NO_CAUSE, clock()
        self._perception, self._stops = Perception(timing, clock), 0
        self._take_policy(None, home, timing.episode_seconds)
        self._motion: Motion | None = None
        self._follower = ActionFollower(actuator, self._motions)
        self._oscillation, self._dead_man = OscillationCheck(), DeadMan(timing.stale_seconds, clock)
        self._policy_is_reset = self._hand_has_failed = self._perception_has_failed = False
        self._began, self._doubted_at, self._allowed_newtons = 0.0, -math.inf, 0.0

    @property
    def state(self) -> ArmState | None:
        return self._actuator.state

    @property
    def target(self) -> Target | None:
        return self._actuator.target

    def status(self) -> ArmStatus:
        fingers = FingerState.STILL if self.grasp.is_settled else FingerState.MOVING
        return ArmStatus(
            mode=self.mode,
            cause=self.cause,
            lasting_cause=self._lasting_cause,
            waiting=self._actuator.waiting,
            fingers=FingerState.FAILED if self._hand_has_failed else fingers,
            holding=self._actuator.is_holding,
            origin=self.grasp.reported_origin,
            since=self._changed_at,
            dry_run=self.dry_run,
            calibrating=self._calibrating,
            stops=self._stops,
            device=self._dead_man.device or None,
            checkpoint=self._checkpoint,
        )

    def use_policy(self, checkpoint: str, home: Pose, episode_seconds: float) -> None:
        self._refuse_unless_idle()
        if self._actuator.is_holding:
            raise RefusedError(f"the hand holds an object. {WHILE_HOLDING}", Code.HOLDING)
        self._take_policy(checkpoint, home, episode_seconds)
        if self.mode in (Mode.READY, Mode.STOPPED):
            self._enter(Mode.STOPPED)

    def home(self) -> None:
        self._check_movable()
        self._motions.check_reach()
        self._begin(Mode.HOMING, self._motions.home())

    def put_back(self) -> None:
        self._check_movable()
        if not self._actuator.is_holding:
            raise RefusedError("the hand holds nothing", Code.NOT_HOLDING)
        if self.grasp.origin is None:
            raise RefusedError(
                "this node did not see the object picked up. Take it, and run `cggt-robot release`",
                Code.ORIGIN_UNKNOWN,
            )
        self._motions.check_reach()
        self._begin(Mode.PUTTING_BACK, self._motions.put_back())

    def start(self) -> None:
        """Actions are obeyed once `policy_was_reset` has been called."""
        self._check_movable()
        is_holding, grip = self._actuator.is_holding, self._actuator.known_state().grip
        is_home = self.mode == Mode.READY and self._motions.is_home
        if is_holding and not self._perception.policy.is_carrying:
            raise RefusedError(f"the hand holds an object. {WHILE_HOLDING}", Code.HOLDING)
        if not (is_home or is_holding or self.cause.code == Code.PLACED):
            raise RefusedError("an episode starts only from home. Call home first", Code.NOT_HOME)
        if not is_home:
            self._motions.check_reach()
        if problem := self._perception.objection(self._checkpoint):
            raise RefusedError(*problem)
        if not is_holding:
            self._actuator.tare()
        self._follow_from(None if is_home else grip, is_holding)
        self._began, self._policy_is_reset = self._actuator.known_state().time, False
        self._enter(Mode.RUNNING)

    def stop(self, cause: Cause = STOP_REQUESTED) -> None:
        self._stops += cause is STOP_REQUESTED
        if self.mode.is_moving:
            self._hold(Mode.STOPPED, cause)

    def shut_down(self) -> None:
        """In any mode the last report says that the node is going. A fault keeps its code."""
        self.stop(_GOING)
        if self.cause.code != Code.SHUTTING_DOWN:
            code = self.cause.code if self.mode == Mode.FAULT else Code.SHUTTING_DOWN
            self.cause = Cause(f"{self.cause}; {_GOING}", code) if self.cause else _GOING

    def disarm(self) -> None:
        """From any mode, a fault too: guiding the arm by hand is the way out of some."""
        self.stop()
        self._actuator.end_motion()
        self._motions.forget_trail()
        self.grasp.forget_command()
        self._enter(Mode.DISARMED)

    def move_fingers(self, closed: bool) -> None:
        """Allowed in a fault, where something may have to be let go."""
        self._refuse_unless_idle()
        if self.dry_run and not self._calibrating:
            raise RefusedError("a dry run moves nothing, not even the fingers", Code.DRY_RUN)
        self._actuator.move_fingers(closed)
        self._hand_has_failed, self._changed_at = False, self._clock()
        self.tick()

    def recover(self) -> None:
        """Refused while the cause lasts. A hand that is in a contact of its own backs out."""
        self.tick()
        if self.mode != Mode.FAULT and not self._actuator.waiting:
            raise RefusedError(
                f"there is no fault to recover from: the arm is {self.mode}", Code.NO_FAULT
            )
        if cause := self._lasting_cause:
            raise RefusedError(f"{cause}. To go home without the camera, disarm first", cause.code)
        self._driver.recover()
        self._hand_has_failed = False
        state = self._read()
        if state.robot_mode.value:
            raise RefusedError(*state.robot_mode.value)
        if self.mode != Mode.FAULT:
            self._enter(self.mode)
        elif problem := self._perception.liveness.silence("arm") or self._robot_problem(state):
            raise RefusedError(*problem)
        elif self._motions.can_back_out:
            self._begin(Mode.BACKING_OUT, self._motions.back_out())
            self._allowed_newtons = self.force.newtons + _BACKING_OUT_SLACK
        else:
            self.filter.check_force(self.force.contact)
            self._enter(Mode.STOPPED, RECOVERED)

    def policy_was_reset(self) -> None:
        self._policy_is_reset = True

    def on_watchdog(self, status: WatchdogStatus) -> None:
        self._perception.hear_watchdog(status)
        has_just_doubted = self.state and self.state.time < self._doubted_at + _ALARM_LAG_SECONDS
        if self._follower.heeds(status.alarm) and (self.mode == Mode.RUNNING or has_just_doubted):
            self._fail_perception(status.alarm.prefixed("watchdog"))

    def on_policy(self, status: PolicyStatus) -> None:
        """Neither its doubt nor its end is a fault: nothing is wrong with the cell."""
        self._perception.policy = status
        self.grasp.recall(status.origin)
        if self.mode != Mode.RUNNING or not self._policy_is_reset:
            return
        self._follower.opening = status.opening
        if status.doubt:
            self.stop(status.doubt.prefixed("doubt"))
            self._doubted_at = self.state.time if self.state else -math.inf
        elif status.done and (outcome := self._follower.finish()):
            self.stop(outcome)

    def on_action(self, action: np.ndarray, frame_age: float) -> None:
        self.tick()  # The target is set from the measured pose, which must be fresh.
        if self.mode == Mode.RUNNING and not self._policy_is_reset:
            return
        perception = self._perception
        perception.hear_action(action, frame_age)
        if self.mode == Mode.RUNNING and perception.bad_action:
            self._fail_perception(perception.bad_action)
        elif self.mode == Mode.RUNNING and not perception.policy.doubt:
            self._guarded(lambda: self._follow(action))

    def on_teleop(self, device: str, action: np.ndarray, is_held: bool) -> None:
        """A person's action. A press that cannot take over raises the reason."""
        self.tick()
        if self._dead_man.hear(device, is_held) and self.mode != Mode.TELEOPERATED:
            self._take_over(device)
        if self.mode != Mode.TELEOPERATED or device != self._dead_man.device:
            return
        if cause := objection_to(action) if is_held else BUTTON_RELEASED:
            self.stop(cause)
        else:
            self._guarded(lambda: self._follow(action))

    def tick(self) -> None:
        """Read the arm and enforce every deadline. Call it at 50 Hz."""
        self._guarded(self._tick)

    def _guarded(self, act: Callable[[], None]) -> None:
        try:
            act()
        except StopError as error:
            self.stop(cause_of(error))
        except HandError as error:
            self._hand_has_failed = True
            self._hold(Mode.FAULT, cause_of(error))
        except (FaultError, UnsafeError) as error:
            is_waited_out = isinstance(error, LinkError) and self.mode == Mode.DISARMED
            if self.mode != Mode.FAULT and not is_waited_out:
                self._hold(Mode.FAULT, cause_of(error))

    def _tick(self) -> None:
        earlier, state = self.state, self._read()
        if state.robot_mode.value and not self.dry_run and (self.target or self.mode.is_moving):
            self._actuator.end_motion()
            raise FaultError(*state.robot_mode.value.prefixed("the robot stopped its motion"))
        self._watch_oscillation(state)
        if not self.mode.is_moving:
            return
        if problem := self._perception.liveness.silence("arm") or self._robot_problem(state):
            raise FaultError(*problem)
        if (seconds := state.time - (earlier or state).time) < 0:
            raise FaultError(
                f"the arm's clock stepped back by {-seconds:.3g} s", Code.BAD_ARM_STATE
            )
        self._watch_force()
        if self._motion is not None:
            self._run_motion(self._motion)
        elif self.mode == Mode.RUNNING:
            self._watch_episode()
        elif self._dead_man.is_silent:
            self.stop(TELEOP_SILENT)
        if self.mode.follows_actions and (target := self._follower.own_target()):
            self._command(target)

    def _read(self) -> ArmState:
        earlier = self.state
        state = self._actuator.read(may_weigh=self.mode.is_moving and self.mode != Mode.BACKING_OUT)
        if earlier is None or state.time != earlier.time:
            self._perception.liveness.hear("arm")
        return state

    def _take_policy(self, checkpoint: str | None, home: Pose, episode_seconds: float) -> None:
        self._motions = Motions(self._cell, home, self._actuator, self._perception.obstacles)
        self._checkpoint, self._home, self._episode_seconds = checkpoint, home, episode_seconds

    def _robot_problem(self, state: ArmState) -> Cause:
        return self._conflict() or state.problem

    @property
    def _lasting_cause(self) -> Cause:
        return self._perception.failure if self._perception_has_failed else NO_CAUSE

    def _fail_perception(self, cause: Cause) -> None:
        self._hold(Mode.FAULT, cause)
        self._perception_has_failed = True

    def _watch_oscillation(self, state: ArmState) -> None:
        """A hold would oscillate too, so the motion ends, and the robot's control takes over."""
        if self.target is None or self.dry_run:
            self._oscillation.reset()
        elif cause := self._oscillation.see(state, self.target.pose):
            self._actuator.end_motion()
            self._enter(Mode.FAULT, cause)

    def _watch_force(self) -> None:
        self._actuator.check_payload()
        if self.mode != Mode.BACKING_OUT:
            if not self.dry_run:
                self._motions.extend_trail()
            self.filter.check_force(self.force.contact)
        elif (newtons := self.force.newtons) > self._allowed_newtons:
            raise UnsafeError(f"the force grew to {newtons:.0f} N as the hand backed out")

    def _watch_episode(self) -> None:
        if silence := self._perception.silence:
            self._fail_perception(silence)
        elif self._follower.policy_time - self._began > (limit := self._episode_seconds):
            self.stop(Cause(f"the episode reached its limit of {limit:g} s", Code.TIME_LIMIT))

    def _take_over(self, device: str) -> None:
        if self.mode in (Mode.DISARMED, Mode.BACKING_OUT):
            raise RefusedError(f"the arm is {self.mode}. Call home first", Code.NOT_HOME)
        self._stops += 1
        self.stop(TAKEN_OVER)
        self._check_movable()
        self._motions.check_reach()
        if self.mode == Mode.READY:
            self._actuator.tare()
        self._dead_man.hand_to(device)
        self._follow_from(self._actuator.known_state().grip, self.grasp.is_closed)
        self._enter(Mode.TELEOPERATED, TAKEN_OVER)

    def _follow_from(self, grip: Pose | None, is_closed: bool) -> None:
        """`grip` is the hand's pose, unless it is home."""
        self.filter.reset(self._home, is_closed, grip)
        if grip is not None:
            self.filter.enter_from(grip.position)
        self._follower = ActionFollower(self._actuator, self._motions)

    def _follow(self, action: np.ndarray) -> None:
        if target := self._follower.target_for(action, by_policy=self.mode == Mode.RUNNING):
            self._command(target)

    def _begin(self, mode: Mode, motion: Motion) -> None:
        self.filter.enter_from(self._actuator.known_state().grip.position)
        self._enter(mode)
        self._motion = motion

    def _run_motion(self, motion: Motion) -> None:
        try:
            target = next(motion)
        except StopIteration as end:
            if self.target is not None:
                self._command(self.target, firmly=True)
            self._enter(*end.value)
        else:
            self._command(target)

    def _refuse_unless_idle(self) -> None:
        self.tick()
        if self.mode.is_moving:
            raise RefusedError(f"the arm is {self.mode}. Call stop first", Code.BUSY)
        if conflict := self._conflict():
            raise RefusedError(*conflict)

    def _check_movable(self) -> None:
        self._refuse_unless_idle()
        if self.mode == Mode.FAULT:
            raise RefusedError(
                f"the arm has a fault ({self.cause}). Call recover first", Code.IN_FAULT
            )
        if self.state is None or (self._actuator.waiting and not self.dry_run):
            raise RefusedError(*self._actuator.waiting)
        if problem := self._robot_problem(self.state):
            raise RefusedError(*problem)

    def _hold(self, mode: Mode, cause: Cause) -> None:
        """The hold is commanded once. Read from the arm again and again, it would sag."""
        if self.state is not None and self.target is not None and self.mode.is_moving:
            try:
                self._command(Target(self.state.grip, self.target.gripper_closed), firmly=True)
            except ArmError as error:  # The robot has already stopped itself.
                mode, cause = Mode.FAULT, cause if mode == Mode.FAULT else cause_of(error)
        self._enter(mode, cause)

    def _command(self, target: Target, firmly: bool = False) -> None:
        by_action, room_below = self.mode.follows_actions, self._perception.has_room_below
        self._actuator.command(target, firmly=firmly, by_action=by_action, room_below=room_below)

    def _enter(self, mode: Mode, cause: Cause = NO_CAUSE) -> None:
        self.mode, self.cause, self._changed_at = mode, cause, self._clock()
        self._motion, self._perception_has_failed, self._doubted_at = None, False, -math.inf
