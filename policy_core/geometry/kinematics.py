"""Where a Panda's or an FR3's joints put its links and its hand. The two share their dimensions."""

from __future__ import annotations

import numpy as np

from policy_core.geometry.hand import FRANKA_HAND, Hand
from policy_core.geometry.pose import Pose

# Modified Denavit-Hartenberg parameters: a, d, and alpha in quarter turns. The last is the flange.
_LINKS = (
    (0, 0.333, 0),
    (0, 0, -1),
    (0, 0.316, 1),
    (0.0825, 0, 1),
    (-0.0825, 0.384, -1),
    (0, 0, 1),
    (0.088, 0, 1),
    (0, 0.107, 0),
)
JOINT_LIMITS = np.array(
    [
        (-2.7437, -1.7628, -2.8973, -3.0421, -2.8065, 0.5445, -2.8973),
        (2.7437, 1.7628, 2.8973, -0.1518, 2.8065, 3.7525, 2.8973),
    ]
)
"""The lowest and the highest radians that both a Panda and an FR3 allow."""
_DAMPING = 0.0005
_EASE = np.array([0.2, 0.3, 0.4, 0.6, 1, 1, 1])[:, None]  # The heavy joints move less readily.


def _offset(a: float, d: float, quarters: int) -> np.ndarray:
    cos = 1 - abs(quarters)
    twist = np.array([[1, 0, 0], [0, cos, -quarters], [0, quarters, cos]])
    return Pose(twist @ (a, 0, d), twist).matrix


_OFFSETS = np.array([_offset(*link) for link in _LINKS])


def link_frames(joints: np.ndarray) -> np.ndarray:
    """(..., 8, 4, 4): the frames of links 1 to 7, and then the flange's."""
    sin, cos = np.sin(joints)[..., None], np.cos(joints)[..., None]
    frames = np.tile(_OFFSETS, (*np.shape(joints)[:-1], 1, 1, 1))
    x, y = _OFFSETS[:7, :, 0], _OFFSETS[:7, :, 1]
    frames[..., :7, :, 0], frames[..., :7, :, 1] = x * cos + y * sin, y * cos - x * sin
    for link in range(1, len(_LINKS)):
        frames[..., link, :, :] = frames[..., link - 1, :, :] @ frames[..., link, :, :]
    return frames


def links_in_base(joints: np.ndarray) -> list[Pose]:
    return [Pose(frame[:3, 3], frame[:3, :3]) for frame in link_frames(np.asarray(joints))]


def grip_in_base(joints: np.ndarray, hand: Hand = FRANKA_HAND) -> Pose:
    """robosuite's grip site."""
    return links_in_base(joints)[-1] @ hand.grip_in_flange


def joints_towards(
    joints: np.ndarray, flanges: np.ndarray, posture: np.ndarray, steps: int, pull: float = 0.1
) -> tuple[np.ndarray, np.ndarray]:
    """(N, 7) joints that take each flange to its 4x4 pose, and the error that is left.

    Like a Cartesian impedance controller, it moves the joints as little as it can, and each step
    pulls them towards `posture`. An analytic solver would choose an elbow that the arm would not.
    """
    for step in range(steps + 1):
        frames = link_frames(joints)
        tips, axes = frames[:, -1, :3], frames[:, :7, :3, 2]
        turns = np.cross(tips[..., :3], flanges[:, :3, :3], axis=1).sum(2) / 2
        errors = np.concatenate([flanges[:, :3, 3] - tips[..., 3], turns], 1)
        if step < steps:
            levers = tips[:, None, :, 3] - frames[:, :7, :3, 3]
            columns = np.concatenate([np.cross(axes, levers), axes], 2)
            rows, drift = columns.transpose(0, 2, 1), pull * (posture - joints)[..., None]
            columns = columns * _EASE
            gram = rows @ columns + _DAMPING * np.eye(6)
            change = drift + columns @ np.linalg.solve(gram, errors[..., None] - rows @ drift)
            joints = joints + change[..., 0].clip(-0.5, 0.5)
    return joints, np.linalg.norm(errors * (1, 1, 1, 0.2, 0.2, 0.2), axis=1)
