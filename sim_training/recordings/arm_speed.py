"""How fast a recorded arm follows its actions, and a teacher that allows for it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.ndimage import uniform_filter1d

from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.recordings.steps import Step
from policy_core.records import Vector
from policy_core.safety import METRES_PER_ACTION, SPEED_PER_OFFSET, SafetyFilter
from policy_core.spec import CONTROL_HZ
from sim_training.simulator.task import ARM_GAINS, Teacher

if TYPE_CHECKING:
    from sim_training.simulator.scene import Scene

# A target stays put for a step, in which the hand covers some of the way to it.
_SIMULATED_SPEED_PER_OFFSET = 1 / (1 / SPEED_PER_OFFSET + 0.5 / CONTROL_HZ)
_WINDOW, _LAG = 6, 2  # Steps.
_LEAST_OFFSET = 0.003  # Metres. Friction swallows a smaller one.


def _allowed(safety: SafetyFilter, action: np.ndarray, grip: Pose) -> np.ndarray:
    """The offset that the safety filter makes of an action."""
    wanted = Pose(grip.position + METRES_PER_ACTION * action[:3], grip.rotation)
    return safety.admit(wanted, grip).position - grip.position


def speed_ratios(steps: Sequence[Step], cell: Cell) -> np.ndarray:
    """(steps, 3): the hand's speed over the simulator's for the same actions, along each axis.
    It is NaN where the hand was hardly told to move."""
    if len(steps) <= _WINDOW + _LAG:
        return np.zeros((0, 3))
    safety = SafetyFilter(cell.limits, (cell.workspace.low, cell.workspace.high), cell.table_height)
    offsets = np.array([_allowed(safety, step.action, step.robot.grip_pose) for step in steps])
    path = np.array([step.robot.grip_pose.position for step in steps])
    seconds = np.array([step.frame.stamp_ns - steps[0].frame.stamp_ns for step in steps]) / 1e9
    told = uniform_filter1d(offsets, _WINDOW, axis=0)[:-_LAG]
    moved = uniform_filter1d(np.gradient(path, seconds, axis=0), _WINDOW, axis=0)[_LAG:]
    told[np.abs(told) < _LEAST_OFFSET] = np.nan
    return moved / told / _SIMULATED_SPEED_PER_OFFSET


@dataclass(frozen=True)
class ScaledTeacher:
    """Brings an arm's speed into the range that training draws. Its moves are scaled after the
    speed caps, which would otherwise undo a slower one."""

    teacher: Teacher
    arm_speed: Vector

    def __call__(self, scene: Scene) -> np.ndarray:
        mounting = scene.mounting
        assert mounting is not None
        safety = SafetyFilter(scene.task.limits, mounting.workspace, mounting.table_z)
        action = self.teacher(scene)
        offset, left = (
            _allowed(safety, action, scene.grip_pose()),
            np.clip(self.arm_speed, *ARM_GAINS),
        )
        if offset[2] < 0:  # A landing's blow leaves no room for a faster one.
            left[2] = min(left[2], 1)
        offset *= left / self.arm_speed
        return np.append(offset / METRES_PER_ACTION, action[3:]).clip(-1, 1)
