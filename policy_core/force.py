"""Splits the robot's estimate of external force into a bias, a payload and a contact."""

from __future__ import annotations

import math

import numpy as np

from policy_core.safety import Limits, UnsafeError

GRAVITY = 9.81
MOST_BIAS = 10.0
"""Newtons. Real arms read up to about 5 N at rest, so more than this is a load or a contact."""
_PAYLOAD_SHARE = 0.8  # Of `max_force`. With a bias on top, it stays under the reflex threshold.
_SMOOTHING_SECONDS = 0.2


class ForceEstimator:
    """Forces are what the world exerts on the arm, in newtons along the base's axes."""

    def __init__(self, limits: Limits) -> None:
        self.max_payload = _PAYLOAD_SHARE * limits.max_force
        self.payload = 0.0
        """The part of a held object's weight that the arm bears."""
        self._reading, self._bias = np.zeros(3), np.zeros(3)
        self._smoothed = np.zeros(3)

    @property
    def external(self) -> np.ndarray:
        """The reading less the bias."""
        return self._reading - self._bias

    @property
    def contact(self) -> np.ndarray:
        """What neither the bias nor the payload explains."""
        return self.external + np.array([0, 0, self.payload])

    @property
    def newtons(self) -> float:
        """The size of the contact."""
        return float(np.linalg.norm(self.contact))

    def is_overloaded(self, is_airborne: bool) -> bool:
        """In the air only the smoothed weight counts, since the object is accelerated too."""
        return bool((self.payload if is_airborne else -self.external[2]) > self.max_payload)

    def update(self, reading: np.ndarray, seconds: float, *, is_weighing: bool) -> None:
        """`is_weighing` says that a downward force is the weight of something in the fingers."""
        share = -math.expm1(-seconds / _SMOOTHING_SECONDS)
        self._reading = reading
        self._smoothed = self._smoothed + share * (reading - self._smoothed)
        if is_weighing:
            self.payload += share * (max(0.0, -self.external[2]) - self.payload)

    def tare(self) -> None:
        """Call it with the arm at rest, clear of everything, and the fingers empty."""
        newtons = max(np.linalg.norm(self._smoothed), np.linalg.norm(self._reading))
        if newtons > MOST_BIAS:
            raise UnsafeError(
                f"the arm feels {newtons:.0f} N at rest. Free it, or declare its load in Desk"
            )
        self._bias = self._smoothed
