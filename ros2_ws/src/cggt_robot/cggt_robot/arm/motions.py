"""The motions that the arm makes by itself. Each yields one target for each tick."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Generator, Iterator

import numpy as np

from cggt_robot.arm.actuator import Actuator
from cggt_robot.arm.path import SlowPath
from cggt_robot.status.codes import (
    HOME_WITH_OBJECT,
    NO_CAUSE,
    RECOVERED,
    Cause,
    Code,
    FaultError,
    Mode,
    RefusedError,
    StopError,
)
from policy_core.errors import InputError
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.safety import SPEED_PER_OFFSET, Target, lowered

Motion = Generator[Target, None, tuple[Mode, Cause]]
"""It returns the mode in which it ends, and the cause."""

# Metres and degrees.
_ARRIVED = (0.02, 8.0)
_FURTHEST_FROM_HOME = (0.5, 100.0)
# Metres.
_OPEN_SLACK = 0.01
_STALL_TRAVEL = 0.001
_SLIPPING = 0.002  # By which the gap shrinks on the way, round an object that will not stay.
_ON_THE_TABLE = 0.03  # Of the grip point. Here the filter's floor keeps the hand from pressing.
_ABOVE_ORIGIN = 0.015  # A support that is higher by more than this is a different one.
_APPROACH_HEIGHT = 0.025
_CORRIDOR, _HAND_RADIUS = 0.13, 0.1  # Round the way and round the goal, that the housing sweeps.
_HELD_RADIUS = 0.15
_HEADROOM = 0.04
_TRAIL_SPACING, _TRAIL_LENGTH = 0.002, 0.03
# Seconds.
_STALL_SECONDS, _LONGEST_STALL = 0.25, 2.0
_LONGEST_WAIT = 20.0
_LONGEST_TICK = 0.1
_SECONDS_PER_TRAIL_POINT = 0.1
# Newtons.
_SUPPORT_FORCE = 2.0
_FREE_FORCE = 3.0
_LEAST_RELIEF = 0.3  # The cosine between the way back and the contact's force.


class Motions:
    """In a dry run the arm is taken to be wherever it is sent."""

    def __init__(
        self, cell: Cell, home: Pose, actuator: Actuator, obstacles: Callable[[], np.ndarray]
    ) -> None:
        """`obstacles` gives the (N, 3) tops of what the camera sees in the workspace."""
        if not np.allclose(actuator.filter.inside(home.position), home.position):
            raise InputError(
                f"the cell's workspace leaves out the home position {home.position.round(3)}"
            )
        self._cell, self._home, self._obstacles = cell, home, obstacles
        self._state, self._safety = actuator.known_state, actuator.filter
        self._grasp, self._force, self._dry_run = actuator.grasp, actuator.force, actuator.dry_run
        self._trail: deque[Pose] = deque(maxlen=round(_TRAIL_LENGTH / _TRAIL_SPACING))

    @property
    def is_home(self) -> bool:
        is_open = self._state().finger_gap > self._cell.fingers.opening - _OPEN_SLACK
        return self._dry_run or (self._is_at(self._home) and is_open)

    @property
    def can_back_out(self) -> bool:
        """Whether the hand is in a contact that it drove into."""
        if not self._trail or self._force.newtons <= self._cell.limits.yield_force:
            return False
        back = self._trail[len(self._trail) // 2].position - self._state().grip.position
        return bool(
            back @ self._force.contact > _LEAST_RELIEF * np.linalg.norm(back) * self._force.newtons
        )

    def extend_trail(self) -> None:
        grip = self._state().grip
        if not self._trail or math.dist(self._trail[-1].position, grip.position) > _TRAIL_SPACING:
            self._trail.append(grip)

    def forget_trail(self) -> None:
        self._trail.clear()

    def check_reach(self) -> None:
        """Refuse to go in straight lines from where that could fold the arm or hit something."""
        grip = self._state().grip
        metres, degrees = grip.distance_to(self._home)
        upright = grip.rotation[:, 2] @ self._home.rotation[:, 2]
        tilt = np.degrees(np.arccos(np.clip(upright, -1, 1)))
        most_metres, most_tilt = _FURTHEST_FROM_HOME
        # An episode may end anywhere in the workspace, and with any turn that the limits allow.
        most_degrees = max(most_tilt, np.degrees(self._cell.limits.max_turn) + _ARRIVED[1])
        outside = np.linalg.norm(self._safety.inside(grip.position) - grip.position)
        is_too_far = metres > most_metres and outside > _ARRIVED[0]
        if is_too_far or degrees > most_degrees or tilt > most_tilt:
            raise RefusedError(
                f"the gripper is {metres:.2f} m and {degrees:.0f} degrees from home. "
                "Guide it by hand to above the table, pointing down",
                Code.TOO_FAR_FROM_HOME,
            )

    def home(self) -> Motion:
        yield from self._let_fingers_settle()
        if self._grasp.is_loaded and not self._dry_run:
            over = self._above(self._home, self._carrying_height)
            yield from self._carry_to(self._way_over(over)[0])
            return Mode.STOPPED, HOME_WITH_OBJECT
        self._check_is_free(self._home)
        for pose in self._way_over(self._home):
            yield from self._move_to(pose, self._grasp.is_closed)
        opened = Target(self._home, False, self._cell.fingers.opening)
        yield from self._stay(opened, lambda: self.is_home, "opened")
        return Mode.READY, NO_CAUSE

    def put_back(self) -> Motion:
        yield from self._let_fingers_settle()
        origin, here = self._grasp.origin, self._state().grip.position
        if origin is None or not self._grasp.is_loaded:
            raise StopError("the fingers have closed on nothing", Code.NOT_HOLDING)
        if self._grasp.is_airborne:
            is_over_it = math.dist(here[:2], origin.position[:2]) < _ARRIVED[0]
            height = here[2] if is_over_it else max(here[2], self._carrying_height)
            yield from self._carry_to(self._way_over(self._above(origin, height))[0])
            yield from self._approach(origin)
            yield from self._lower(origin)
            self._check_grasp()
            if self._grasp.rise > _ABOVE_ORIGIN:
                raise StopError(
                    "something now stands where the object was picked up", Code.ORIGIN_OCCUPIED
                )
        yield from self._let_go()
        return (yield from self.home())

    def set_down(self) -> Iterator[Target]:
        """Open the fingers, once the object stands on whatever is straight below it."""
        was_held = self._grasp.is_settled  # Otherwise the fingers may be closing on nothing.
        yield from self._lower(self._state().grip)
        if was_held:
            self._check_grasp()
        yield from self._let_go()

    def withdraw_to(self, pose: Pose) -> Iterator[Target]:
        """From an object that has been let go, once the fingers are clear of it."""
        yield from self._let_fingers_settle()
        yield from self._move_to(pose, closed=False)

    def back_out(self) -> Motion:
        """Retrace the last few centimetres, until the hand is free."""
        trail, began = list(reversed(self._trail)), self._state().time
        self.forget_trail()
        while (point := int((self._state().time - began) / _SECONDS_PER_TRAIL_POINT)) < len(trail):
            yield Target(trail[point], self._grasp.is_closed)
            if self._force.newtons < _FREE_FORCE:
                break
        self._safety.check_force(self._force.contact)
        return Mode.STOPPED, RECOVERED

    @property
    def _carrying_height(self) -> float:
        """Here the object clears whatever the empty hand clears at home."""
        return float(self._home.position[2] + self._hang)

    @property
    def _hang(self) -> float:
        """The most that a held object can reach below the grip site."""
        origin = self._grasp.origin if self._grasp.is_loaded else None
        return 0.0 if origin is None else float(origin.position[2] - self._cell.table_height)

    def _way_over(self, goal: Pose) -> list[Pose]:
        """To the goal, by way of a pose above it if the camera sees something tall in between."""
        here, tops = self._state().grip.position, self._obstacles()
        way, offsets = (goal.position - here)[:2], tops[:, :2] - here[:2]
        if np.linalg.norm(way) < _ARRIVED[0]:
            return [goal]
        shares = (offsets @ way / (way @ way)).clip(0, 1)
        is_in_way = np.hypot(*(offsets - shares[:, None] * way).T) < _CORRIDOR
        if self._grasp.is_loaded:  # What stands so near is the object itself.
            is_in_way &= np.hypot(*offsets.T) > _HELD_RADIUS
        top = tops[is_in_way, 2].max(initial=-np.inf)
        height = top + self._hang + _HEADROOM
        if height <= goal.position[2]:
            return [goal]
        if height > self._safety.high[2]:
            raise self._blocked_by(top)
        return [self._above(goal, max(height, here[2])), goal]

    def _check_is_free(self, goal: Pose) -> None:
        tops = self._obstacles()
        top = tops[np.hypot(*(tops - goal.position)[:, :2].T) < _HAND_RADIUS, 2].max(
            initial=-np.inf
        )
        if top > goal.position[2] and not self._is_at(goal):
            raise self._blocked_by(top)

    def _blocked_by(self, top: float) -> StopError:
        return StopError(
            f"something {100 * (top - self._cell.table_height):.0f} cm high stands in the hand's "
            "way. Move it, or disarm and guide the arm past it",
            Code.WAY_BLOCKED,
        )

    def _above(self, pose: Pose, height: float) -> Pose:
        return Pose(self._safety.inside(np.append(pose.position[:2], height)), pose.rotation)

    def _is_at(self, pose: Pose) -> bool:
        return self._dry_run or bool(np.less(self._state().grip.distance_to(pose), _ARRIVED).all())

    def _move_to(self, goal: Pose, closed: bool) -> Iterator[Target]:
        state = self._state()
        path, began, before = SlowPath(state.grip, goal, self._cell.limits), state.time, state.time
        while not (path.has_arrived and self._is_at(goal)):
            state = self._state()
            if state.time - began > path.allowed_seconds:
                raise FaultError(
                    f"the arm has not arrived after {path.allowed_seconds:g} s", Code.MOTION_TIMEOUT
                )
            seconds, before = min(state.time - before, _LONGEST_TICK), state.time
            yield Target(
                path.advance(seconds, path.target if self._dry_run else state.grip), closed
            )

    def _carry_to(self, goal: Pose) -> Iterator[Target]:
        gap = self._state().finger_gap
        for target in self._move_to(goal, closed=True):
            self._check_grasp()
            if self._grasp.origin is not None and self._state().finger_gap < gap - _SLIPPING:
                yield from self._abandon(self._grasp.origin)
            yield target

    def _abandon(self, origin: Pose) -> Iterator[Target]:
        """An object that is being squeezed out would fall before the end of a slow way."""
        yield from self._approach(self._above(self._state().grip, origin.position[2]))
        yield from self.set_down()
        raise StopError(
            "the object was slipping out of the fingers, and has been set down under the hand",
            Code.SLIPPED,
        )

    def _check_grasp(self) -> None:
        if not self._grasp.is_loaded:
            raise StopError("the object has slipped out of the fingers", Code.SLIPPED)

    def _stay(self, target: Target, is_over: Callable[[], bool], verb: str) -> Iterator[Target]:
        """Hold one target, for at least a tick, while the fingers move."""
        began = self._state().time
        yield target
        while not is_over():
            if self._state().time - began > _LONGEST_WAIT:
                raise FaultError(
                    f"the fingers have not {verb} after {_LONGEST_WAIT:g} s", Code.HAND_FAILED
                )
            yield target

    def _let_fingers_settle(self) -> Iterator[Target]:
        if not (self._grasp.is_settled or self._dry_run):
            here = Target(self._state().grip, self._grasp.is_closed)
            yield from self._stay(here, lambda: self._grasp.is_settled, "come to rest")

    def _approach(self, origin: Pose) -> Iterator[Target]:
        """Descend at the landing speed to just above it, unless something is in the way."""
        began, seconds = self._state().time, 2 * self._grasp.rise / self._cell.limits.landing_speed
        while self._grasp.rise > _APPROACH_HEIGHT and self._state().time - began < seconds:
            if self._force.external[2] > _SUPPORT_FORCE:
                return
            yield Target(origin, True)

    def _lower(self, over: Pose) -> Iterator[Target]:
        """Descend until the hand stalls against an upward force. Neither alone shows a support:
        friction can stall the arm, and its estimate of force drifts.

        The target sinks slowly, until it presses with the yield force or leads the hand by as
        much as the landing speed allows.
        """
        limits = self._cell.limits
        most_lead = limits.landing_speed / SPEED_PER_OFFSET
        before = last_free = self._state()
        goal = before.grip.position[2]
        while self._grasp.is_airborne:
            state = self._state()
            height, seconds = state.grip.position[2], min(state.time - before.time, _LONGEST_TICK)
            is_pressing, before = self._force.external[2] > limits.yield_force, state
            goal = lowered(goal, height, seconds * (not is_pressing), limits)
            is_pulled = is_pressing or height - goal > most_lead - _STALL_TRAVEL
            if not is_pulled or abs(height - last_free.grip.position[2]) > _STALL_TRAVEL:
                last_free = state
            is_low = height < self._cell.table_height + _ON_THE_TABLE
            is_borne = is_low or self._force.external[2] > _SUPPORT_FORCE
            if state.time - last_free.time > _STALL_SECONDS and is_borne:
                self._grasp.found_support()
            elif state.time - last_free.time > _LONGEST_STALL:
                raise StopError(
                    "the hand can go no lower, and feels nothing under the object", Code.NO_SUPPORT
                )
            else:
                yield Target(self._above(over, goal), True)

    def _let_go(self) -> Iterator[Target]:
        """The Hand answers late, and until it has, any motion would take the object along."""
        here = Target(self._state().grip, False)
        yield from self._stay(here, lambda: not self._grasp.is_loaded, "opened")
