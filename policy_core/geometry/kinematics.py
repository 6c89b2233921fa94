"""Where a Panda's or an FR3's joints put its links and its hand. The two share their dimensions."""

from __future__ import annotations

import numpy as np

from policy_core.geometry.hand import FRANKA_HAND, Hand
from policy_core.geometry.pose import Pose, yawed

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
_FLANGE_IN_LAST_LINK = Pose(np.array([0, 0, 0.107]))


def links_in_base(joints: np.ndarray) -> list[Pose]:
    """The frames of links 1 to 7, and then the flange's."""
    poses = [Pose()]
    for (a, d, quarters), angle in zip(_LINKS, joints, strict=True):
        cos = 1 - abs(quarters)
        twist = np.array([[1, 0, 0], [0, cos, -quarters], [0, quarters, cos]])
        poses.append(poses[-1] @ Pose(twist @ (a, 0, d), twist @ yawed(angle)))
    return [*poses[1:], poses[-1] @ _FLANGE_IN_LAST_LINK]


def grip_in_base(joints: np.ndarray, hand: Hand = FRANKA_HAND) -> Pose:
    """robosuite's grip site."""
    return links_in_base(joints)[-1] @ hand.grip_in_flange
