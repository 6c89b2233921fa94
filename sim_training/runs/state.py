"""What a critic on state and a learned teacher know."""

import numpy as np

from sim_training.simulator.scene import Scene


def state_of(scene: Scene, concepts: int, past_actions: np.ndarray, reward: float) -> np.ndarray:
    """The first few `concepts`, the hands, two past actions and the reward, scaled to about 1."""
    points = scene.concepts()[:concepts]
    offsets = (points[1:] - points[0]).ravel()
    parts = [(points - (0, 0, 0.85)).ravel() / 0.1, offsets / 0.1, np.tanh(offsets / 0.02)]
    for index, arm in enumerate(scene.arms):
        velocity = scene.grip_jacobian(index)[:3] @ scene.data.qvel[arm.dofs]
        parts += [velocity / 0.15, scene.grip_pose(index).rotation[:, ::2].ravel()]
        if arm.fingers.size:
            parts.append([scene.finger_gap(index) / 0.02 - 2, arm.gripper.current_action[0]])
    return np.concatenate([*parts, past_actions[:2].ravel(), [reward]], dtype="f4")
