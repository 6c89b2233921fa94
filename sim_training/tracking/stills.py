"""The detector's samples: a scene as it stands, through a new camera and among new objects."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from policy_core.geometry.hand import FRANKA_HAND
from policy_core.geometry.pose import Pose
from policy_core.pick.scene.robot_body import RobotBody, base_of
from policy_core.runtime.observation import RobotState
from policy_core.tracking.height_map import PIXEL, TABLE, HeightMap, OverheadCamera, points_of
from sim_training.envs.env import TaskEnv
from sim_training.envs.free_rig import FreeRig
from sim_training.randomisation import clutter
from sim_training.randomisation.depth_sensor import DepthSensor

WINDOW = 48
"""Pixels."""
_JITTER = 6  # Pixels, from a window's middle to the concept that it is cut round.
_RAISED = TABLE + 14
_NEAR, _LEAST_PIXELS = 10, 8  # Pixels from a concept, and how many of its object show within them.
_SIZES = 0.02  # A printer's tolerance and a camera's scale, as a share of every length.
_TILT, _LEVEL, _HAND = 0.004, 0.0015, 0.004  # What registration leaves, in radians and metres.
_ROUNDED = 0.02  # Metres: the highest step that stereo matching smooths over.

Sample = dict[str, np.ndarray]


class Stills:
    """`bodies` has the name of the body of each concept that the detector finds."""

    def __init__(self, env: TaskEnv[FreeRig], bodies: list[str], side: int) -> None:
        self._env, self._side, scene = env, side, env.scene
        self._clutter = clutter.Clutter(scene, env.camera)
        geoms = np.append(scene.model.geom_bodyid, -1)
        self._owners = np.array([np.isin(geoms, scene.subtree(each)) for each in bodies])
        assert scene.mounting is not None
        self._middle = np.append(np.mean(scene.mounting.workspace, 0)[:2], scene.mounting.table_z)

    def draw(self, concepts: np.ndarray, rng: Generator, is_cluttered: bool) -> list[Sample]:
        """Two windows round concepts, and one round whatever else stands on the table."""
        rig = self._env.rig
        if is_cluttered:
            self._clutter.scatter(int(rng.integers(2, clutter.MOST + 1)), rng)
        rig.place(None, rng)
        _, depth, geoms = rig.ground_truth()
        self._clutter.clear()
        robot = rig.told()["robot"]
        warp = _any_warp(robot.grip_pose.position, rng)
        middle = warp.apply(self._middle) + np.array([0, 0, rng.normal(0, _LEVEL)])
        camera = OverheadCamera(middle, rig.pose.position, self._side)
        points = points_of(_measured(depth, rig.lens.fx, rng), rig.lens, warp @ rig.pose)
        picture, pixels = camera.draw(points, _misplaced(robot, rng))
        flat = np.zeros((len(concepts), self._side**2 + 1), bool)  # The last is for no pixel.
        for mask, owner in zip(flat, self._owners, strict=True):
            mask[pixels[owner[geoms.ravel()]]] = True
        masks = flat[:, :-1].reshape(-1, self._side, self._side)
        kept = np.asarray(masks.any(0))
        concepts = warp.apply(concepts)
        at = np.array([camera.pixel_of(each) for each in concepts])
        is_shown = np.array(
            [_cut(m, p, 2 * _NEAR).sum() >= _LEAST_PIXELS for m, p in zip(masks, at, strict=True)]
        )
        others = np.argwhere((picture.tops > _RAISED) & ~kept)
        spots = [*np.resize(rng.permutation(at), (2, 2)), rng.choice(others if len(others) else at)]
        labels = camera.pose.inverse().apply(concepts), is_shown
        jittered = spots + rng.integers(-_JITTER, _JITTER + 1, (len(spots), 2))
        return [_window(picture, kept, *labels, each) for each in jittered]


def _any_warp(about: np.ndarray, rng: Generator) -> Pose:
    """It also scales, which a true pose does not."""
    tilted = Pose.from_rotvec(about, rng.normal(0, _TILT, 3))
    return Pose(about, tilted.rotation * (1 + rng.uniform(-_SIZES, _SIZES))) @ Pose(-about)


def _misplaced(robot: RobotState, rng: Generator) -> RobotBody:
    error, base = Pose(rng.normal(0, _HAND, 3)), base_of(robot, FRANKA_HAND)
    grip, base = error @ robot.grip_pose, base and error @ base
    return RobotBody(FRANKA_HAND, grip, robot.finger_gap, base, robot.joints)


def _measured(depth: np.ndarray, focal: float, rng: Generator) -> np.ndarray:
    if rng.random() < 0.08:
        return depth
    sensor = replace(
        DepthSensor.draw(rng), scale=1.0, fills_holes=False, blur=rng.uniform(0.4, 1.2)
    )
    raw = sensor.measure(depth, focal, rng)
    if rng.random() < 0.7:
        return raw
    smooth = sensor.filtered(raw)
    return np.where(np.abs(smooth - raw) < _ROUNDED, smooth, raw)


def _cut(picture: np.ndarray, middle: np.ndarray, side: int) -> np.ndarray:
    """What lies beyond the picture is 0."""
    rows, columns = (np.arange(side) + at - side // 2 for at in middle)
    is_row, is_column = ((each >= 0) & (each < len(picture)) for each in (rows, columns))
    return picture.take(rows, 0, mode="clip").take(columns, 1, mode="clip") * np.outer(
        is_row, is_column
    )


def _window(
    picture: HeightMap, mask: np.ndarray, concepts: np.ndarray, is_shown: np.ndarray, at: np.ndarray
) -> Sample:
    middle = np.append((at - len(mask) / 2) * PIXEL, 0)
    planes = {"tops": picture.tops, "bottoms": picture.bottoms, "labels": mask}
    return {name: _cut(plane, at, WINDOW) for name, plane in planes.items()} | {
        "eye": (picture.eye - middle).astype("f4"),
        "positions": (concepts - middle).astype("f4"),
        "is_shown": is_shown,
    }
