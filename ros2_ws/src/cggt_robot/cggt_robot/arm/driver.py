"""What the supervisor needs from an arm, real or simulated."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from policy_core.errors import CggtError
from policy_core.geometry import Pose
from policy_core.safety import Target

ELBOW = 3
STRAIGHTEST_ELBOW = -0.55
"""Radians. The arm is longest at -0.467. Past that, pulling the hand in locks the elbow."""


class ArmError(CggtError):
    """The arm has stopped by itself or cannot be reached."""


@dataclass(frozen=True)
class ArmState:
    """In the base frame."""

    time: float
    """Seconds on the robot's own clock, which a simulated arm runs at its own pace."""
    joints: np.ndarray
    grip: Pose
    """robosuite's grip site."""
    force: np.ndarray
    """What the world exerts on the arm."""
    finger_gap: float


class Driver(Protocol):
    def read(self) -> ArmState:
        """The latest state. Raises ArmError after a reflex or a lost link."""

    def command(self, target: Target) -> None:
        """Pull towards the target until the next one. Never blocks."""

    def recover(self) -> None:
        """Clear a reflex, or connect again."""

    def close(self) -> None: ...
