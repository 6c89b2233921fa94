"""Decides when the arm may move. Whatever goes wrong, it holds, says why, and stays that way."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator

import numpy as np

from cggt_robot.arm.driver import ArmError, ArmState, Driver, HandError, LinkError
from cggt_robot.arm.grasp import GraspTracker
from cggt_robot.arm.liveness import Liveness, Timing
from cggt_robot.arm.motions import Motion, Motions
from cggt_robot.arm.oscillation import OscillationCheck
from cggt_robot.status.codes import LIFTED, PLACED, WHILE_HOLDING, Mode, RefusedError, StopError
from policy_core.errors import InputError
from policy_core.force import GRAVITY, ForceEstimator
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.safety import SafetyFilter, Target, UnsafeError, checked_action

_GOING = "the node is shutting down"
_SINGULAR = (
    "the robot gives no estimate of force, as happens near a singularity. "
    "Disarm, and guide the arm into a more bent posture"
)
_LEAST_LIFT = 0.05  # Metres.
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
        rival: Callable[[], str | None] = lambda: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`calibrating` is a dry run whose fingers move. `rival` names any second commander."""
        self._driver, self._home, self._timing, self._clock = driver, home, timing, clock
        self.dry_run, self._moves_fingers = dry_run or calibrating, calibrating or not dry_run
        self._rival = rival
        self.filter = SafetyFilter(
            cell.limits, (cell.workspace.low, cell.workspace.high), cell.table_height
        )
        if not np.allclose(self.filter.inside(home.position), home.position):
            raise InputError(
                f"the cell's workspace leaves out the home position {home.position.round(3)}"
            )
        self.mode, self.cause, self.changed_at = Mode.DISARMED, "", clock()
        self.waiting = ""
        """What keeps the robot from moving just now, and what to press. It clears by itself."""
        self.state: ArmState | None = None
        self.target: Target | None = None
        """None while no motion of ours runs."""
        self.grasp, self.force = GraspTracker(cell.fingers.opening), ForceEstimator(cell.limits)
        self._motions = Motions(
            cell,
            home,
            state=self._known_state,
            safety=self.filter,
            grasp=self.grasp,
            force=self.force,
            dry_run=self.dry_run,
        )
        self._motion: Motion | None = None
        self._setting_down: Iterator[Target] | None = None
        """It takes over from a policy that wants to open loaded fingers."""
        self._liveness, self._oscillation = (
            Liveness(timing.stale_seconds, clock),
            OscillationCheck(),
        )
        self._alarm: str | None = None
        self._objection = ""
        self._doubt: str | None = None
        self._bad_action: str | None = None
        self._has_room_below = self._policy_is_reset = self._has_set_down = False
        self._hand_has_failed = self._perception_has_failed = False
        self._began, self._doubted_at, self._allowed_newtons = 0.0, -math.inf, 0.0

    @property
    def fingers(self) -> str:
        if self._hand_has_failed:
            return "failed"
        return "still" if self.grasp.is_settled else "moving"

    @property
    def is_holding(self) -> bool:
        return self.grasp.is_loaded and not self.dry_run

    @property
    def lasting_cause(self) -> str:
        """After a fault of the camera, the policy or the watchdog, what is still wrong there."""
        if not self._perception_has_failed:
            return ""
        silence = self._liveness.silence("arm", "policy", "watchdog")
        return silence or self._alarm or self._bad_action or ""

    def home(self) -> None:
        self._check_movable()
        self._motions.check_reach()
        self._begin(Mode.HOMING, self._motions.home())

    def put_back(self) -> None:
        self._check_movable()
        if not self.is_holding:
            raise RefusedError("the hand holds nothing")
        if self.grasp.origin is None:
            raise RefusedError(
                "this node did not see the object picked up. Take it, and run `cggt-robot release`"
            )
        self._motions.check_reach()
        self._begin(Mode.PUTTING_BACK, self._motions.put_back())

    def start(self) -> None:
        """Actions are obeyed once `policy_was_reset` has been called."""
        self._check_movable()
        if self.is_holding:
            raise RefusedError(f"the hand holds an object. {WHILE_HOLDING}")
        if self.mode != Mode.READY or not self._motions.is_home:
            raise RefusedError("an episode starts only from home. Call home first")
        silence = self._liveness.silence("policy", "watchdog")
        if problem := silence or self._alarm or self._objection or self._doubt:
            raise RefusedError(problem)
        try:
            self.force.tare()
        except UnsafeError as error:
            raise RefusedError(str(error)) from None
        self.filter.reset(self._home)
        self._began = self._known_state().time
        self._policy_is_reset = self._has_set_down = False
        self._enter(Mode.RUNNING)

    def stop(self, cause: str = "stopped on request") -> None:
        if self.mode.is_moving:
            self._hold(Mode.STOPPED, cause)

    def shut_down(self) -> None:
        """Whatever the mode, the last word says that the node is going, and any fault with it."""
        self.stop(_GOING)
        if self.cause != _GOING:
            self.cause = "; ".join(filter(None, (self.cause, _GOING)))

    def disarm(self) -> None:
        """From any mode, a fault too: guiding the arm by hand is the way out of some."""
        self.stop()
        self._end_motion()
        self._motions.forget_trail()
        self.grasp.forget_command()
        self._enter(Mode.DISARMED)

    def move_fingers(self, closed: bool) -> None:
        """Allowed in a fault, where something may have to be let go."""
        self._refuse_unless_idle()
        if not self._moves_fingers:
            raise RefusedError("a dry run moves nothing, not even the fingers")
        self._driver.move_fingers(closed)
        self.grasp.command(closed)
        if self.target is not None:
            self.target = Target(self.target.pose, closed)
        self._hand_has_failed = False
        self.changed_at = self._clock()
        self.tick()

    def recover(self) -> None:
        """Refused while the cause lasts. A hand that is in a contact of its own backs out."""
        self.tick()
        if self.mode != Mode.FAULT and not self.waiting:
            raise RefusedError(f"there is no fault to recover from: the arm is {self.mode}")
        if self.lasting_cause:
            raise RefusedError(f"{self.lasting_cause}. To go home without the camera, disarm first")
        self._driver.recover()
        self._hand_has_failed = False
        state = self._read()
        if state.robot_mode.value:
            raise RefusedError(state.robot_mode.value)
        if self.mode != Mode.FAULT:
            self._enter(self.mode)
        elif problem := self._robot_problem(state):
            raise RefusedError(problem)
        elif self._motions.can_back_out:
            self._begin(Mode.BACKING_OUT, self._motions.back_out())
            self._allowed_newtons = self.force.newtons + _BACKING_OUT_SLACK
        else:
            self.filter.check_force(self.force.contact)
            self._enter(Mode.STOPPED, "recovered")

    def policy_was_reset(self) -> None:
        self._policy_is_reset = True

    def on_watchdog(
        self, alarm: str | None, has_room_below: bool = False, objection: str = ""
    ) -> None:
        """An alarm ends an episode, and an objection only keeps one from starting.

        `has_room_below` says that the camera sees nothing close under the hand.
        """
        self._liveness.hear("watchdog")
        self._alarm, self._has_room_below, self._objection = alarm, has_room_below, objection
        has_just_doubted = self.state and self.state.time < self._doubted_at + _ALARM_LAG_SECONDS
        if alarm and (self.mode == Mode.RUNNING or has_just_doubted):
            self._fail_perception(f"watchdog: {alarm}")

    def on_verdict(self, doubt: str | None, is_done: bool) -> None:
        """The policy's own. Neither is a fault: nothing is wrong with the cell."""
        self._doubt = doubt
        if self.mode != Mode.RUNNING or not self._policy_is_reset:
            return
        if doubt:
            self.stop(f"doubt: {doubt}")
            self._doubted_at = self.state.time if self.state else -math.inf
        elif is_done:
            self.stop(self._outcome())

    def on_action(self, action: np.ndarray, frame_age: float) -> None:
        self.tick()  # The target is set from the measured pose, which must be fresh.
        if self.mode == Mode.RUNNING and not self._policy_is_reset:
            return
        self._liveness.hear("policy")
        try:
            self._timing.check_frame_age(frame_age)
            checked_action(action)
            self._bad_action = None
        except UnsafeError as error:
            self._bad_action = str(error)
        if self.mode == Mode.RUNNING and self._bad_action:
            self._fail_perception(self._bad_action)
        elif self.mode == Mode.RUNNING and not self._doubt:
            self._guarded(lambda: self._follow(action))

    def tick(self) -> None:
        """Read the arm and enforce every deadline. Call it at 50 Hz."""
        self._guarded(self._tick)

    def _guarded(self, act: Callable[[], None]) -> None:
        try:
            act()
        except StopError as error:
            self.stop(str(error))
        except HandError as error:
            self._hand_has_failed = True
            self._hold(Mode.FAULT, str(error))
        except (UnsafeError, ArmError) as error:
            is_waited_out = isinstance(error, LinkError) and self.mode == Mode.DISARMED
            if self.mode != Mode.FAULT and not is_waited_out:
                self._hold(Mode.FAULT, str(error))

    def _tick(self) -> None:
        earlier, state = self.state, self._read()
        if self.waiting and not self.dry_run and (self.target or self.mode.is_moving):
            self._end_motion()
            raise ArmError(f"the robot stopped its motion: {self.waiting}")
        self._watch_swing(state)
        if not self.mode.is_moving:
            return
        if problem := self._liveness.silence("arm") or self._robot_problem(state):
            raise UnsafeError(problem)
        if (seconds := state.time - (earlier or state).time) < 0:
            raise UnsafeError(f"the arm's clock stepped back by {-seconds:.3g} s")
        self._watch_force()
        if self._motion is None:
            self._run_episode(state)
        else:
            self._run_motion(self._motion)

    def _read(self) -> ArmState:
        try:
            state = self._driver.read()
        except HandError:
            raise
        except ArmError as error:  # The robot has ended our motion, or is about to.
            self.state, self.target = None, None
            self.waiting = str(error) if isinstance(error, LinkError) else ""
            raise
        pose = np.r_[state.grip.position, state.grip.rotation.flat]
        if not np.isfinite(np.r_[state.time, state.finger_gap, state.force, pose]).all():
            raise UnsafeError("the arm's state holds NaN or infinity")
        seconds = math.inf if self.state is None else state.time - self.state.time
        if seconds:
            self._liveness.hear("arm")
        self.state, self.waiting = state, state.robot_mode.value
        self.grasp.update(state)
        is_weighing = self.is_holding and self.mode.is_moving and self.mode != Mode.BACKING_OUT
        self.force.update(state.force, max(seconds, 0), is_weighing=is_weighing)
        if not self.is_holding:
            self.force.payload = 0.0
        self._driver.carry(self.force.payload)
        return state

    def _known_state(self) -> ArmState:
        assert self.state is not None
        return self.state

    def _robot_problem(self, state: ArmState) -> str | None:
        return self._rival() or state.hand_mismatch or (None if state.force_is_known else _SINGULAR)

    def _fail_perception(self, cause: str) -> None:
        self._hold(Mode.FAULT, cause)
        self._perception_has_failed = True

    def _watch_swing(self, state: ArmState) -> None:
        """A hold would swing on, so the motion ends, and the robot's own control takes over."""
        if self.target is None or self.dry_run:
            self._oscillation.reset()
        elif complaint := self._oscillation.see(state, self.target.pose):
            self._end_motion()
            self._enter(Mode.FAULT, complaint)

    def _watch_force(self) -> None:
        force, target = self.force, self.target
        rises = target and target.pose.position[2] > self._known_state().grip.position[2]
        if self.is_holding and rises and force.is_overloaded(self.grasp.is_airborne):
            if not self.grasp.is_airborne:  # Its support takes the weight again.
                force.payload = 0.0
                self._driver.carry(0.0)
            raise StopError(
                f"the object is too heavy or stuck: the arm lifts up to "
                f"{force.max_payload / GRAVITY:.1f} kg. {WHILE_HOLDING}"
            )
        if self.mode != Mode.BACKING_OUT:
            if not self.dry_run:
                self._motions.extend_trail()
            self.filter.check_force(force.contact)
        elif force.newtons > self._allowed_newtons:
            raise UnsafeError(f"the force grew to {force.newtons:.0f} N as the hand backed out")

    def _run_episode(self, state: ArmState) -> None:
        if silence := self._liveness.silence("arm", "policy", "watchdog"):
            self._fail_perception(silence)
        elif state.time - self._began > self._timing.episode_seconds:
            self.stop(f"the episode reached its limit of {self._timing.episode_seconds:g} s")
        elif self._setting_down and (target := next(self._setting_down, None)):
            self._command(target)
        else:
            self._setting_down = None

    def _follow(self, action: np.ndarray) -> None:
        target = self.filter.target(action, self._known_state().grip, self.force.contact)
        if target.gripper_closed:
            self._setting_down = None
        elif self.is_holding and self._setting_down is None:
            self._setting_down = self._motions.set_down()
            self._has_set_down = self.grasp.is_airborne
        if self._setting_down is None:
            self._command(target)

    def _outcome(self) -> str:
        """What the arm itself can vouch for, when the policy says that it is done."""
        if self.is_holding and self.grasp.rise > _LEAST_LIFT:
            return LIFTED
        if self._has_set_down and not self.is_holding:
            return PLACED
        return "the policy says that it is done, but the hand has neither lifted nor placed"

    def _begin(self, mode: Mode, motion: Motion) -> None:
        self.filter.enter_from(self._known_state().grip.position)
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
            raise RefusedError(f"the arm is {self.mode}. Call stop first")
        if rival := self._rival():
            raise RefusedError(rival)

    def _check_movable(self) -> None:
        self._refuse_unless_idle()
        if self.mode == Mode.FAULT:
            raise RefusedError(f"the arm has a fault ({self.cause}). Call recover first")
        if self.state is None or (self.waiting and not self.dry_run):
            raise RefusedError(self.waiting)
        if problem := self._robot_problem(self.state):
            raise RefusedError(problem)

    def _hold(self, mode: Mode, cause: str) -> None:
        """The hold is commanded once. Read from the arm again and again, it would sag."""
        if self.state is not None and self.target is not None and self.mode.is_moving:
            try:
                self._command(Target(self.state.grip, self.target.gripper_closed), firmly=True)
            except ArmError as error:  # The robot has already stopped itself.
                mode, cause = Mode.FAULT, cause if mode == Mode.FAULT else str(error)
        self._enter(mode, cause)

    def _command(self, target: Target, firmly: bool = False) -> None:
        """The only way from here to the arm."""
        grasp, is_imagined = self.grasp, self.dry_run and self._motion is not None
        pose = self.filter.admit(
            target.pose,
            target.pose if is_imagined else self._known_state().grip,
            # A held object reaches further down than the camera's check of the room does.
            is_landing=self.is_holding or not (self._has_room_below and self._motion is None),
            is_lifting_off=self.is_holding and not grasp.is_airborne,
        )
        would_drop = self.is_holding and grasp.is_closed and grasp.is_airborne
        self.target = Target(pose, target.gripper_closed or would_drop)
        if self.dry_run:
            return
        try:
            (self._driver.hold if firmly else self._driver.command)(self.target)
        except ArmError:
            self.target = None
            raise
        grasp.command(self.target.gripper_closed, on_support=self.mode == Mode.RUNNING)

    def _end_motion(self) -> None:
        self._driver.disarm()
        self.target = None

    def _enter(self, mode: Mode, cause: str = "") -> None:
        self.mode, self.cause, self.changed_at = mode, cause, self._clock()
        self._motion = self._setting_down = None
        self._perception_has_failed, self._doubted_at = False, -math.inf
