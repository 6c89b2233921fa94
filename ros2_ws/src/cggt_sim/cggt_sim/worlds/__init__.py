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
_FAULT_FORCES = {"push": (0, PUSH_NEWTONS, 0), "load": (0, 0, -LOAD_NEWTONS)}


def fault_force(fault: str) -> tuple[float, float, float]:
    """What a fault exerts on the hand."""
    return _FAULT_FORCES.get(fault, (0, 0, 0))


@dataclass(frozen=True)
class Score:
    """Since the objects were last placed."""

    success: bool = False
    peak_contact_force: float = 0.0
    peak_table_force: float = 0.0
    held_seconds: float = 0.0

    def after(self, seconds: float, is_done: bool, contact: float, on_table: float) -> Score:
        """`is_done` is the task's own test, which has to hold for a while."""
        held = self.held_seconds + seconds if is_done else 0.0
        peaks = max(self.peak_contact_force, contact), max(self.peak_table_force, on_table)
        return Score(self.success or held >= HOLD_SECONDS, *peaks, held)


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
