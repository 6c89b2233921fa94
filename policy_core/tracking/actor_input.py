"""What the actor is told, in training and on the arm alike."""

from __future__ import annotations

import numpy as np

from policy_core.geometry.pose import Pose, heading
from policy_core.spec import Mounting

HAND_VALUES = 3


def actor_input(
    grip: Pose, gaps: tuple[float, float], objects: np.ndarray, mounting: Mounting
) -> np.ndarray:
    """The hand's turn from home, the finger gap now and one decision ago, and then the position of
    the grip site and of each object's concepts, from home. Poses are in robosuite's world."""
    home = mounting.home
    turn = heading((grip.rotation @ home.rotation.T)[:, 0])
    positions = np.vstack([grip.position, objects]) - home.position
    return np.concatenate([[turn, *gaps], positions.ravel()], dtype="f4")
