"""One transform as a file gives it, and the ways in which rotations are written."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from policy_core.geometry.pose import Pose, unit_length

NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_ROUNDING = 0.02  # What writing a rotation with two decimals can do to its orthogonality.


@dataclass(frozen=True)
class Transform:
    pose: Pose
    """The child in the parent, in metres."""
    source: str
    """The file, and the place in it."""
    parent: str = ""
    """Empty if the file names no frame."""
    child: str = ""
    assumed: tuple[str, ...] = ()
    """What the file left open, and how it was taken."""


def words(name: str) -> list[str]:
    """'T_camToBase', 'T cam2base' and 't-cam-to-base' have words alike."""
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def from_quaternion(xyzw: np.ndarray) -> np.ndarray:
    return Rotation.from_quat(unit_length(tuple(xyzw))).as_matrix()


def from_roll_pitch_yaw(radians: np.ndarray) -> np.ndarray:
    """About the fixed x, y and z axes in turn, as ROS has it."""
    return Rotation.from_euler("xyz", radians).as_matrix()


def is_rotation(matrix: np.ndarray) -> bool:
    if np.abs(matrix).max() > 1 + _ROUNDING:
        return False
    return bool(np.abs(matrix @ matrix.T - np.eye(3)).max() < _ROUNDING < np.linalg.det(matrix))


def from_matrix(matrix: np.ndarray) -> np.ndarray:
    """The nearest true rotation."""
    if not is_rotation(matrix):
        raise ValueError("the 3x3 part is not a rotation: it is scaled, mirrored or mistyped")
    return Rotation.from_matrix(matrix).as_matrix()
