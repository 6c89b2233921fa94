"""What a critic on state and a learned teacher know."""

from typing import Any

import numpy as np

from sim_training.simulator.scene import Scene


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


def with_second_hand(state: np.ndarray, scene: Scene, concepts: int) -> np.ndarray:
    """A learned teacher's state. With two arms, it adds the concepts as each hand meets them."""
    if len(scene.arms) == 1:
        return state
    points, hands = scene.concepts()[:concepts], [scene.grip_pose(arm) for arm in (0, 1)]
    turned = [((points - hand.position) @ hand.rotation).ravel() / 0.1 for hand in hands]
    return np.concatenate([*_far_and_near(points - hands[1].position), *turned, state], dtype="f4")


def _far_and_near(offsets: np.ndarray) -> list[Any]:
    return [offsets.ravel() / 0.1, np.tanh(offsets.ravel() / 0.02)]
