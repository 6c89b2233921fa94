"""The dead-man button, without which a person's actions move nothing."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable

_MOST_DEVICES = 8


class DeadMan:
    """Only a button that was seen released can be pressed. So one that is stuck, or is still held
    after a stop, a fault or a silence, starts nothing."""

    def __init__(self, stale_seconds: float, clock: Callable[[], float]) -> None:
        self._stale_seconds, self._clock = stale_seconds, clock
        self._released: deque[str] = deque(maxlen=_MOST_DEVICES)
        self._heard_at = -math.inf
        self.device = ""
        """The one that last took over. While it drives the arm, the others are not heeded."""

    def hear(self, device: str, is_held: bool) -> bool:
        """Whether this message is a press."""
        if was_released := device in self._released:
            self._released.remove(device)
        if not is_held:
            self._released.append(device)
        if device == self.device:
            self._heard_at = self._clock()
        return is_held and was_released

    def hand_to(self, device: str) -> None:
        self.device, self._heard_at = device, self._clock()

    @property
    def is_silent(self) -> bool:
        return self._clock() - self._heard_at > self._stale_seconds
