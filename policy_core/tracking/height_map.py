"""The points of any camera as seen from straight above, with the arm taken out."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np

from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose, heading, yawed
from policy_core.geometry.reprojection import gathered
from policy_core.pick.scene.robot_body import RobotBody
from policy_core.records import Vector

PIXEL = 0.004
"""Metres."""
TABLE = 16
"""A picture's value for the table. Each further one is a millimetre, and 0 is no reading."""
_HIGHEST = 255
_FOCAL = 306  # A D435i's at 424x240. Finer frames are thinned to what training showed.
_BLOCK = 16  # Pixels, in which the detector's pictures come.
_MARGIN = 0.02  # Metres round the workspace's corners.
_LOW, _LIFTED = 10, 65  # Millimetres: the noise of the table, and over any object that lies on it.
_CLEAR_OF_TABLE = 0.003  # Metres. No lower point is the arm's.


class HeightMap(NamedTuple):
    """What the detector reads. Rows run towards the camera."""

    tops: np.ndarray
    bottoms: np.ndarray
    """The highest and the lowest point over each pixel."""
    eye: np.ndarray
    """The camera, from the picture's middle on the table."""

    @property
    def rgb(self) -> np.ndarray:
        """For people: the table is grey, and higher points are brighter and more yellow."""
        shades = [(0, 70, 210, 255), (0, 70, 170, 255), (0, 75, 70, 160)]
        levels = (0, TABLE, TABLE + 30, TABLE + 150)
        return np.dstack([np.interp(self.tops, levels, each) for each in shades]).astype(np.uint8)

    @property
    def depth_mm(self) -> np.ndarray:
        """From 1 m above the table."""
        return (1000 + TABLE - self.tops.astype(np.uint16)) * (self.tops > 0)


def side_for(workspace: tuple[Vector, Vector]) -> int:
    """Of a picture that holds the workspace however it is turned."""
    metres = math.hypot(*np.ptp(workspace, axis=0)[:2]) + 2 * _MARGIN
    return _BLOCK * math.ceil(metres / PIXEL / _BLOCK)


def stride_for(lens: Intrinsics) -> int:
    return max(1, round(lens.fx / _FOCAL))


def points_of(depth: np.ndarray, lens: Intrinsics, camera: Pose) -> np.ndarray:
    """(3, N), for every `stride_for` pixels each way. One without a reading is at the camera."""
    stride = stride_for(lens)
    read = np.nan_to_num(depth[::stride, ::stride].astype("f4"), nan=0, posinf=0, neginf=0)
    seen = _rays(lens) * read.clip(0).ravel()
    return camera.rotation.astype("f4") @ seen + camera.position.astype("f4")[:, None]


@functools.lru_cache(maxsize=4)
def _rays(lens: Intrinsics) -> np.ndarray:
    return np.ascontiguousarray(lens.rays(stride_for(lens)).reshape(-1, 3).T, "f4")


class OverheadCamera:
    """An orthographic one over `middle`, a point on the table, for a real one at `eye`."""

    def __init__(self, middle: np.ndarray, eye: np.ndarray, side: int) -> None:
        self.pose, self.side = Pose(middle, yawed(heading(eye - middle))), side
        self._eye = self.pose.inverse().apply(eye)

    def pixel_of(self, point: np.ndarray) -> np.ndarray:
        """Its row and column, which may be outside the picture."""
        return np.floor(self.pose.inverse().apply(point)[:2] / PIXEL + self.side / 2).astype(int)

    def draw(self, points: np.ndarray, robot: RobotBody) -> tuple[HeightMap, np.ndarray]:
        """Also each of (3, N) points' index in the flattened picture, or -1 if it is left out, or
        is the table under a lifted object."""
        turn, middle = self.pose.rotation.T.astype("f4"), self.pose.position.astype("f4")
        local = turn @ (points - middle[:, None])
        rows, columns = local[:2] / np.float32(PIXEL) + np.float32(self.side / 2)
        levels = np.rint(local[2] * 1000) + TABLE
        is_kept = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < self.side)
        is_kept &= (levels > -TABLE) & (levels <= _HIGHEST)
        raised = np.flatnonzero(is_kept & (local[2] > _CLEAR_OF_TABLE))
        is_kept[raised] = ~robot.contains(points[:, raised])
        kept, pixels = np.flatnonzero(is_kept), np.full(len(is_kept), -1)
        pixels[kept] = at = rows[kept].astype(int) * self.side + columns[kept].astype(int)
        values = levels[kept].clip(1).astype(np.uint8)
        tops, depths = np.zeros((2, self.side**2), np.uint8)
        np.maximum.at(tops, at, values)
        np.maximum.at(depths, at, ~values)
        is_underneath = (values < TABLE + _LOW) & (tops[at] > TABLE + _LIFTED)
        pixels[kept[is_underneath]] = -1
        planes = (each.reshape(self.side, -1) for each in (tops, ~depths * (tops > 0)))
        return HeightMap(next(planes), next(planes), self._eye), pixels


def painted(pixels: np.ndarray, lens: Intrinsics, picture: np.ndarray) -> np.ndarray:
    """An overhead picture in the real camera's pixels, by what `draw` gave for its points."""
    stride = stride_for(lens)
    rows = pixels.reshape(lens.strided(stride).height, -1)
    return gathered(rows, stride, (lens.height, lens.width), picture)
