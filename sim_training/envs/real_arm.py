"""What stands between a policy and a real arm, in front of robosuite's controller."""

from __future__ import annotations

from collections import deque

import numpy as np

from policy_core.geometry.hand import FRANKA_HAND
from policy_core.geometry.pose import Pose
from policy_core.safety import METRES_PER_ACTION, RADIANS_PER_ACTION, SafetyFilter
from sim_training.simulator.scene import Scene
from sim_training.simulator.task import ARM_GAINS

BASE_ABOVE_TABLE = (0.0, 0.112)
REFLEX_NEWTONS = 30.0


def action_towards(target: Pose, measured: Pose, gripper: float) -> np.ndarray:
    """The robosuite action whose spring pulls to `target`."""
    move = (target.position - measured.position) / METRES_PER_ACTION
    return np.concatenate([move, measured.turn_to(target) / RADIANS_PER_ACTION, [gripper]])


def gripper_towards(scene: Scene, gap: float) -> float:
    """The robosuite action that takes the fingers' own target to this gap, and keeps it there."""
    wanted, now = 2 * gap / FRANKA_HAND.opening - 1, scene.arms[0].gripper.current_action[0]
    return -wanted if abs(wanted) == 1 else float(np.sign(now - wanted) * (abs(now - wanted) > 0.1))


class RealArm:
    """One episode's draw of latency, gripper and controller, behind the robot's safety filter."""

    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        assert scene.mounting is not None
        self._scene, self._rng = scene, rng
        scene.open_gripper()
        # The env ends the episode at the reflex threshold, so the filter need not stop first.
        limits = scene.task.limits.model_copy(
            update={"max_force": REFLEX_NEWTONS, "max_turn": scene.mounting.max_turn}
        )
        self._filter = SafetyFilter(limits, scene.mounting.workspace, scene.mounting.table_z)
        self._filter.reset(scene.grip_pose())
        self._late_actions = deque([np.zeros(7)] * int(rng.integers(3)))  # 0 to 100 ms
        self._late_grips = deque([False] * int(rng.integers(7)))  # 0 to 300 ms
        self._gripper_duty = rng.uniform(0.5, 1)
        self._gain = rng.uniform(*ARM_GAINS, 3) * scene.task.arm_speed
        self._sag = rng.uniform(-0.0015, 0.0015, 3)

    def command(self, action: np.ndarray, force: np.ndarray, opening: float | None) -> np.ndarray:
        self._late_actions.append(np.clip(action, -1, 1))
        measured = self._scene.grip_pose()
        target = self._filter.target(self._late_actions.popleft(), measured, force)
        self._late_grips.append(target.gripper_closed)
        gap = 0.0 if self._late_grips.popleft() else opening or FRANKA_HAND.opening
        grip = gripper_towards(self._scene, gap) * (self._rng.random() < self._gripper_duty)
        command = action_towards(target.pose, measured, grip)
        command[:3] = command[:3] * self._gain + self._sag / METRES_PER_ACTION
        return command
