"""Decides when the arm may move. Whatever goes wrong, it holds, says why, and stays that way."""

from __future__ import annotations

import enum
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cggt_robot.arm.driver import ArmError, ArmState, Driver
from cggt_robot.arm.homing import HomingPath
from policy_core.cell import Cell
from policy_core.errors import CggtError, InputError
from policy_core.geometry import Pose
from policy_core.safety import SafetyFilter, Target, UnsafeError

_AT_HOME = (0.02, 8.0)  # Metres and degrees.
_HOMING_REACH = (0.5, 100.0)
_HOMING_SECONDS = 30.0
_OPEN_GAP = 0.07
_NEAR_BOX = 0.03


class Mode(enum.StrEnum):
    DISARMED = "disarmed"
    HOMING = "homing"
    READY = "ready"
    RUNNING = "running"
    STOPPED = "stopped"
    FAULT = "fault"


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
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._driver, self._home, self._timing, self._clock = driver, home, timing, clock
        self.dry_run = dry_run
        self.filter = SafetyFilter(
            cell.limits, (cell.workspace.low, cell.workspace.high), cell.table_height
        )
        if not np.allclose(self.filter.inside(home.position), home.position):
            raise InputError(
                f"the cell's workspace leaves out the home position {home.position.round(3)}"
            )
        self.mode, self.cause, self.changed_at = Mode.DISARMED, "", clock()
        self.state: ArmState | None = None
        self.target: Target | None = None
        self._heard = dict.fromkeys(("arm", "policy", "watchdog"), -np.inf)
        self._alarm: str | None = None
        self._began, self._policy_is_reset = 0.0, False
        self._path = HomingPath(home, home)
        # Whatever turn an episode may make, homing must undo.
        self._most_degrees = max(_HOMING_REACH[1], np.degrees(cell.limits.max_turn) + _AT_HOME[1])

    def home(self) -> None:
        state = self._idle_state()
        metres, degrees = state.grip.distance_to(self._home)
        upright = state.grip.rotation[:, 2] @ self._home.rotation[:, 2]
        tilt = np.degrees(np.arccos(np.clip(upright, -1, 1)))
        is_turned_too_far = degrees > self._most_degrees or tilt > _HOMING_REACH[1]
        if metres > _HOMING_REACH[0] or is_turned_too_far:
            raise RefusedError(
                f"the gripper is {metres:.2f} m and {degrees:.0f} degrees from home. "
                "Guide it by hand to above the table, pointing down"
            )
        self._path, self._began = HomingPath(self._held_pose(state), self._home), state.time
        self._enter(Mode.HOMING)

    def start(self) -> None:
        """Actions are obeyed once `policy_was_reset` has been called."""
        state = self._idle_state()
        if self.mode != Mode.READY or not self._is_home(state):
            raise RefusedError("an episode starts only from home. Call home first")
        if problem := self._silence("policy", "watchdog") or self._alarm:
            raise RefusedError(problem)
        self.filter.reset(self._home)
        self._began, self._policy_is_reset = state.time, False
        self._enter(Mode.RUNNING)

    def stop(self, cause: str = "stopped on request") -> None:
        if self.mode in (Mode.RUNNING, Mode.HOMING):
            self._hold(Mode.STOPPED, cause)

    def recover(self) -> None:
        if self.mode != Mode.FAULT:
            raise RefusedError(f"there is no fault to recover from: the arm is {self.mode}")
        self._driver.recover()
        self.state, self._heard["arm"] = self._driver.read(), self._clock()
        self._enter(Mode.STOPPED, "recovered")

    def policy_was_reset(self) -> None:
        self._policy_is_reset = True

    def on_watchdog(self, alarm: str | None) -> None:
        self._heard["watchdog"], self._alarm = self._clock(), alarm
        if alarm and self.mode == Mode.RUNNING:
            self._hold(Mode.FAULT, f"watchdog: {alarm}")

    def on_action(self, action: np.ndarray, frame_age: float) -> None:
        self.tick()  # The target is set from the measured pose, which must be fresh.
        awaiting_reset = self.mode == Mode.RUNNING and not self._policy_is_reset
        if not awaiting_reset:
            self._heard["policy"] = self._clock()
        if self.mode != Mode.RUNNING or awaiting_reset or self.state is None:
            return
        try:
            if abs(frame_age) > self._timing.max_frame_age:
                raise UnsafeError(
                    f"the action answers a stale frame, {frame_age * 1000:.0f} ms old"
                )
            self._command(self.filter.target(action, self.state.grip, self.state.force))
        except (UnsafeError, ArmError) as error:
            self._hold(Mode.FAULT, str(error))

    def tick(self) -> None:
        """Read the arm and enforce every deadline. Call it at 50 Hz."""
        try:
            state, earlier = self._driver.read(), self.state
            if earlier is None or state.time != earlier.time:
                self._heard["arm"] = self._clock()
            self.state = state
            if self.mode in (Mode.RUNNING, Mode.HOMING):
                self._watch_motion(state, state.time - (earlier or state).time)
        except (UnsafeError, ArmError) as error:
            if self.mode != Mode.FAULT:
                self._hold(Mode.FAULT, str(error))

    def _watch_motion(self, state: ArmState, seconds: float) -> None:
        running = self.mode == Mode.RUNNING
        if silence := self._silence("arm", *(("policy", "watchdog") if running else ())):
            raise UnsafeError(silence)
        self.filter.check_force(state.force)
        if running:
            if state.time - self._began > self._timing.episode_seconds:
                self.stop(f"the episode reached its limit of {self._timing.episode_seconds:g} s")
            return
        if state.time - self._began > _HOMING_SECONDS:
            raise UnsafeError(f"the arm is not home after {_HOMING_SECONDS:g} s")
        pose = self._path.advance(
            min(seconds, 0.1), self._path.target if self.dry_run else state.grip
        )
        self._command(Target(pose, self._is_gripping and not self._path.has_arrived))
        if self._path.has_arrived and self._is_home(state):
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

    def _idle_state(self) -> ArmState:
        self.tick()
        if self.mode == Mode.FAULT:
            raise RefusedError(f"the arm has a fault ({self.cause}). Call recover first")
        if self.mode in (Mode.RUNNING, Mode.HOMING):
            raise RefusedError(f"the arm is {self.mode}. Call stop first")
        assert self.state is not None
        return self.state

    def _is_home(self, state: ArmState) -> bool:
        is_near = np.less(state.grip.distance_to(self._home), _AT_HOME).all()
        return self.dry_run or bool(is_near and state.finger_gap > _OPEN_GAP)

    @property
    def _is_gripping(self) -> bool:
        if self.target is not None:
            return self.target.gripper_closed
        return self.state is not None and self.state.finger_gap < _OPEN_GAP

    def _held_pose(self, state: ArmState) -> Pose:
        """Where the arm is, within the box. An arm that began far outside is not yanked into it."""
        inside = self.filter.inside(state.grip.position)
        is_far = (
            np.linalg.norm(inside - state.grip.position) > _NEAR_BOX and self.mode != Mode.RUNNING
        )
        return state.grip if is_far else Pose(inside, state.grip.rotation)

    def _hold(self, mode: Mode, cause: str) -> None:
        """The hold is commanded once. Read from the arm again and again, it would sag."""
        if self.state is not None and self.mode in (Mode.RUNNING, Mode.HOMING):
            try:
                self._command(Target(self._held_pose(self.state), self._is_gripping))
            except ArmError as error:  # The robot has already stopped itself.
                mode, cause = Mode.FAULT, cause if mode == Mode.FAULT else str(error)
        self._enter(mode, cause)

    def _command(self, target: Target) -> None:
        self.target = target
        if not self.dry_run:
            self._driver.command(target)

    def _enter(self, mode: Mode, cause: str = "") -> None:
        self.mode, self.cause, self.changed_at = mode, cause, self._clock()
