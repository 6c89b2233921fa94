"""Where a Panda's or an FR3's joints put its hand. The two share their dimensions."""

from __future__ import annotations

import math

import numpy as np

from policy_core.gaze import yawed
from policy_core.geometry import Pose

# Modified Denavit-Hartenberg parameters: a, d, and alpha in quarter turns.
_LINKS = (
    (0, 0.333, 0),
    (0, 0, -1),
    (0, 0.316, 1),
    (0.0825, 0, 1),
    (-0.0825, 0.384, -1),
    (0, 0, 1),
    (0.088, 0, 1),
)
_GRIP_IN_LAST_LINK = Pose(np.array([0, 0, 0.107 + 0.0965]), yawed(-3 * math.pi / 4))


def grip_in_base(joints: np.ndarray) -> Pose:
    """robosuite's grip site, with the Franka Hand."""
    pose = Pose()
    for (a, d, quarters), angle in zip(_LINKS, joints, strict=True):
        cos = 1 - abs(quarters)
        twist = np.array([[1, 0, 0], [0, cos, -quarters], [0, quarters, cos]])
        pose = pose @ Pose(twist @ (a, 0, d), twist @ yawed(angle))
    return pose @ _GRIP_IN_LAST_LINK
