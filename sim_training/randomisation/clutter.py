"""Solid objects of many shapes, for training. None is an ellipsoid, as evaluation's are."""

from __future__ import annotations

from typing import NamedTuple

import mujoco
import numpy as np
from numpy.random import Generator

from policy_core.geometry.camera import Camera
from sim_training.randomisation.supports import supports
from sim_training.simulator.obstacles import Obstacles
from sim_training.simulator.scene import Scene

MOST = 8
_HALF_SIZES = (0.012, 0.055)
_TALLEST = 0.085  # A half-height.
_NEAR = 0.1
_BESIDE = 0.03
_LOOKALIKES = 0.15
_SPOTS = 12
_UNDER_THE_HOUSING = 0.025
_ROOM = np.array([(0.04, 0.062), (0.065, 0.11)])
"""That an open hand needs, across and along itself: beside its fingers, and beside its housing."""
_LYING = (0.5**0.5, 0, 0.5**0.5, 0)
_UPRIGHT = (1.0, 0, 0, 0)


class Part(NamedTuple):
    kind: str
    size: tuple[float, float, float]
    height: float
    quaternion: tuple[float, ...] = _UPRIGHT


def shapes() -> Obstacles:
    """What a task needs among its objects before it can be cluttered."""
    capsules = [("capsule", (r, r * 0.7, 0)) for r in np.linspace(0.014, 0.04, MOST).tolist()]
    resized = [(kind, (0.1, 0.1, 0.1)) for kind in ("box", "cylinder") for _ in range(MOST)]
    return Obstacles("litter", tuple(resized + capsules))


class Clutter:
    """Objects stand right beside the task's own, or a masker would know those by the room round
    them. They leave room for the hand where it is now, so they must stand anew in each frame."""

    def __init__(self, scene: Scene, camera: Camera) -> None:
        self._scene, self._obstacles = scene, shapes()
        self._geoms = self._obstacles.geoms(scene.model)
        self._spots = np.array(list(supports(scene, camera, np.arange(48**2), 48)))
        self._turns = "yaw" not in scene.task.frozen or "yaw" in scene.task.freed
        model = scene.model
        is_loose = (model.body_dofnum == 6) & (model.body_geomnum <= 2)  # One felt, and one drawn.
        is_box = model.geom_type == mujoco.mjtGeom.mjGEOM_BOX.value
        self._blocks = np.flatnonzero(scene.is_concept_geom & is_loose[model.geom_bodyid] & is_box)

    def clear(self) -> None:
        self._obstacles.hide(self._scene.model)
        mujoco.mj_kinematics(self._scene.model, self._scene.data)

    def scatter(self, count: int, rng: Generator) -> None:
        scene, model = self._scene, self._scene.model
        self._obstacles.hide(model)
        unused = {
            kind: list(rng.permutation(self._geoms[index * MOST : (index + 1) * MOST]))
            for index, kind in enumerate(("box", "cylinder", "capsule"))
        }
        landmarks = scene.landmarks()
        for spots in self._candidates(landmarks, count, rng):
            parts = _any_shape(rng, model.geom_size[unused["capsule"][-1]])
            if len(self._blocks) and rng.random() < _LOOKALIKES:
                parts = _lookalike(rng, model.geom_size[rng.choice(self._blocks)])
            radius, top = np.max([_extent(part) for part in parts], axis=0)
            if top > 2 * _TALLEST:
                continue
            if not scene.task.has_table:
                spots = spots + rng.normal(0, 0.15, spots.shape)
            spots = spots[self._leaves_room(spots, radius, top, landmarks)]
            if not len(spots) or any(len(unused[part.kind]) < len(parts) for part in parts):
                continue
            heading, colour = rng.uniform(0, np.pi), (*rng.random(3), 1)
            for part in parts:
                geom, turned = unused[part.kind].pop(), np.empty(4)
                turn = np.array([np.cos(heading), 0, 0, np.sin(heading)])
                mujoco.mju_mulQuat(turned, turn, np.array(part.quaternion))
                self._obstacles.put(model, geom, part.size, spots[0] + (0, 0, part.height), turned)
                model.geom_rgba[geom], model.geom_matid[geom] = colour, -1
        if not scene.task.has_table:
            self._obstacles.make_unfelt(model)
        self._obstacles.hide_those_touching(model, scene.data)

    def _candidates(self, landmarks: np.ndarray, count: int, rng: Generator) -> np.ndarray:
        """Spots for each object to try, about half of them near one of the task's own."""
        if not len(self._spots):
            return np.zeros((0, _SPOTS, 3))
        weights = np.ones(len(self._spots))
        if len(landmarks):
            apart = np.linalg.norm(self._spots[:, None, :2] - landmarks[:, :2], axis=2).min(1)
            near = np.exp(-((apart / _NEAR) ** 2) / 2)
            weights += near / (near.mean() + 1e-9)
        spots = rng.choice(self._spots, (count, _SPOTS), p=weights / weights.sum())
        return spots + rng.uniform(-0.01, 0.01, spots.shape) * (1, 1, 0)

    def _leaves_room(
        self, spots: np.ndarray, radius: float, top: float, landmarks: np.ndarray
    ) -> np.ndarray:
        scene = self._scene
        if not scene.task.has_table:
            return (np.linalg.norm(spots[:, None] - landmarks, axis=2) > radius + 0.07).all(1)
        is_apart = np.linalg.norm((spots[:, None] - landmarks)[..., :2], axis=2) > radius + _BESIDE
        offsets = spots[:, None] - scene.data.site_xpos[[arm.site for arm in scene.arms]]
        rise = offsets[..., 2] + top
        room = _ROOM[(rise > _UNDER_THE_HOUSING).astype(int)]
        room = room[..., 1:] if self._turns else room
        is_beside = np.linalg.norm(offsets[..., :2] / (room + radius), axis=2) > 1
        return is_apart.all(1) & (is_beside | (rise < -0.04)).all(1)


def _lookalike(rng: Generator, half_sizes: np.ndarray) -> list[Part]:
    """A box that differs from one of the task's by an eighth to a third, along one axis or more."""
    changes = rng.uniform(-0.2, 0.25, 3)
    changes[rng.integers(3)] = rng.choice((-1, 1, 1)) * rng.uniform(0.12, 0.3)
    x, y, z = (half_sizes * np.exp(changes)).tolist()
    return [Part("box", (x, y, z), z)]


def _any_shape(rng: Generator, capsule: np.ndarray) -> list[Part]:
    x, y = np.exp(rng.uniform(np.log(_HALF_SIZES[0]), np.log(_HALF_SIZES[1]), 2)).tolist()
    z = float(np.exp(rng.uniform(*np.log((_HALF_SIZES[0], _TALLEST)))))
    narrow, share = min(x, y), rng.uniform(0.3, 0.8)
    tumbled = _any_turn(rng)
    box, can = Part("box", (x, y, z), z), Part("cylinder", (x, z, 0), z)
    pill = Part("capsule", tuple(capsule), capsule[0] * rng.uniform(0, 1.2))
    gable = (np.cos(np.pi / 8), np.sin(np.pi / 8), 0, 0)
    choices = (
        [box],
        [box],
        [can],
        [Part("cylinder", (narrow, max(x, y), 0), narrow, _LYING)],
        [can._replace(size=(x, z * share, 0), height=z * share), can._replace(size=(x / 2, z, 0))],
        [box, Part("box", (x, y * 0.7, y * 0.7), 2 * z, gable)],
        [Part("box", (0.7 * x, 0.7 * y, narrow), narrow, tumbled)],
        [
            Part("cylinder", (narrow, narrow * share, 0), narrow, tumbled),
            Part("cylinder", (narrow, narrow * share, 0), narrow, _any_turn(rng)),
        ],
        [pill],
        [pill._replace(quaternion=_LYING)],
        [pill._replace(quaternion=tumbled)],
    )
    return choices[rng.integers(len(choices))]


def _any_turn(rng: Generator) -> tuple[float, ...]:
    quaternion = rng.normal(size=4)
    return tuple(quaternion / np.linalg.norm(quaternion))


def _extent(part: Part) -> tuple[float, float]:
    """How far it reaches sideways, and how high."""
    (a, b, c), axes = part.size, np.empty(9)
    halves = {"box": (a, b, c), "cylinder": (a, a, b), "capsule": (a, a, a + b)}[part.kind]
    mujoco.mju_quat2Mat(axes, np.array(part.quaternion))
    x, y, z = np.abs(axes).reshape(3, 3) @ halves
    return np.hypot(x, y) if part.kind == "box" else max(x, y), part.height + z
