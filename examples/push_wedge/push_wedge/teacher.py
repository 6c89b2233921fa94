"""A script that reads the simulator's state. It carries the wedge, which is surer than a push."""

import numpy as np

from push_wedge.environment import PLACE
from sim_training import Scene
from sim_training.tasks.motions import body_pose, carry, is_grasping, let_go, pick

_RESTING_Z = 0.82  # Of the wedge's middle.


def bring_wedge(scene: Scene) -> np.ndarray:
    wedge = body_pose(scene, "wedge_main").position
    offset = np.array([*PLACE, _RESTING_Z]) - wedge
    is_held = is_grasping(scene, scene.env.cube)
    if np.hypot(*offset[:2]) < (0.015 if is_held else 0.025) and offset[2] > -0.015:
        return let_go(scene, _RESTING_Z + 0.1)
    if is_held:
        action = carry(scene, offset, height=0.07, slack=0.015)
        action[2] = max(action[2], -0.2)  # A quicker landing can set off a real arm's reflex.
        return action
    return pick(scene, wedge, width=0.04, travel=0.15)
