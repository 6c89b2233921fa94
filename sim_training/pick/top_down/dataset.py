"""The synthetic data set that teaches Pick to see: static scenes, drawn into a virtual camera."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import trimesh
from numpy.random import Generator

from policy_core.geometry.hand import FRANKA_HAND
from policy_core.geometry.pose import Pose, yawed
from policy_core.geometry.virtual_camera import VirtualCamera
from policy_core.pick.terms import POINTING_DOWN
from policy_core.pick.top_down.terms import HEADINGS, OPEN_GAP, Sight, geometry, grasp_height
from policy_core.records import Vector
from sim_training.pick.objects import shapes
from sim_training.pick.objects.files import robosuite_asset
from sim_training.pick.objects.rigid import TURNS, RigidObject, hull_faces, room_for_hand
from sim_training.pick.synthetic.stereo_faults import StereoFaults
from sim_training.simulator import rasteriser
from sim_training.simulator.meshes import unshaded

Sample = dict[str, np.ndarray]

_TARGET, _HAND, _OTHER = 1, 2, 0
_SIGHT_SHARES = {Sight.OBJECT: 0.86, Sight.NOTHING: 0.09, Sight.TOO_LITTLE_DEPTH: 0.05}
_FEWEST_PIXELS = 8
_CROWDED = 0.12
_GLANCE = 400  # Points of a neighbour's surface against which the hand is tried.


class Mesh(NamedTuple):
    vertices: np.ndarray
    faces: np.ndarray


class Drawn(NamedTuple):
    mesh: Mesh | RigidObject
    pose: Pose
    label: int = _OTHER


class ObjectPool(NamedTuple):
    """The objects that a round's samples are made of."""

    targets: Sequence[RigidObject]
    others: Sequence[RigidObject]
    trays: Sequence[RigidObject]

    @staticmethod
    def generate(rng: Generator, count: int, own: Sequence[RigidObject] = ()) -> ObjectPool:
        """A user's `own` objects are half of the targets."""
        objects = [shapes.generate(rng) for _ in range(count)]
        for widths in (shapes.TIGHT, shapes.TOO_WIDE):
            objects += [shapes.generate(rng, widths) for _ in range(1 + count // 6)]
        mine = [own[index] for index in rng.integers(len(own), size=count)] if own else []
        return ObjectPool([*objects, *mine], [*objects, *own], [shapes.tray(rng)])


def draw_sample(pool: ObjectPool, rng: Generator) -> Sample:
    """Depth and geometry as the virtual camera would give them, and the truth in its own frame."""
    pitch, distance = np.radians(rng.uniform(14, rng.choice((60, 90)))), _distance(rng)
    target, turns = _any(pool.targets, rng), int(rng.integers(2 * TURNS))
    support, base = _support(pool, rng)
    placed = Drawn(target, Pose(np.array([0, 0, base]), yawed(turns * np.pi / TURNS)), _TARGET)
    others = [*support, *_neighbours(placed, pool, rng)]
    top = np.array([0, 0, base + target.height])
    grasp = np.array([0, 0, grasp_height(top[2], base)])
    own_headings = (np.arange(len(HEADINGS)) * (TURNS // len(HEADINGS)) - turns) % TURNS
    widths, firm = (each[own_headings] for each in target.grips)
    surfaces = [each.pose.apply(each.mesh.surface[:_GLANCE]) for each in others]  # type: ignore[union-attr]
    room = room_for_hand(np.concatenate([np.zeros((0, 3)), *surfaces]) - grasp, HEADINGS)
    grip, gap = _grip(top, grasp, HEADINGS[np.argmax(firm + 30 * room)], widths.min(), rng)

    towards_eye = np.array([0, -np.cos(pitch), np.sin(pitch)])
    point = _pointed_at(placed, towards_eye, rng)
    camera = VirtualCamera(point + distance * towards_eye, point)
    scenery = [*_table(rng), *others, *_arm(grip, gap, rng)]
    depth, labels = _render([placed, *scenery], camera)
    faults, sight = StereoFaults(camera, rng), Sight(rng.choice(3, p=list(_SIGHT_SHARES.values())))
    is_hidden = (labels == _TARGET).sum() < _FEWEST_PIXELS
    if is_hidden and rng.random() < 0.5:  # There is little to learn from these.
        return draw_sample(pool, rng)
    if sight != Sight.OBJECT:
        behind, glass = _render(scenery, camera), labels == _TARGET
        is_clear = sight == Sight.TOO_LITTLE_DEPTH
        depth = faults.seen_through(behind[0], depth, glass) if is_clear else behind[0]
        labels = behind[1]
    depth = faults.measure(depth)

    # The calibration is off, so the table and the hand are not quite where they are said to be.
    error = _direction(rng) * rng.uniform(0, 0.032)
    tipped = Pose.from_rotvec((0, 0, 0), _direction(rng) * rng.uniform(0, 0.02))
    believed = VirtualCamera(point + tipped.apply(camera.eye - point) * (0, 1, 1), point)
    table = believed.table_level(depth, error[2])
    reported = Pose(grip.position - error, tipped.rotation @ grip.rotation)
    return {
        "depth_mm": np.rint(depth * 1000).astype(np.int16),
        "geometry": geometry(believed, error[2] if table is None else table, reported, gap),
        "labels": labels,
        "sight": np.array(Sight.HIDDEN if is_hidden else sight, np.int64),
        "top": (top - point).astype("f4"),
        "base": np.array(base, "f4"),
        "hand_offset": error.astype("f4"),
        "headings": np.column_stack([firm, room, widths]).astype("f4"),
    }


def _any(objects: Sequence[RigidObject], rng: Generator) -> RigidObject:
    return objects[int(rng.integers(len(objects)))]


def _direction(rng: Generator) -> np.ndarray:
    vector = rng.normal(size=3)
    return vector / np.linalg.norm(vector)


def _distance(rng: Generator) -> float:
    return rng.uniform(0.45, 1.4) if rng.random() < 0.93 else rng.uniform(0.28, 0.45)


def _support(pool: ObjectPool, rng: Generator) -> tuple[list[Drawn], float]:
    """What the target stands on or in, other than the table, and at what height."""
    chance, turn = rng.random(), yawed(rng.uniform(0, np.pi))
    if chance < 0.06:
        beside = np.append(rng.uniform(-0.04, 0.04, 2), 0)
        return [Drawn(_any(pool.trays, rng), Pose(beside, turn))], shapes.WALL
    under = _any(pool.others, rng)
    if chance < 0.3 and under.height < 0.08 and under.grips.widths.min() > 0.05:
        return [Drawn(under, Pose(np.append(rng.normal(0, 0.008, 2), 0), turn))], under.height
    return [], 0.0


def _neighbours(target: Drawn, pool: ObjectPool, rng: Generator) -> list[Drawn]:
    """Some touch the target, most stand a few centimetres off, and none passes through it."""
    outline = target.mesh.outline @ target.pose.rotation[:2, :2].T  # type: ignore[union-attr]
    neighbours, spacing = [], 0.01 if rng.random() < _CROWDED else rng.uniform(0.025, 0.16)
    for angle, yaw in rng.uniform(0, 2 * np.pi, (rng.integers(9), 2)):
        item, turn, away = _any(pool.others, rng), yawed(yaw), yawed(angle)[:, 0]
        touching = (outline @ away[:2]).max() - (item.outline @ (away @ turn)[:2]).min()
        neighbours.append(Drawn(item, Pose(away * (touching + rng.exponential(spacing)), turn)))
    return neighbours


def _pointed_at(target: Drawn, towards_eye: np.ndarray, rng: Generator) -> np.ndarray:
    """An operator's click on the near side, or the policy's own last estimate."""
    item, chance = target.mesh, rng.random()
    assert isinstance(item, RigidObject)
    if chance < 0.5:
        estimate = (0, 0, item.height - min(0.015, item.height / 2))
        return target.pose.apply(estimate) + rng.normal(0, rng.uniform(0.001, 0.008), 3)
    points = target.pose.apply(item.surface[rng.integers(len(item.surface), size=3)])
    click = points[np.argmax(points @ towards_eye)] if chance < 0.93 else points.mean(0)
    return click + _direction(rng) * rng.uniform(0, 0.028 if rng.random() < 0.4 else 0.004)


def _grip(
    top: np.ndarray, grasp: np.ndarray, heading: float, width: float, rng: Generator
) -> tuple[Pose, float]:
    """The hand on its way: far off, hovering, or round the target."""
    chance, gap, yaw = rng.random(), OPEN_GAP, rng.uniform(0, 2 * np.pi)
    if chance < 0.4:
        position = np.append(rng.normal(0, 0.18, 2), rng.uniform(0.2, 0.3))
        gap = rng.uniform(0.03, OPEN_GAP)
    elif chance < 0.85:
        position = top + np.append(rng.normal(0, 0.015, 2), rng.uniform(0.01, 0.1))
    else:
        position = grasp + np.append(rng.normal(0, 0.003, 2), rng.uniform(0, 0.035))
        yaw = heading + np.pi * rng.integers(2) + rng.normal(0, 0.05)
        gap = OPEN_GAP if rng.random() < 0.7 else rng.uniform(min(width, OPEN_GAP), OPEN_GAP)
    lean = Pose.from_rotvec(position, rng.normal(0, 0.035, 3))
    return lean @ Pose(rotation=yawed(yaw) @ POINTING_DOWN), gap


def _table(rng: Generator) -> list[Drawn]:
    """It may end nearby, over the floor or at a wall."""
    cube, turn = _convex("cube"), yawed(rng.uniform(0, 2 * np.pi))
    edge = rng.uniform(0.07, 0.3) if rng.random() < 0.3 else 2.0
    blocks: list[tuple[Vector, Vector]] = [
        ((4, 4, 0.04), (edge - 2, 0, -0.04)),
        ((12, 12, 0.1), (0, 0, -0.9)),
    ]
    if edge < 1 and turn[1, 0] > 0.2 and rng.random() < 0.6:
        blocks.append(((0.1, 4, 2), (edge + 0.1, 0, -0.8)))
    return [Drawn(cube, Pose(turn @ at, turn * sizes)) for sizes, at in blocks]


def _arm(grip: Pose, gap: float, rng: Generator) -> list[Drawn]:
    """robosuite's hand, whose fingers are 6 mm shorter than Franka's, under a rough arm."""
    hand, finger, rod = _part("hand_vis"), _part("finger_vis"), _convex("rod")
    flange = grip @ Pose(np.array([0, 0, -0.097]), yawed(np.pi / 2))
    reach = FRANKA_HAND.finger_joint - 0.006 + 0.006 * rng.integers(2)
    drawn = [Drawn(hand, flange, _HAND)]
    for turn in (np.eye(3), yawed(np.pi)):
        drawn.append(Drawn(finger, flange @ Pose(turn @ (0, gap / 2, reach), turn), _HAND))
    azimuth, rise = yawed(rng.uniform(0, 2 * np.pi)), rng.uniform(0, 1.1)
    forearm = azimuth @ Pose.from_rotvec((0, 0, 0), (0, np.pi / 2 - rise, 0)).rotation
    for start, turn, width, length in (
        ((0, 0, 0), np.eye(3), 0.065, 0.05),
        ((0, 0, 0.025), np.eye(3), rng.uniform(0.085, 0.11), 0.16),
        ((0, 0, 0.11), forearm, rng.uniform(0.09, 0.13), 0.5),
    ):
        drawn.append(Drawn(rod, Pose(flange.position + start, turn * (width, width, length))))
    return drawn


@functools.cache
def _convex(name: str) -> Mesh:
    points = shapes.box((1, 1, 1)) if name == "cube" else shapes.cylinder(1, 1)
    return Mesh(points, hull_faces(points))


@functools.cache
def _part(name: str) -> Mesh:
    mesh = trimesh.load_mesh(robosuite_asset(f"grippers/meshes/panda_gripper/{name}.stl"))
    return Mesh(np.array(mesh.vertices, "f4"), np.array(mesh.faces, "u4"))


def _render(scene: list[Drawn], camera: VirtualCamera) -> tuple[np.ndarray, np.ndarray]:
    """Depth and labels. A pose's rotation may also stretch its mesh."""
    triangles = unshaded([each.mesh.vertices[each.mesh.faces] for each in scene])
    turn = camera.optical.rotation
    placed = rasteriser.Placed(
        (np.array([each.pose.position for each in scene]) - camera.eye) @ turn,
        turn.T @ np.array([each.pose.rotation for each in scene]),
        np.ones((len(scene), 3)),
        np.full(len(scene), 20.0),
    )
    hits = rasteriser.rasterise(triangles, placed, camera.lens)
    labels = np.array([*(each.label for each in scene), _OTHER], np.uint8)
    return (hits.geom >= 0) / np.maximum(hits.nearness, 1e-6), labels[hits.geom]
