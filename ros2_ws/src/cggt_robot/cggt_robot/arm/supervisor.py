"""Decides when the arm may move. Whatever goes wrong, it holds, says why, and stays that way."""

from __future__ import annotations

import enum
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cggt_robot.arm.driver import ArmError, ArmState, Driver, HandError, LinkError
from cggt_robot.arm.homing import HomingPath
from cggt_robot.arm.swing import SwingCheck
from policy_core.cell import Cell
from policy_core.errors import CggtError, InputError
from policy_core.geometry import Pose
from policy_core.safety import SafetyFilter, Target, UnsafeError

DONE = "done"
"""The cause of a stop when the policy has done what it was told."""
_GOING = "the node is shutting down"
_AT_HOME = (0.02, 8.0)  # Metres and degrees.
_HOMING_REACH = (0.5, 100.0)
_OPEN_SLACK = 0.01
_OTHER_CLOCK_SECONDS = 1.0


class Mode(enum.StrEnum):
    DISARMED = "disarmed"
    HOMING = "homing"
    READY = "ready"
    RUNNING = "running"
    STOPPED = "stopped"
    FAULT = "fault"


_MOVING = (Mode.HOMING, Mode.RUNNING)


class RefusedError(CggtError):
    """A request that the arm's mode does not allow."""


@dataclass(frozen=True)
class Timing:
    stale_seconds: float = 0.15
    """Silence from the policy, the watchdog or the arm, on the monotonic clock."""
    max_frame_age: float = 0.15
    episode_seconds: float = 25.0

    def __post_init__(self) -> None:
        for name, seconds in vars(self).items():
            if not 0 < seconds <= 3600:
                raise InputError(f"{name} must lie between 0 and 3600 seconds, not {seconds}")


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
        self._rival, self._open_gap = rival, cell.fingers.opening - _OPEN_SLACK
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
        self._heard = dict.fromkeys(("arm", "policy", "watchdog"), -np.inf)
        self._alarm: str | None = None
        self._doubt: str | None = None
        self._began, self._policy_is_reset, self._hand_has_failed = 0.0, False, False
        self._path, self._swing = HomingPath(home, home, cell.limits), SwingCheck()
        # Whatever turn an episode may make, homing must undo.
        self._most_degrees = max(_HOMING_REACH[1], np.degrees(cell.limits.max_turn) + _AT_HOME[1])

    @property
    def fingers(self) -> str:
        if self._hand_has_failed:
            return "failed"
        return "moving" if self.state and self.state.fingers_are_moving else "still"

    def home(self) -> None:
        state = self._movable_state()
        metres, degrees = state.grip.distance_to(self._home)
        upright = state.grip.rotation[:, 2] @ self._home.rotation[:, 2]
        tilt = np.degrees(np.arccos(np.clip(upright, -1, 1)))
        is_turned_too_far = degrees > self._most_degrees or tilt > _HOMING_REACH[1]
        # An episode may end anywhere in the workspace, however large that is.
        outside = np.linalg.norm(self.filter.inside(state.grip.position) - state.grip.position)
        if (metres > _HOMING_REACH[0] and outside > _AT_HOME[0]) or is_turned_too_far:
            raise RefusedError(
                f"the gripper is {metres:.2f} m and {degrees:.0f} degrees from home. "
                "Guide it by hand to above the table, pointing down"
            )
        self.filter.enter_from(state.grip.position)
        self._path = HomingPath(state.grip, self._home, self.filter.limits)
        self._began = state.time
        self._enter(Mode.HOMING)

    def start(self) -> None:
        """Actions are obeyed once `policy_was_reset` has been called."""
        state = self._movable_state()
        if self.mode != Mode.READY or not self._is_home(state):
            raise RefusedError("an episode starts only from home. Call home first")
        if problem := self._silence("policy", "watchdog") or self._alarm or self._doubt:
            raise RefusedError(problem)
        self.filter.reset(self._home)
        self._began, self._policy_is_reset = state.time, False
        self._enter(Mode.RUNNING)

    def stop(self, cause: str = "stopped on request") -> None:
        if self.mode in _MOVING:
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
        self._enter(Mode.DISARMED)

    def move_fingers(self, closed: bool) -> None:
        """Allowed in a fault, where something may have to be let go."""
        self._refuse_unless_idle()
        if not self._moves_fingers:
            raise RefusedError("a dry run moves nothing, not even the fingers")
        self._driver.move_fingers(closed)
        if self.target is not None:
            self.target = Target(self.target.pose, closed)
        self._hand_has_failed = False
        self._enter(self.mode, self.cause)
        self.tick()

    def recover(self) -> None:
        self.tick()
        if self.mode != Mode.FAULT and not self.waiting:
            raise RefusedError(f"there is no fault to recover from: the arm is {self.mode}")
        self._driver.recover()
        self._hand_has_failed = False
        if mode := self._read().robot_mode.value:
            raise RefusedError(mode)
        self._enter(*((Mode.STOPPED, "recovered") if self.mode == Mode.FAULT else (self.mode,)))

    def policy_was_reset(self) -> None:
        self._policy_is_reset = True

    def on_watchdog(self, alarm: str | None) -> None:
        self._heard["watchdog"], self._alarm = self._clock(), alarm
        if alarm and self.mode == Mode.RUNNING:
            self._hold(Mode.FAULT, f"watchdog: {alarm}")

    def on_verdict(self, doubt: str | None, is_done: bool) -> None:
        """The policy's own. Neither is a fault: nothing is wrong with the cell."""
        self._doubt = doubt
        if self.mode == Mode.RUNNING and self._policy_is_reset and (doubt or is_done):
            self.stop(DONE if is_done else f"doubt: {doubt}")

    def on_action(self, action: np.ndarray, frame_age: float) -> None:
        self.tick()  # The target is set from the measured pose, which must be fresh.
        awaiting_reset = self.mode == Mode.RUNNING and not self._policy_is_reset
        if not awaiting_reset:
            self._heard["policy"] = self._clock()
        if self.mode != Mode.RUNNING or awaiting_reset or self.state is None:
            return
        try:
            self._check_age(frame_age)
            self._command(self.filter.target(action, self.state.grip, self.state.force))
        except (UnsafeError, ArmError) as error:
            self._hold(Mode.FAULT, str(error))

    def tick(self) -> None:
        """Read the arm and enforce every deadline. Call it at 50 Hz."""
        try:
            earlier, state = self.state, self._read()
            if self.waiting and not self.dry_run and (self.target or self.mode in _MOVING):
                self._end_motion()
                raise ArmError(f"the robot stopped its motion: {self.waiting}")
            self._watch_swing(state)
            if self.mode in _MOVING:
                self._watch_motion(state, state.time - (earlier or state).time)
        except HandError as error:
            self._hand_has_failed = True
            self._hold(Mode.FAULT, str(error))
        except (UnsafeError, ArmError) as error:
            is_waited_out = isinstance(error, LinkError) and self.mode == Mode.DISARMED
            if self.mode != Mode.FAULT and not is_waited_out:
                self._hold(Mode.FAULT, str(error))

    def _read(self) -> ArmState:
        try:
            state = self._driver.read()
        except HandError:
            raise
        except ArmError as error:  # The robot has ended our motion, or is about to.
            self.state, self.target = None, None
            self.waiting = str(error) if isinstance(error, LinkError) else ""
            raise
        if not np.isfinite(np.r_[state.time, state.grip.position, state.grip.rotation.flat]).all():
            raise UnsafeError("the arm's state holds NaN or infinity")
        if self.state is None or state.time != self.state.time:
            self._heard["arm"] = self._clock()
        self.state, self.waiting = state, state.robot_mode.value
        return state

    def _check_age(self, seconds: float) -> None:
        if abs(seconds) > _OTHER_CLOCK_SECONDS + self._timing.max_frame_age:
            raise UnsafeError(
                f"the action's frame is stamped {-seconds:+.1f} s from the arm's time: it is "
                "stale, or the camera and the arm are on different clocks"
            )
        if not abs(seconds) <= self._timing.max_frame_age:
            raise UnsafeError(f"the action answers a stale frame, {seconds * 1000:.0f} ms old")

    def _watch_swing(self, state: ArmState) -> None:
        """A hold would swing on, so the motion ends, and the robot's own control takes over."""
        if self.target is None or self.dry_run:
            self._swing.reset()
        elif complaint := self._swing.see(state, self.target.pose):
            self._end_motion()
            self._enter(Mode.FAULT, complaint)

    def _watch_motion(self, state: ArmState, seconds: float) -> None:
        running = self.mode == Mode.RUNNING
        others = ("policy", "watchdog") if running else ()
        if problem := self._rival() or self._silence("arm", *others) or state.misfit:
            raise UnsafeError(problem)
        if seconds < 0:
            raise UnsafeError(f"the arm's clock stepped back by {-seconds:.3g} s")
        self.filter.check_force(state.force)
        if not running:
            self._go_home(state, min(seconds, 0.1))
        elif state.time - self._began > self._timing.episode_seconds:
            self.stop(f"the episode reached its limit of {self._timing.episode_seconds:g} s")

    def _go_home(self, state: ArmState, seconds: float) -> None:
        path = self._path
        if state.time - self._began > path.allowed_seconds:
            raise UnsafeError(f"the arm is not home after {path.allowed_seconds:g} s")
        measured = path.target if self.dry_run else state.grip
        target = Target(path.advance(seconds, measured), self._is_gripping and not path.has_arrived)
        is_home = path.has_arrived and self._is_home(state)
        self._command(target, measured, firmly=is_home)
        if is_home:
            self._enter(Mode.READY)

    def _silence(self, *sources: str) -> str | None:
        silent = [
            name
            for name in sources
            if self._clock() - self._heard[name] > self._timing.stale_seconds
        ]
        if "arm" in silent:
            return "the link to the arm is lost: its state has stopped"
        if silent:
            who = " or the ".join(silent)
            return f"stale: nothing from the {who}. A node has died, or the camera has stopped"
        return None

    def _refuse_unless_idle(self) -> None:
        self.tick()
        if self.mode in _MOVING:
            raise RefusedError(f"the arm is {self.mode}. Call stop first")
        if rival := self._rival():
            raise RefusedError(rival)

    def _movable_state(self) -> ArmState:
        self._refuse_unless_idle()
        if self.mode == Mode.FAULT:
            raise RefusedError(f"the arm has a fault ({self.cause}). Call recover first")
        if self.state is None or (self.waiting and not self.dry_run):
            raise RefusedError(self.waiting)
        if self.state.misfit:
            raise RefusedError(self.state.misfit)
        return self.state

    def _is_home(self, state: ArmState) -> bool:
        is_near = np.less(state.grip.distance_to(self._home), _AT_HOME).all()
        return self.dry_run or bool(is_near and state.finger_gap > self._open_gap)

    @property
    def _is_gripping(self) -> bool:
        if self.target is not None:
            return self.target.gripper_closed
        return self.state is not None and self.state.finger_gap < self._open_gap

    def _hold(self, mode: Mode, cause: str) -> None:
        """The hold is commanded once. Read from the arm again and again, it would sag."""
        if self.state is not None and self.target is not None and self.mode in _MOVING:
            try:
                self._command(Target(self.state.grip, self._is_gripping), firmly=True)
            except ArmError as error:  # The robot has already stopped itself.
                mode, cause = Mode.FAULT, cause if mode == Mode.FAULT else str(error)
        self._enter(mode, cause)

    def _command(self, target: Target, measured: Pose | None = None, firmly: bool = False) -> None:
        """The only way from here to the arm."""
        assert self.state is not None
        pose = self.filter.admit(target.pose, measured or self.state.grip)
        self.target = Target(pose, target.gripper_closed)
        try:
            if not self.dry_run:
                (self._driver.hold if firmly else self._driver.command)(self.target)
        except ArmError:
            self.target = None
            raise

    def _end_motion(self) -> None:
        self._driver.disarm()
        self.target = None

    def _enter(self, mode: Mode, cause: str = "") -> None:
        self.mode, self.cause, self.changed_at = mode, cause, self._clock()
