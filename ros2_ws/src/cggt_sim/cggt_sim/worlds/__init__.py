"""What a simulated camera looks at: robosuite's scene, or franky-sim's. Neither imports ROS."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from cggt_robot.arm.driver import ArmState
from policy_core.camera import Intrinsics
from policy_core.geometry import Pose
from policy_core.safety import Target
from sim_training.simulator.renderers import Picture

HOLD_SECONDS = 0.5  # Ten control steps.
PUSH_NEWTONS = 27.0  # Over the safety filter's limit, and under the reflex threshold.
LOAD_NEWTONS = 0.3 * 9.81


@dataclass(frozen=True)
class Score:
    """Since the objects were last placed."""

    success: bool
    peak_contact_force: float
    peak_table_force: float


class World(Protocol):
    """Poses are in the base frame."""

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
