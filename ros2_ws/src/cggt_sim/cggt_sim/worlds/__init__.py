"""What a simulated camera looks at: robosuite's scene, or franky-sim's. Neither imports ROS."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import mujoco
import numpy as np

from cggt_robot.arm.driver import ArmState
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.safety import Target
from sim_training.simulator.renderers import Picture


@dataclass(frozen=True)
class Score:
    """Since the objects were last placed."""

    success: bool = False
    peak_contact_force: float = 0.0
    peak_table_force: float = 0.0
    held_seconds: float = 0.0
    peak_fall_speed: float = 0.0
    """Of any object, in metres a second. A fall of 1 cm reaches 0.44."""


class World(Protocol):
    """Poses are in the base frame."""

    model: mujoco.MjModel
    data: mujoco.MjData

    def advance(self, seconds: float, target: Target | None, payload: float = 0.0) -> float:
        """Let about this much simulated time pass, and return how much did.

        An arm with no link of its own goes for the target, and pushes up by `payload` newtons.
        """

    def arm_state(self) -> ArmState | None:
        """None if the arm has a link of its own."""

    def render(self, camera: Pose, intrinsics: Intrinsics) -> Picture: ...

    def place(self, seed: int) -> None:
        """Place the objects anew. The arm stays as it is."""

    def inject(self, fault: str) -> None: ...

    def score(self) -> Score: ...

    def close(self) -> None: ...


def free_bodies(model: mujoco.MjModel) -> np.ndarray:
    """The objects."""
    return model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]


def set_object_mass(model: mujoco.MjModel, kilograms: float) -> None:
    bodies = free_bodies(model)
    model.body_inertia[bodies] *= kilograms / model.body_mass[bodies, None]
    model.body_mass[bodies] = kilograms
    mujoco.mj_setConst(model, mujoco.MjData(model))
