"""What a simulated camera looks at: robosuite's scene, or franky-sim's. Neither imports ROS."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import mujoco

from cggt_robot.arm.driver import ArmState
from policy_core.camera import Intrinsics
from policy_core.geometry import Pose
from policy_core.safety import Target
from sim_training.simulator.renderers import Picture


@dataclass(frozen=True)
class Score:
    """Since the objects were last placed."""

    success: bool = False
    peak_contact_force: float = 0.0
    peak_table_force: float = 0.0
    held_seconds: float = 0.0


class World(Protocol):
    """Poses are in the base frame."""

    model: mujoco.MjModel

    def advance(self, seconds: float, target: Target | None) -> float:
        """Let about this much simulated time pass, and return how much did."""

    def arm_state(self) -> ArmState | None:
        """None if the arm has a link of its own."""

    def render(self, camera: Pose, intrinsics: Intrinsics) -> Picture: ...

    def place(self, seed: int) -> None:
        """Place the objects anew. The arm stays as it is."""

    def inject(self, fault: str) -> None: ...

    def score(self) -> Score: ...

    def close(self) -> None: ...
