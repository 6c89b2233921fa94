"""Pinhole cameras: where one stands, and how it maps rays to pixels."""

from __future__ import annotations

import functools
import math
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat, ValidationError

from policy_core.errors import InputError
from policy_core.geometry.pose import Pose, Quaternion
from policy_core.records import Record, Vector

ImageSide = Annotated[int, Field(gt=0, le=8192)]
# MuJoCo's cameras look along -z with y up; optical frames look along +z with y down.
_OPTICAL_IN_MUJOCO = Pose(rotation=np.diag([1.0, -1.0, -1.0]))


class Intrinsics(Record):
    """In OpenCV's and ROS's convention: the first pixel's centre is (0, 0)."""

    width: ImageSide
    height: ImageSide
    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float

    @staticmethod
    def from_matrix(matrix: ArrayLike, width: int, height: int) -> Intrinsics:
        try:
            (fx, _, cx), (_, fy, cy), last = np.asarray(matrix, float).reshape(3, 3).tolist()
        except (TypeError, ValueError):
            raise InputError("intrinsics must be an Intrinsics or a 3x3 camera matrix") from None
        if cx == cy == 0 and last[0] and last[1]:
            raise InputError(
                "the intrinsics are transposed, with cx and cy in their last row. "
                "Pass [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]"
            )
        try:
            return Intrinsics(width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy)
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{first['loc'][0]}: {first['msg']}, not {first['input']}"
            raise InputError(f"intrinsics: {cause}") from None

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def resized(self, width: int, height: int) -> Intrinsics:
        """As a RealSense changes resolution: scaled to the height, and cropped about the centre."""
        scale = height / self.height
        cx = (self.cx - (self.width - 1) / 2) * scale + (width - 1) / 2
        cy = (self.cy + 0.5) * scale - 0.5
        fx, fy, cx, cy = (round(value, 3) for value in (self.fx * scale, self.fy * scale, cx, cy))
        return Intrinsics(width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy)

    def strided(self, stride: int) -> Intrinsics:
        """Of `picture[::stride, ::stride]`."""
        fx, fy, cx, cy = (value / stride for value in (self.fx, self.fy, self.cx, self.cy))
        width, height = -(-self.width // stride), -(-self.height // stride)
        return Intrinsics(width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Pixels (column, row) of points in the optical frame."""
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def pixels_of(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's nearest pixel, and whether that is in the picture."""
        pixels = np.rint(self.project(np.maximum(points, (-np.inf, -np.inf, 1e-3)))).astype(int)
        return pixels, ((pixels >= 0) & (pixels < (self.width, self.height))).all(1)

    def rays(self, stride: int = 1) -> np.ndarray:
        """Each pixel's point at a depth of 1, in the optical frame."""
        rows, columns = np.mgrid[: self.height : stride, : self.width : stride]
        x, y = (columns - self.cx) / self.fx, (rows - self.cy) / self.fy
        return np.stack([x, y, np.ones_like(x)], axis=-1)


D435I_COLOUR = Intrinsics(width=424, height=240, fx=306.0, fy=306.0, cx=213.1, cy=121.4)
"""A typical D435i at 424x240. Each real one reports its own."""


class Camera(Record):
    """A MuJoCo camera in robosuite's world frame."""

    position: Vector
    quaternion_wxyz: Quaternion
    fovy: float = Field(gt=1, lt=170)

    @staticmethod
    def from_optical(pose: Pose, fovy: float) -> Camera:
        pose = pose @ _OPTICAL_IN_MUJOCO
        return Camera(position=tuple(pose.position), quaternion_wxyz=tuple(pose.wxyz), fovy=fovy)

    @staticmethod
    def looking_at(position: Vector, target: Vector, fovy: float = 40.0) -> Camera:
        forward = np.subtract(target, position)
        right = np.cross(forward, (0, 0, 1))
        axes = np.stack([right, np.cross(forward, right), forward], axis=1)
        pose = Pose(np.array(position), axes / np.linalg.norm(axes, axis=0))
        return Camera.from_optical(pose, fovy)

    @property
    def optical_pose(self) -> Pose:
        return Pose(np.array(self.position, float), _optical_axes(self.quaternion_wxyz).copy())

    def intrinsics(self, size: int) -> Intrinsics:
        focal, centre = size / 2 / math.tan(math.radians(self.fovy) / 2), (size - 1) / 2
        return Intrinsics(width=size, height=size, fx=focal, fy=focal, cx=centre, cy=centre)


@functools.lru_cache(8)
def _optical_axes(wxyz: tuple[float, ...]) -> np.ndarray:
    """It is asked for at each frame, and scipy takes a tenth of a millisecond over it."""
    return (Pose.from_wxyz((0, 0, 0), wxyz) @ _OPTICAL_IN_MUJOCO).rotation
