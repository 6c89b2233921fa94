"""What a critic on state and a learned teacher know."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from policy_core.spec import Axis
from sim_training.simulator.scene import Scene
from sim_training.simulator.task import Task


def state_of(scene: Scene, concepts: int, past_actions: np.ndarray, reward: float) -> np.ndarray:
    """The first few `concepts`, the hands, two past actions and the reward, scaled to about 1."""
    points = scene.concepts()[:concepts]
    parts = [(points - (0, 0, 0.85)).ravel() / 0.1, *_far_and_near(points[1:] - points[0])]
    for index, arm in enumerate(scene.arms):
        velocity = scene.grip_jacobian(index)[:3] @ scene.data.qvel[arm.dofs]
        parts += [velocity / 0.15, scene.grip_pose(index).rotation[:, ::2].ravel()]
        if arm.fingers.size:
            parts.append([scene.finger_gap(index) / 0.02 - 2, arm.gripper.current_action[0]])
    return np.concatenate([*parts, past_actions[:2].ravel(), [reward]], dtype="f4")


def teachers_state(
    state: np.ndarray, scene: Scene, task: Task, frozen: Sequence[Axis]
) -> np.ndarray:
    """A learned teacher's. Where hands turn or are two, it adds the objects as each meets them."""
    hands = [scene.grip_pose(arm) for arm in range(len(scene.arms))]
    only_yaws = {"roll", "pitch", "yaw"} - set(frozen) == {"yaw"}
    if len(hands) == 1 and not only_yaws:
        return state
    points = scene.concepts()[: len(task.spatial_concepts)]
    parts = [part for hand in hands[1:] for part in _far_and_near(points - hand.position)]
    parts += [((points - hand.position) @ hand.rotation).ravel() / 0.1 for hand in hands]
    if only_yaws:
        axes = np.array([scene.data.body(name).xmat[::3] for name in task.visual_concepts])
        parts += [_doubled_headings(axes @ hand.rotation) for hand in hands]
    return np.concatenate([*parts, state], dtype="f4")


def _doubled_headings(axes: np.ndarray) -> np.ndarray:
    """Two fingers grasp the same after half a turn."""
    x, y = axes[:, 0], axes[:, 1]
    return 2 * np.concatenate([x * x - y * y, 2 * x * y])


def _far_and_near(offsets: np.ndarray) -> list[Any]:
    return [offsets.ravel() / 0.1, np.tanh(offsets.ravel() / 0.02)]
