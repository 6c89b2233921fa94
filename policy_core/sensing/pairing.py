"""Joins colour and depth by stamp, and picks the pairs that the policy answers."""

from __future__ import annotations

from collections import deque
from typing import Any

from policy_core.spec import CONTROL_HZ

_SLOP_NS = 10_000_000  # Under half a frame at 30 a second.


def control_slot(stamp_ns: int) -> int:
    return stamp_ns * CONTROL_HZ // 10**9


class Pairer:
    """Yields the first pair of each 50 ms slot the moment that it is complete.

    A 20 Hz timer would find its newest frame up to 33 ms old.
    """

    def __init__(self) -> None:
        self._waiting: tuple[deque[tuple[int, Any]], ...] = (deque(maxlen=8), deque(maxlen=8))
        self._slot: int | None = None

    def add(self, stamp_ns: int, message: Any, *, is_depth: bool) -> tuple[Any, Any] | None:
        """Returns (colour, depth) when there is a pair to answer."""
        own, other = self._waiting[is_depth], self._waiting[not is_depth]
        partner = next((each for each in other if abs(each[0] - stamp_ns) <= _SLOP_NS), None)
        if partner is None:
            own.append((stamp_ns, message))
            return None
        own.clear()
        while other.popleft() is not partner:
            pass
        slot = control_slot(partner[0] if is_depth else stamp_ns)
        if slot == self._slot:
            return None
        self._slot = slot
        return (partner[1], message) if is_depth else (message, partner[1])
