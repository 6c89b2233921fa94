"""A simulated Franka and D435i in this process, with libfranka's conventions and no ROS."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cggt_sim import scenery
from cggt_sim.camera import SimulatedCamera
from cggt_sim.worlds.robosuite_world import RobosuiteWorld
from policy_core.io.checkpoint import Checkpoint
from policy_core.runtime.observation import as_pose
from policy_core.safety import Target
from policy_core.spec import CONTROL_HZ
from sim_training.pick.objects import Goal


class FrankaState(NamedTuple):
    """The fields of libfranka's robot state and gripper state that a `Controller` reads."""

    O_T_EE: np.ndarray
    q: np.ndarray
    O_F_ext_hat_K: np.ndarray
    width: float


class SimulatedFranka:
    """Stands in for your driver and camera, at a table of Pick's objects.

    `target` is a point on one of them, and `place` suits the `goal`. The seed draws the camera too.
    """

    def __init__(self, goal: Goal = "lift", things: Sequence[str] = (), seed: int = 0) -> None:
        spec = Checkpoint.read("Pick").spec
        self.cell = cell = scenery.cell_with_any_camera(spec, seed, None)
        task = scenery.task_in(spec, cell, list(things), goal, seed)
        self.world, table = RobosuiteWorld(spec, cell, 0.0, task), scenery.tabletop_in(task)
        assert table is not None
        self.target, self.place = scenery.lay_objects(self.world, table, spec, cell, seed)
        self._camera = SimulatedCamera(cell, seed)
        self._grip_in_end_effector = cell.fingers.hand.grip_in_end_effector

    def frame(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Colour, raw depth in metres, and the 3x3 camera matrix."""
        images = self._camera.capture(self.world)
        assert images is not None
        return images[0], images[1] / np.float32(1000), self._camera.intrinsics.matrix

    def state(self) -> FrankaState:
        arm = self.world.arm_state()
        end_effector = arm.grip @ self._grip_in_end_effector.inverse()
        wrench = np.append(-arm.force, np.zeros(3))
        return FrankaState(end_effector.matrix.T.ravel(), arm.joints, wrench, arm.finger_gap)

    def move(
        self,
        target: np.ndarray,
        close_fingers: bool,
        payload: float = 0.0,
        opening: float | None = None,
    ) -> None:
        """Pull towards this 4x4 `O_T_EE` for one control step."""
        grip = as_pose("target", target) @ self._grip_in_end_effector
        self.world.advance(1 / CONTROL_HZ, Target(grip, close_fingers, opening), payload)
