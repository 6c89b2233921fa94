"""Deadlines for everything that the arm must keep hearing from."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from cggt_robot.status.codes import NO_CAUSE, Cause, Code
from policy_core.errors import InputError

HEARTBEAT_SECONDS = 0.05
"""How often a requester says that it is still there."""
_LEASE_SECONDS = 0.3  # With the time to brake, the arm is still within half a second.
_LONGEST_TICK_SECONDS = 0.1
_OTHER_CLOCK_SECONDS = 1.0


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

    def lateness(self, seconds: float) -> Cause:
        """Of an action that answers a frame of this age."""
        if abs(seconds) > _OTHER_CLOCK_SECONDS + self.max_frame_age:
            return Cause(
                f"the action's frame is stamped {-seconds:+.1f} s from the arm's time: it is "
                "stale, or the camera and the arm are on different clocks",
                Code.CLOCK_MISMATCH,
            )
        sentence = f"the action answers a stale frame, {seconds * 1000:.0f} ms old"
        return NO_CAUSE if abs(seconds) <= self.max_frame_age else Cause(sentence, Code.STALE_FRAME)


class Liveness:
    """When the arm, the policy and the watchdog were last heard from."""

    def __init__(self, stale_seconds: float, clock: Callable[[], float]) -> None:
        self._stale_seconds, self._clock = stale_seconds, clock
        self._heard = dict.fromkeys(("arm", "policy", "watchdog"), -math.inf)

    def hear(self, source: str) -> None:
        self._heard[source] = self._clock()

    def silence(self, *sources: str) -> Cause:
        """A cause, once one of these sources is past its deadline.

        A source that stops silences those downstream of it, and the deadlines pass in any order.
        So every source that is half-way to its deadline counts, and the first in the chain is
        named.
        """
        ages = {name: (self._clock() - self._heard[name]) / self._stale_seconds for name in sources}
        if max(ages.values()) <= 1:
            return NO_CAUSE
        silent = [name for name, age in ages.items() if age > 0.5]
        if "arm" in silent:
            return Cause("the link to the arm is lost: its state has stopped", Code.ARM_SILENT)
        who = " or the ".join(silent)
        sentence = f"stale: nothing from the {who}. A node has died, or the camera has stopped"
        return Cause(sentence, Code.NODE_SILENT)


class Lease:
    """A requester's claim on one motion, which lapses unless it is renewed."""

    def __init__(self, requester: str, clock: Callable[[], float]) -> None:
        self.requester, self._clock = requester, clock
        self.renew()

    def renew(self) -> None:
        self._silent_seconds, self._checked_at = 0.0, self._clock()

    def has_lapsed(self) -> bool:
        """While this process stalls it hears nobody and commands nothing. That is not counted."""
        now = self._clock()
        self._silent_seconds += min(now - self._checked_at, _LONGEST_TICK_SECONDS)
        self._checked_at = now
        return self._silent_seconds > _LEASE_SECONDS
