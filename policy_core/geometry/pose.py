"""Rigid poses. Quaternions are named by their order, since MuJoCo and ROS differ."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
import pydantic
from numpy.typing import ArrayLike


def _rotations() -> Any:
    """scipy's, imported on first use: it takes half a second, which `--help` should not."""
    from scipy.spatial.transform import Rotation

    return Rotation


def unit_length(quaternion: tuple[float, ...]) -> tuple[float, ...]:
    length = float(np.linalg.norm(quaternion))
    if abs(length - 1) > 0.01:
        raise ValueError(f"a quaternion must have length 1, not {length:.3f}")
    return quaternion


Quaternion = Annotated[tuple[float, float, float, float], pydantic.AfterValidator(unit_length)]


@dataclass(frozen=True, eq=False)
class Pose:
    """A position in metres and a rotation matrix, which carry a frame into its parent."""

    position: np.ndarray = field(default_factory=lambda: np.zeros(3))
    rotation: np.ndarray = field(default_factory=lambda: np.eye(3))

    @staticmethod
    def from_xyzw(position: ArrayLike, quaternion: ArrayLike) -> Pose:
        return Pose(np.array(position, float), _rotations().from_quat(quaternion).as_matrix())

    @staticmethod
    def from_wxyz(position: ArrayLike, quaternion: ArrayLike) -> Pose:
        return Pose.from_xyzw(position, np.roll(quaternion, -1))

    @staticmethod
    def from_rotvec(position: ArrayLike, rotvec: ArrayLike) -> Pose:
        return Pose(np.array(position, float), _rotations().from_rotvec(rotvec).as_matrix())

    @property
    def matrix(self) -> np.ndarray:
        """The homogeneous 4x4 matrix."""
        return np.vstack([np.column_stack([self.rotation, self.position]), (0, 0, 0, 1)])

    @property
    def xyzw(self) -> np.ndarray:
        return _rotations().from_matrix(self.rotation).as_quat()

    @property
    def wxyz(self) -> np.ndarray:
        return np.roll(self.xyzw, 1)

    def __matmul__(self, other: Pose) -> Pose:
        return Pose(self.apply(other.position), self.rotation @ other.rotation)

    def inverse(self) -> Pose:
        return Pose(-self.rotation.T @ self.position, self.rotation.T)

    def apply(self, points: ArrayLike) -> np.ndarray:
        """Carry points (..., 3) from this pose's frame into its parent's."""
        return np.asarray(points) @ self.rotation.T + self.position

    def turn_to(self, other: Pose) -> np.ndarray:
        """The rotation vector, in the parent frame, that turns this pose into `other`."""
        return _rotations().from_matrix(other.rotation @ self.rotation.T).as_rotvec()

    def distance_to(self, other: Pose) -> tuple[float, float]:
        """Metres and degrees between two poses."""
        metres = np.linalg.norm(self.position - other.position)
        return float(metres), float(np.degrees(np.linalg.norm(self.turn_to(other))))


def shortened(vector: np.ndarray, length: float) -> np.ndarray:
    """The vector, cut to `length` if it is longer."""
    norm = float(np.linalg.norm(vector))
    return vector if norm <= length else vector * (length / norm)


def yawed(angle: float) -> np.ndarray:
    """The rotation by this angle about the vertical."""
    sin, cos = math.sin(angle), math.cos(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def heading(direction: np.ndarray) -> float:
    """The angle of its x and y about the vertical."""
    return math.atan2(direction[1], direction[0])


def level_axes(count: int, span: float = np.pi) -> np.ndarray:
    """(2, count): the x and y of unit vectors, at even headings within this many radians."""
    angles = np.arange(count) * span / count
    return np.stack([np.cos(angles), np.sin(angles)])
