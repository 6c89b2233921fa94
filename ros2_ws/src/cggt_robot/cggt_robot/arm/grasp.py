"""Whether the fingers hold an object, where they took it, and whether it has left its support."""

from __future__ import annotations

import math

from cggt_robot.arm.driver import ArmState
from policy_core.geometry.pose import Pose

# Metres.
_EMPTY_GAP = 0.002  # Fingers that have closed on nothing read less than this.
_OPEN_SLACK = 0.002  # Open fingers read within this of their opening.
_GAP_NOISE = 0.0005
_LET_GO = 0.002  # By which the gap widens before an object is free.
_MOST_TRAVEL_ON_SUPPORT = 0.005
# Seconds. The Hand reports ten times a second, and may take a second to start moving.
_STEADY_SECONDS = 0.2
_RESPONSE_SECONDS = 1.5


class GraspTracker:
    """Fingers that stand part-way for no known reason count as loaded, which is the safe error."""

    def __init__(self, opening: float) -> None:
        self._open_gap = opening - _OPEN_SLACK
        self._closed: bool | None = None
        self._state: ArmState | None = None
        self._steady_gap, self._steady_since = math.inf, -math.inf
        self._held_gap: float | None = None
        self._closes_on_support = False
        self._is_inherited = True
        """The fingers have not been empty since this node began."""
        self._support: Pose | None = None
        self.origin: Pose | None = None
        """The grip's pose where the object was picked up, if an episode picked it up."""

    @property
    def is_closed(self) -> bool:
        """The last command or, if that is unknown, how the fingers stand."""
        return self._gap < self._open_gap if self._closed is None else self._closed

    @property
    def is_loaded(self) -> bool:
        """The fingers hold an object, or are closing and may hold one at any moment."""
        is_closing = self.is_closed and _EMPTY_GAP < self._gap < self._open_gap
        return self._held_gap is not None or is_closing

    @property
    def is_airborne(self) -> bool:
        """Opening the fingers could drop something."""
        return self.is_loaded and self._support is None

    @property
    def is_settled(self) -> bool:
        if self._state is None:
            return True
        is_to_close = self._closed and self._gap >= self._open_gap
        is_to_let_go = self._closed is False and self._held_gap is not None
        seconds = _RESPONSE_SECONDS if is_to_close or is_to_let_go else _STEADY_SECONDS
        is_steady = self._state.time - self._steady_since >= seconds
        return is_steady and not self._state.fingers_are_moving

    @property
    def rise(self) -> float:
        """Metres by which the hand is higher than at the object's origin, if that is known."""
        if self._state is None or self.origin is None:
            return 0.0
        return float(self._state.grip.position[2] - self.origin.position[2])

    @property
    def reported_origin(self) -> tuple[float, ...] | None:
        if self.origin is None or self._held_gap is None:
            return None
        return (*self.origin.position.tolist(), *self.origin.xyzw.tolist())

    def recall(self, origin: tuple[float, ...] | None) -> None:
        """Take the origin that an earlier node reported, of an object that is held still."""
        if origin and self.origin is None and self._held_gap is not None and self._is_inherited:
            self.origin = Pose.from_xyzw(origin[:3], origin[3:])

    def command(self, closed: bool, *, on_support: bool = False) -> None:
        """`on_support` says that whatever the fingers close on stands on something."""
        if self._state is not None and closed != self.is_closed:
            self._steady_since, self._closes_on_support = self._state.time, on_support
            if closed and self._held_gap is None:
                self._begin(self._state.grip)
        self._closed = closed

    def forget_command(self) -> None:
        """Someone else may move the fingers from now on."""
        self._closed, self._closes_on_support = None, False

    def found_support(self) -> None:
        assert self._state is not None
        self._support = self._state.grip

    def update(self, state: ArmState) -> None:
        if self._state is None:
            self._steady_gap = state.finger_gap
        self._state, gap = state, state.finger_gap
        if abs(gap - self._steady_gap) > _GAP_NOISE:
            self._steady_gap, self._steady_since = gap, state.time
            if self._held_gap is None:
                self._begin(state.grip)
        self._steady_since = min(self._steady_since, state.time)  # A robot's clock can restart.
        if self._support and self._support.distance_to(state.grip)[0] > _MOST_TRAVEL_ON_SUPPORT:
            self._support = None
        if gap <= _EMPTY_GAP or self._has_let_go(state):
            self._held_gap = None
        elif self.is_closed and self.is_settled:
            self._held_gap = gap
        elif self._held_gap is not None:  # Fingers that close further let go from there.
            self._held_gap = min(self._held_gap, gap)
        self._is_inherited &= self.is_loaded

    @property
    def _gap(self) -> float:
        return math.inf if self._state is None else self._state.finger_gap

    def _begin(self, grip: Pose) -> None:
        """The fingers meet the object where the hand is when they last move."""
        self.origin = self._support = grip if self._closes_on_support else None

    def _has_let_go(self, state: ArmState) -> bool:
        if self._held_gap is None or self._closed or state.fingers_are_moving:
            return False
        # Round a wide object they read as open while they still press, and only time can tell.
        has_waited = state.time - self._steady_since >= _RESPONSE_SECONDS
        is_open = has_waited and state.finger_gap >= self._open_gap
        return is_open or state.finger_gap >= self._held_gap + _LET_GO
