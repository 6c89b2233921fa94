"""One robosuite environment, with the places in its model that the rest of the simulator needs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np
from robosuite.environments.base import REGISTERED_ENVS

from policy_core.errors import InputError, unknown
from policy_core.geometry.hand import FRANKA_HAND
from policy_core.geometry.pose import Pose
from policy_core.records import Vector
from policy_core.spec import CONTROL_HZ, Axis, Mounting
from sim_training.plugins import load
from sim_training.simulator.obstacles import Obstacles
from sim_training.simulator.task import AXES, Point, Task
from sim_training.simulator.things import ResizedBoxes, Things

PAINTS = 12
PAINT_SIDE = 64
PROPS = 8
CLUTTER = 6
ELLIPSOIDS = Obstacles("clutter", (("ellipsoid", (0.04, 0.04, 0.04)),) * CLUTTER)
_HIDDEN_BELOW_FLOOR = "0 0 -2"
_FINGERS_CLEARANCE = 0.03
SPAWN_MARGIN = 0.02
"""Metres that objects keep from the workspace's sides."""


@dataclass(frozen=True)
class Arm:
    """Indices into the MuJoCo model and into robosuite's action."""

    site: int
    base: int
    bodies: np.ndarray
    joints: np.ndarray
    dofs: np.ndarray
    motors: np.ndarray
    fingers: np.ndarray
    finger_motors: np.ndarray
    first_action: int
    gripper: Any
    controller_owner: Any


@contextlib.contextmanager
def _numpy_seeded(seed: int) -> Iterator[None]:
    """robosuite draws from numpy's global generator; borrow it and give it back."""
    state = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(state)


def _add_paints_and_props(root: ElementTree.Element) -> None:
    """Add spare materials and shapes, unused until a look wants them."""
    assets, world = root.findall("asset")[0], root.findall("worldbody")[0]
    side = str(PAINT_SIDE)
    for index in range(PAINTS):
        name = f"paint{index}"
        kind = "2d" if index == 0 else "cube"  # The first is for the floor, a plane.
        ElementTree.SubElement(
            assets, "texture", name=name, type=kind, builtin="flat", width=side, height=side
        )
        ElementTree.SubElement(assets, "material", name=name, texture=name, specular="0.2")
    shapes = {f"prop{index}": ("box", "cylinder")[index % 2] for index in range(PROPS)}
    unfelt = {"contype": "0", "conaffinity": "0", "group": "1", "pos": _HIDDEN_BELOW_FLOOR}
    for name, kind in shapes.items():
        ElementTree.SubElement(
            world, "geom", unfelt, name=name, type=kind, size="0.2 0.2 0.2", euler="0 0 1"
        )


def _make(task: Task, things: list[Things], opengl: bool) -> Any:
    stock: Any = task.environment or task.name
    if isinstance(stock, str) and ":" in stock:
        stock = load("robosuite environment", stock)
    elif isinstance(stock, str):
        if stock not in REGISTERED_ENVS:
            complaint = unknown("robosuite environment", stock, REGISTERED_ENVS)
            raise InputError(f"{complaint}. Import your own where {task.name} is declared")
        stock = REGISTERED_ENVS[stock]

    def initialize_sim(self: Any, xml_string: str | None = None) -> None:
        root = ElementTree.fromstring(xml_string or self.model.get_xml())
        _add_paints_and_props(root)
        for each in (*things, ELLIPSOIDS):
            each.add_to(root)
        stock._initialize_sim(self, ElementTree.tostring(root, encoding="unicode"))

    return type(f"Cggt{task.name}", (stock,), {"_initialize_sim": initialize_sim})(
        robots=["Panda"] * task.arms,
        has_renderer=False,
        has_offscreen_renderer=opengl,
        use_camera_obs=False,
        use_object_obs=True,
        reward_shaping=True,
        control_freq=CONTROL_HZ,
        ignore_done=True,
        hard_reset=False,
    )


def _positions(views: list[tuple[Any, Vector]]) -> np.ndarray:
    positions = [view.xpos + view.xmat.reshape(3, 3) @ offset for view, offset in views]
    return np.array(positions, np.float32).reshape(-1, 3)


class Scene:
    """A task's MuJoCo `model` and `data`, and robosuite's `env` about them."""

    def __init__(self, task: Task, *, opengl: bool = False, spawn: float | None = None) -> None:
        self.task = task
        self.things = [*([ResizedBoxes(task.box_sizes)] if task.box_sizes else []), *task.things]
        with _numpy_seeded(0):
            self.env = _make(task, self.things, opengl)
        self.env.added_things = self.things
        self.model: mujoco.MjModel = self.env.sim.model._model
        self.data: mujoco.MjData = self.env.sim.data._data
        self.arms = [self._find_arm(index) for index in range(task.arms)]
        self.action_size = sum(robot.action_dim for robot in self.env.robots)
        kept = np.concatenate([self.subtree(name) for name in task.visual_concepts])
        self.is_concept_geom = np.isin(self.model.geom_bodyid, kept)
        names = [self.model.geom(geom).name for geom in range(self.model.ngeom)]
        self.is_background_geom = np.array([name.startswith(("floor", "wall")) for name in names])
        self._concept_views = self._views(task.spatial_concepts.values())
        placed = [self.arms[0].base, *(self.model.body(name).id for name, _ in task.moved)]
        self._stock_places = {body: self.model.body_pos[body].copy() for body in placed}
        self.mounting = self._measure_mounting()
        if spawn is not None:
            self.set_spawn(spawn)
        else:
            self.keep_spawn_in_reach()
        for each in (*self.things, ELLIPSOIDS):
            each.prepare(self.model)

    def reset(self, rng: np.random.Generator) -> None:
        """robosuite's own reset, as a function of `rng` alone."""
        for body, place in self._stock_places.items():
            self.model.body_pos[body] = place
        for each in self.things:
            each.shape(self.model, rng)
        with _numpy_seeded(int(rng.integers(2**32))):
            self.env.reset()
        for each in self.things:
            each.place(self.model, self.data, rng)
        if self.task.things:
            mujoco.mj_forward(self.model, self.data)

    def training_reward(self, stock: float) -> float:
        """For the state at which robosuite has just paid this."""
        return stock if self.task.training_reward is None else self.task.training_reward(self)

    def subtree(self, body_name: str) -> np.ndarray:
        bodies = [self.model.body(body_name).id]
        for body in range(bodies[0] + 1, self.model.nbody):
            if self.model.body_parentid[body] in bodies:
                bodies.append(body)
        return np.array(bodies)

    def free_actions(self, frozen: tuple[Axis, ...]) -> tuple[int, ...]:
        still = {arm.first_action + AXES.index(axis) for arm in self.arms for axis in frozen}
        return tuple(index for index in range(self.action_size) if index not in still)

    def concepts(self) -> np.ndarray:
        return _positions(self._concept_views)

    def landmarks(self) -> np.ndarray:
        return _positions(self._views([*self.task.landmarks, *self.task.kept_clear]))

    def grip_pose(self, arm: int = 0) -> Pose:
        site = self.arms[arm].site
        return Pose(
            self.data.site_xpos[site].copy(), self.data.site_xmat[site].reshape(3, 3).copy()
        )

    def grip_jacobian(self, arm: int = 0) -> np.ndarray:
        jacobian = np.zeros((6, self.model.nv))
        mujoco.mj_jacSite(self.model, self.data, jacobian[:3], jacobian[3:], self.arms[arm].site)
        return jacobian[:, self.arms[arm].dofs]

    def finger_gap(self, arm: int = 0) -> float:
        return float(np.abs(self.data.qpos[self.arms[arm].fingers]).sum())

    def external_force(self, arm: int = 0) -> np.ndarray:
        """The net force of all contacts on an arm, in the world frame."""
        mujoco.mj_rnePostConstraint(self.model, self.data)
        return self.data.cfrc_ext[self.arms[arm].bodies, 3:].sum(0)

    def spin(self, body_name: str, angle: float) -> None:
        """Turn a free body about the vertical, if the fingers are clear above it."""
        body = self.model.body(body_name)
        start = self.model.jnt_qposadr[body.jntadr[0]]
        pose = self.data.qpos[start : start + 7]
        geoms = np.flatnonzero(np.isin(self.model.geom_bodyid, self.subtree(body_name)))
        upwards = np.abs(self.data.geom_xmat[geoms, 6:])
        tops = self.data.geom_xpos[geoms, 2] + (upwards * self.model.geom_aabb[geoms, 3:]).sum(1)
        if self.grip_pose().position[2] > tops.max() + _FINGERS_CLEARANCE:
            turn = np.array([np.cos(angle / 2), 0, 0, np.sin(angle / 2)])
            mujoco.mju_mulQuat(pose[3:], turn, pose[3:].copy())
            mujoco.mj_forward(self.model, self.data)

    def shuffle(self, rng: np.random.Generator) -> None:
        """Lay robosuite's free objects anew, as high as they lie now, unless one meets an arm."""
        sampler, before = getattr(self.env, "placement_initializer", None), self.data.qpos.copy()
        with _numpy_seeded(int(rng.integers(2**32))):
            places = sampler.sample().values() if sampler else ()
        for position, quaternion, item in places:
            if item.root_body in self.task.visual_concepts and len(item.joints) == 1:
                joint = self.data.joint(item.joints[0])
                joint.qpos[:2], joint.qpos[3:] = position[:2], quaternion
        mujoco.mj_fwdPosition(self.model, self.data)
        touching = self.model.geom_bodyid[self.data.contact.geom]
        is_arm = np.isin(touching, np.concatenate([arm.bodies for arm in self.arms]))
        if (is_arm[:, 0] != is_arm[:, 1]).any():
            self.data.qpos[:] = before
            mujoco.mj_fwdPosition(self.model, self.data)

    def open_gripper(self) -> None:
        arm = self.arms[0]
        self.data.qpos[arm.fingers] = (FRANKA_HAND.opening / 2, -FRANKA_HAND.opening / 2)
        arm.gripper.current_action = np.array([1.0, -1.0])
        mujoco.mj_forward(self.model, self.data)

    def use_real_fingers(self) -> None:
        """robosuite attaches the fingers 6 mm nearer to the flange than the Franka Hand does, and
        sets the pads 4 mm further from the tips, where they miss the middle of a lying pen."""
        pad = FRANKA_HAND.flange_to_end_effector - FRANKA_HAND.finger_joint
        for arm in self.arms:
            for name in arm.gripper.joints:
                self.model.body_pos[self.model.joint(name).bodyid, 2] = FRANKA_HAND.finger_joint
                tip = self.model.body(f"{name}_tip")
                tip.pos[2] = pad - self.model.geom_pos[tip.geomadr[0], 2]
        mujoco.mj_forward(self.model, self.data)

    def stand_in_cell(self, base_above_table: float) -> None:
        self.set_base_height(base_above_table)
        self.move_fixtures()
        self.open_gripper()

    @property
    def table_geom(self) -> int:
        """The solid that the objects lie on."""
        name = "bin1" if "bin1" in self.env.sim.model.body_names else "table"
        return int(self.model.body(name).geomadr[0])

    def move_fixtures(self, share: float = 1.0) -> None:
        """By this share of the way from robosuite's places to a cell's."""
        for name, offset in self.task.moved:
            body = self.model.body(name)
            body.pos = self._stock_places[body.id] + share * np.array(offset)
        mujoco.mj_forward(self.model, self.data)

    def set_base_height(self, above_table: float) -> None:
        """Stand the base as in a cell, and bend the arm so that the gripper stays where it is."""
        assert self.mounting is not None
        arm, wanted = self.arms[0], self.grip_pose()
        self.model.body_pos[arm.base] = (
            *self.mounting.base_xy,
            self.mounting.table_z + above_table,
        )
        # While sleep is enabled, MuJoCo does not notice that a fixed body has moved.
        flags = self.model.opt.enableflags
        self.model.opt.enableflags = flags & ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
        for _ in range(8):
            mujoco.mj_fwdPosition(self.model, self.data)
            pose = self.grip_pose()
            error = np.concatenate([wanted.position - pose.position, pose.turn_to(wanted)])
            self.data.qpos[arm.joints] += np.linalg.pinv(self.grip_jacobian()) @ error
        mujoco.mj_forward(self.model, self.data)
        self.model.opt.enableflags = flags
        arm.controller_owner.part_controllers["right"].update_initial_joints(
            self.data.qpos[arm.joints]
        )

    def _views(self, points: Iterable[Point]) -> list[tuple[Any, Vector]]:
        return [(getattr(self.data, point.kind)(point.name), point.offset) for point in points]

    def _find_arm(self, index: int) -> Arm:
        robot = self.env.robots[index]
        gripper = robot.gripper["right"]
        joints = [self.model.joint(name) for name in robot.robot_model.joints]
        return Arm(
            site=self.model.site(gripper.important_sites["grip_site"]).id,
            base=self.model.body(robot.robot_model.root_body).id,
            bodies=self.subtree(f"robot{index}_link1"),
            joints=np.array([joint.qposadr[0] for joint in joints], int),
            dofs=np.array([joint.dofadr[0] for joint in joints], int),
            motors=np.array([self.model.actuator(n).id for n in robot.robot_model.actuators], int),
            fingers=np.array([self.model.joint(n).qposadr[0] for n in gripper.joints], int),
            finger_motors=np.array([self.model.actuator(n).id for n in gripper.actuators], int),
            first_action=sum(earlier.action_dim for earlier in self.env.robots[:index]),
            gripper=gripper,
            controller_owner=robot,
        )

    def _measure_mounting(self) -> Mounting | None:
        if self.task.workspace is None:
            return None
        arm = self.arms[0]
        self.data.qpos[arm.joints] = self.env.robots[0].init_qpos
        mujoco.mj_forward(self.model, self.data)
        home = self.grip_pose()
        return Mounting(
            base_xy=tuple(self.model.body_pos[arm.base, :2] + self.task.base_shift),
            table_z=self.task.table_z or self.data.site("table_top").xpos[2],
            home_position=tuple(home.position),
            home_quaternion_wxyz=tuple(home.wxyz),
            workspace=self.task.workspace,
            max_turn=self.task.max_turn,
            moved=self.task.moved,
        )

    @property
    def has_spawn(self) -> bool:
        return self.task.workspace is not None and hasattr(
            self.env.placement_initializer, "x_range"
        )

    def set_spawn(self, metres: float) -> None:
        """Objects start this near the table's centre, or as near it as the workspace allows."""
        if not self.has_spawn:
            raise InputError(f"{self.task.name} has no settable spawn range")
        sampler = self.env.placement_initializer
        sampler.x_range = sampler.y_range = (-metres, metres)
        self.keep_spawn_in_reach()

    @property
    def spawn_centre(self) -> np.ndarray:
        """From the table's centre."""
        if not self.has_spawn:
            return np.zeros(3)
        sampler = self.env.placement_initializer
        return np.array([np.mean(sampler.x_range), np.mean(sampler.y_range), 0])

    def keep_spawn_in_reach(self) -> None:
        """Move the range in which objects start into the workspace, and narrow it if need be."""
        if not self.has_spawn:
            return
        sampler = self.env.placement_initializer
        lows, highs = np.array(self.task.workspace) - sampler.reference_pos
        for name, low, high in zip(("x_range", "y_range"), lows, highs, strict=False):
            first, last = getattr(sampler, name)
            width = min(last - first, high - low - 2 * SPAWN_MARGIN)
            first = np.clip(first, low + SPAWN_MARGIN, high - SPAWN_MARGIN - width)
            setattr(sampler, name, (first, first + width))
