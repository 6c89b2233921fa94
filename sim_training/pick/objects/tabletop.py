"""Solid objects strewn on a table, one of which is to be picked."""

from __future__ import annotations

import colorsys
from collections.abc import Callable, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from numpy.random import Generator

from policy_core.errors import CggtError, InputError
from policy_core.geometry.pose import Pose, yawed
from policy_core.geometry.world import TABLE_Z
from policy_core.pick.top_down.terms import grasp_height
from sim_training.pick.objects import Goal, SceneKind, household, shapes
from sim_training.pick.objects.rigid import TURNS, RigidObject, room_for_hand
from sim_training.simulator.task import Task
from sim_training.simulator.things import Things

AREA = ((-0.21, -0.25), (0.14, 0.25))
"""Where a target or a place may lie: 0.35 to 0.7 m out from the base, and 0.25 m to each side."""
NEIGHBOURS = 5
LIFTED = 0.05
PLACED = 0.02
DISTURBED = 0.03
_NEIGHBOURHOOD = 0.22
_MARGIN = 0.02
_GAP = 0.01
_ROOM = 0.008
_FLAT = 0.003
_TRIES = 300
_IN_A_HEAP = 5
_BIN = ((0.15, 0.2), 0.09)  # Half of its width and length, and its height.
_HIDDEN_GROUP = 5
_USUAL_IMPEDANCE, _HIGH_IMPEDANCE = "0.9 0.95 0.001", "0.995 0.999 0.001"  # MuJoCo's `solimp`.
_LIGHT = 0.1  # Kilograms.
_ANGLES = np.arange(TURNS) * np.pi / TURNS


class Tabletop(Things):
    """All are compiled into the model. An episode takes a target and five others, and parks the
    rest out of sight. `goal` may be set between episodes."""

    def __init__(
        self,
        targets: Sequence[RigidObject],
        others: Sequence[RigidObject] = (),
        spare: Sequence[RigidObject] = (),
        scene: SceneKind = "spaced",
    ) -> None:
        """`spare` ones stay parked until they are `put`."""
        tray = shapes.tray(np.random.default_rng(0))
        tray = household.bin_of(*_BIN) if scene == "bin" else tray
        self.objects, self._targets = [*targets, *others, tray, *spare], len(targets)
        self.scene = scene
        self._laid = self._tray = len(targets) + len(others)
        self.goal: Goal = "lift"
        self.area = np.array(AREA)
        self.target = 0
        self.place_point: np.ndarray | None = None
        self.origin = np.zeros(3)
        """Of robosuite's world, in the model."""
        self._starts: dict[int, Pose] = {}

    @property
    def target_object(self) -> RigidObject:
        return self.objects[self.target]

    def keep_within(self, workspace: np.ndarray) -> None:
        """Lay targets and places only where a hand in this box can get to."""
        low, high = workspace[0, :2] + _MARGIN, workspace[1, :2] - _MARGIN
        self.area = np.array([np.maximum(low, AREA[0]), np.minimum(high, AREA[1])])
        if (self.area[0] > self.area[1]).any():
            raise InputError(
                "the workspace must include some of the table 0.35 to 0.7 m ahead of the base"
            )

    def add_to(self, root: Element) -> None:
        assets, world = root.findall("asset")[0], root.findall("worldbody")[0]
        # MuJoCo's own convex collider finds too few contacts between faces, and a stack sinks.
        SubElement(SubElement(root, "option"), "flag", nativeccd="disable")
        for index, item in enumerate(self.objects):
            name, start = f"object{index}", (index // 5 * 0.3 - 0.3, index % 5 * 0.3 - 0.6, 1.7)
            body = SubElement(world, "body", name=name, pos=_text(start), gravcomp="1")
            SubElement(body, "joint", name=name, type="free", damping="0.0005")
            mesh = {"vertex": _text(item.vertices), "face": _text(item.faces)}
            SubElement(assets, "mesh", mesh, name=name, inertia="convex")
            colour = (*colorsys.hsv_to_rgb(index * 0.382 % 1, 0.65, 0.85), 1)
            drawn = {"contype": "0", "conaffinity": "0", "group": "1", "rgba": _text(colour)}
            SubElement(body, "geom", drawn, name=name, type="mesh", mesh=name, mass="0")
            for number, solid in enumerate(item.solids):
                part = f"{name}_{number}"
                SubElement(assets, "mesh", name=part, vertex=_text(solid), inertia="convex")
                felt = {
                    "group": "0",
                    "condim": "4",
                    "solref": "0.01 1",
                    "solimp": self._impedance(item),
                    "density": _text(item.density(number)),
                }
                SubElement(body, "geom", felt, name=part, type="mesh", mesh=part)

    def _impedance(self, item: RigidObject) -> str:
        return _USUAL_IMPEDANCE

    def place(self, model: Any, data: Any, rng: Generator) -> None:
        self._starts = self._spaced(rng) if self.scene == "spaced" else self._heaped(rng)
        for index in range(len(self.objects)):
            self.put(model, data, index, self._starts.get(index))

    def point_at_target(self, visible_point: Callable[[int], np.ndarray | None]) -> np.ndarray:
        """Where an operator would click. A hidden target gives way to one that shows, if the goal
        allows, and is otherwise pointed at all the same. No scene is drawn again."""
        others = [
            index
            for index, pose in self._starts.items()
            if index < self._targets and self.goal == "lift" and self._is_in_area(pose.position)
        ]
        for index in dict.fromkeys([self.target, *others]):
            if (point := visible_point(index)) is not None:
                self.target = index
                return point
        surface = self._starts[self.target].apply(self.target_object.surface)
        return surface[surface[:, 2].argmax()]

    def _heaped(self, rng: Generator) -> dict[int, Pose]:
        from sim_training.pick.objects.heaps import heap  # It loads MuJoCo.

        if self.goal != "lift":
            raise InputError(f"the goal '{self.goal}' needs the scene 'spaced', not {self.scene}")
        self.target, self.place_point = int(rng.integers(self._targets)), None
        rest = [int(index) for index in rng.permutation(self._laid) if index != self.target]
        chosen = [int(index) for index in rng.permutation([self.target, *rest[: _IN_A_HEAP - 1]])]
        laid = heap(self.scene, [self.objects[i] for i in chosen], self.objects[self._tray], rng)
        middle = Pose(np.append(self.area.mean(0), TABLE_Z))
        return {i: middle @ each.pose for i, each in zip([*chosen, self._tray], laid, strict=False)}

    def _spaced(self, rng: Generator) -> dict[int, Pose]:
        targets = [int(index) for index in rng.permutation(self._targets)]
        targets = [i for i in targets if self.goal != "stack" or self.objects[i].stands_firm]
        layouts = (self._arrange(target, rng) for target in targets for _ in range(_TRIES))
        poses = next(filter(None, layouts), None)
        if poses is None:
            raise CggtError(f"these objects cannot be laid out so as to {self.goal} one of them")
        return poses

    def put(self, model: Any, data: Any, index: int, pose: Pose | None) -> None:
        """Set an object down at rest, or park it."""
        name, is_parked = f"object{index}", pose is None
        pose = pose or Pose(np.array([-20.0, index, 20]))
        data.joint(name).qpos, data.joint(name).qvel = [*pose.position + self.origin, *pose.wxyz], 0
        model.body_gravcomp[model.body(name).id] = is_parked
        model.geom(name).group = _HIDDEN_GROUP if is_parked else 1

    def pose(self, data: Any, index: int) -> Pose:
        """Of the middle of an object's foot."""
        body = data.body(f"object{index}")
        return Pose(body.xpos - self.origin, body.xmat.reshape(3, 3).copy())

    def poses(self, data: Any) -> dict[int, Pose]:
        """Of those that are on the table."""
        return {index: self.pose(data, index) for index in self._starts}

    def is_done(self, data: Any) -> bool:
        """Pick's success test, which must hold for ten steps."""
        return self.has_arrived(data) and self.disturbance(data) <= DISTURBED

    def has_arrived(self, data: Any) -> bool:
        name = f"object{self.target}"
        body, item = data.body(name), self.target_object
        lowest = body.xpos[2] - self.origin[2] + (np.concatenate(item.solids) @ body.xmat[6:]).min()
        if self.place_point is None:
            start = self._starts[self.target].apply(np.concatenate(item.solids))[:, 2].min()
            return bool(lowest > start + LIFTED)
        touching = data.contact.geom.ravel()[:, None] == self._fingers
        is_at_rest = np.linalg.norm(data.joint(name).qvel[:3]) < 0.01 and not touching.any()
        foot = np.append((body.xipos - self.origin)[:2], lowest)
        return bool(is_at_rest and np.linalg.norm(foot - self.place_point) < PLACED)

    def disturbance(self, data: Any) -> float:
        """Metres by which any other object has moved."""
        others = (each for each in self._starts.items() if each[0] != self.target)
        middles = ((i, start, (0, 0, self.objects[i].height / 2)) for i, start in others)
        moves = [
            self.pose(data, i).apply(middle) - start.apply(middle) for i, start, middle in middles
        ]
        return float(np.linalg.norm(moves, axis=1).max()) if moves else 0.0

    def has_lifted_another(self, data: Any) -> bool:
        rises = (
            self.pose(data, i).position - at.position
            for i, at in self._starts.items()
            if i != self.target
        )
        return any(rise[2] > LIFTED for rise in rises)

    def prepare(self, model: Any) -> None:
        bodies = [model.body(body).name for body in model.geom_bodyid]
        self._fingers = np.flatnonzero(["finger" in name for name in bodies])

    def speed_up(self, model: Any) -> None:
        """Leave objects at rest out of the physics until something touches them."""
        import mujoco

        model.opt.enableflags |= int(mujoco.mjtEnableBit.mjENBL_SLEEP)
        model.opt.sleep_tolerance = 0.002

    def room(self, poses: dict[int, Pose], foot: np.ndarray, ignored: int) -> np.ndarray:
        """For the hand at each heading, if it held the target with its foot at this point."""
        grasp = np.append(foot[:2], grasp_height(foot[2] + self.target_object.height, foot[2]))
        others = [pose.apply(self.objects[i].surface) for i, pose in poses.items() if i != ignored]
        return room_for_hand(np.concatenate([np.zeros((0, 3)), *others]) - grasp, _ANGLES)

    def _arrange(self, target: int, rng: Generator) -> dict[int, Pose] | None:
        """Objects that stand apart, with a place that suits the goal, or none."""
        self.target, self.place_point = target, None
        turns = int(rng.integers(2 * TURNS))
        foot = np.append(rng.uniform(*self.area), TABLE_Z)
        poses = {self.target: Pose(foot, yawed(turns * np.pi / TURNS))}
        if self.goal == "tray":
            tray = Pose(np.append(rng.uniform(*self.area), TABLE_Z), yawed(rng.uniform(0, 7)))
            if not self._is_free(self._tray, tray, poses):
                return None
            poses[self._tray] = tray
        rest = [int(i) for i in rng.permutation(self._laid) if i != self.target]
        for index in rest[:NEIGHBOURS]:
            spots = (self._near(foot, rng) for _ in range(_TRIES))
            poses[index] = next(pose for pose in spots if self._is_free(index, pose, poses))
        if self.goal != "lift":
            places = (self._any_place(poses, rng) for _ in range(20))
            self.place_point = next((each for each in places if each is not None), None)
        return poses if self.goal == "lift" or self.place_point is not None else None

    def _is_in_area(self, point: np.ndarray) -> bool:
        return bool(((self.area[0] <= point[:2]) & (point[:2] <= self.area[1])).all())

    def _near(self, foot: np.ndarray, rng: Generator) -> Pose:
        away = yawed(rng.uniform(0, 2 * np.pi))[:, 0] * _NEIGHBOURHOOD * rng.uniform(0.2, 1)
        return Pose(
            (foot + away).clip((-0.32, -0.32, 0), (0.32, 0.32, 2)), yawed(rng.uniform(0, 7))
        )

    def _is_free(self, index: int, pose: Pose, poses: dict[int, Pose]) -> bool:
        def outline(index: int, pose: Pose) -> np.ndarray:
            return self.objects[index].outline @ pose.rotation[:2, :2].T + pose.position[:2]

        axes, own = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)]), outline(index, pose)
        for other in (outline(*each) @ axes for each in poses.items()):
            mine = own @ axes
            if np.maximum(mine.min(0) - other.max(0), other.min(0) - mine.max(0)).max() < _GAP:
                return False
        return True

    def _any_place(self, poses: dict[int, Pose], rng: Generator) -> np.ndarray | None:
        """The operator sees to it that the hand has room there, however it is turned."""
        under = self.target
        place = np.append(rng.uniform(*self.area), TABLE_Z)
        if self.goal == "stack":
            under = int(rng.choice([index for index in poses if index != self.target]))
            if not (self.objects[under].bears and self.objects[under].height < 0.11):
                return None
            place = poses[under].apply(_middle_of_flat_top(self.objects[under]))
        if self.goal == "tray":
            under = self._tray
            place = poses[under].apply((*rng.uniform(-0.02, 0.02, 2), shapes.WALL))
        rest = {i: pose for i, pose in poses.items() if i not in (self.target, under)}
        is_inside = self._is_in_area(place)
        is_elsewhere = np.linalg.norm(place - poses[self.target].position) > 3 * PLACED
        is_free = self._is_free(self.target, Pose(place, poses[self.target].rotation), rest)
        has_room = self.room(rest, place, under).min() > _ROOM
        return place if is_inside and is_elsewhere and is_free and has_room else None


class ArrangedTabletop(Tabletop):
    """The same objects at the same poses in every episode. The first is the target."""

    def __init__(self, laid: Sequence[tuple[RigidObject, Pose]]) -> None:
        super().__init__([laid[0][0]], [item for item, _ in laid[1:]])
        self._poses = [pose for _, pose in laid]

    def _spaced(self, rng: Generator) -> dict[int, Pose]:
        return dict(enumerate(self._poses))

    def _impedance(self, item: RigidObject) -> str:
        """MuJoCo's contacts stiffen with mass. With one impedance for all, either a light stack
        gives way under 5 N, or a tray is several times harder than the table."""
        return _HIGH_IMPEDANCE if item.mass < _LIGHT else _USUAL_IMPEDANCE


def tabletop_of(task: Task) -> Tabletop:
    return next(each for each in task.things if isinstance(each, Tabletop))


def _middle_of_flat_top(bearer: RigidObject) -> np.ndarray:
    """An object's origin is under the middle of what fingers grasp, which may be its top's edge."""
    top = bearer.vertices[bearer.vertices[:, 2] > bearer.height - _FLAT, :2]
    return np.append((top.min(0) + top.max(0)) / 2, bearer.height)


def _text(values: Any) -> str:
    return " ".join(f"{value:.6g}" for value in np.ravel(values).tolist())
