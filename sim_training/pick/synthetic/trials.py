"""Tries grasps in physics, with a floating Franka Hand that yields to what it meets."""

from __future__ import annotations

import copy
import functools
from collections.abc import Sequence
from typing import NamedTuple

import mujoco
import numpy as np
import trimesh
from numpy.random import Generator

from policy_core.geometry.hand import FRANKA_HAND
from policy_core.geometry.pose import Pose, yawed
from policy_core.pick.config import FingerConfig
from sim_training.pick.objects.files import robosuite_asset
from sim_training.pick.objects.heaps import CONTACT, TIME_STEP, Laid, settle, world_of

_APPROACH, _APPROACH_STEPS = 0.06, 40
_CLOSING_SPEED, _SQUEEZE_STEPS = 0.16, 14
_LIFT_SPEEDS, _LIFT_STEPS = (0.1, 0.3, 0.35, 0.3, 0.15, 0, 0, 0), 15  # 7 cm, and then it waits.
_DAMPING = 500.0  # Newton seconds a metre, with which the hand keeps to its speed.
_HAND_MASS = 3.0
_ERRORS = (0.002, 0.002, 0.001), 0.025  # Metres and radians by which a real hand is off.
_BLOCKED, _PUSHED, _DISTURBED, _SWUNG = 0.006, 0.008, 0.02, 30.0  # Metres, and then degrees.
_SOFT_SHARE, _FULL_FORCE_TRAVEL = 0.5, 0.025
_SQUEEZED_OUT = 0.002  # Metres by which each finger may go on closing while the object rises.
_PARKED = (0, 0, 2.0)


class Result(NamedTuple):
    is_held: bool
    """The object came up, and no other did."""
    is_clean: bool
    """As well as that, nothing was pushed on the way in or upset on the way up."""


class Trials:
    """One heap, which every trial finds as it was."""

    def __init__(self, laid: Sequence[Laid], rng: Generator) -> None:
        mujoco.set_mju_user_warning(lambda _: None)  # A wedged object may blow up one trial.
        spec = world_of(laid, rng.uniform(0.4, 0.8))
        _add_hand(spec, rng.uniform(18, 30), rng.uniform(0.6, 1.1))
        self._is_soft = rng.random() < _SOFT_SHARE
        if self._is_soft:
            _soften(spec)
        spec.option.enableflags |= int(mujoco.mjtEnableBit.mjENBL_SLEEP)
        spec.option.sleep_tolerance = 0.008
        self._model = model = spec.compile()
        self._rest, self._rng = mujoco.MjData(model), rng
        self._rest.qpos[-5:-2] = _PARKED
        self.laid = settle(model, self._rest, laid)
        self._data, self._objects = copy.copy(self._rest), slice(1, len(laid) + 1)
        self._move(np.zeros(3), 0, 2 * _APPROACH_STEPS)
        self.is_steady = bool(self._moves().max() < _PUSHED / 3)
        """Otherwise something still rolls or topples, and a trial would be blamed for it."""

    def run(self, target: int, grasp: Pose, opening: float) -> Result:
        model, data, rng = self._model, self._data, self._rng
        grasp = grasp @ Pose.from_rotvec(*(rng.normal(0, each, 3) for each in _ERRORS))
        mujoco.mj_copyData(data, model, self._rest)
        model.body("hand").quat, inwards = grasp.wxyz, grasp.rotation[:, 2]
        speed = inwards * _APPROACH / (_APPROACH_STEPS * TIME_STEP)
        data.qpos[-5:] = *grasp.position - _APPROACH * inwards, opening / 2, opening / 2
        data.qvel[-5:-2] = speed
        self._move(speed, 0, _APPROACH_STEPS - 2)
        self._move(np.zeros(3), 0, 4)
        pushed, is_other = self._moves(), np.arange(len(self.laid)) != target
        reached = data.qpos[-5:-2].copy()
        if np.linalg.norm(reached - grasp.position) > _BLOCKED or pushed.max() > 2.5 * _PUSHED:
            return Result(False, False)
        for _ in range(14):
            self._move(np.zeros(3), -_CLOSING_SPEED, 10)
            if data.qvel[-1] > -0.06 * _CLOSING_SPEED:
                break
        self._move(np.zeros(3), -_CLOSING_SPEED, _SQUEEZE_STEPS)
        is_forced = np.linalg.norm(data.qpos[-5:-2] - reached) > _BLOCKED
        before, closed = self._pose(target), data.qpos[-3]
        travels = []
        for upwards in _LIFT_SPEEDS:
            self._move(np.array([0, 0, upwards]), -_CLOSING_SPEED, _LIFT_STEPS)
            travels.append(data.qpos[-1])
            if travels[-1] < FingerConfig.touching_gap / 2:
                return Result(False, False)
        # A grasp that still creeps at the end would not last a carry.
        is_firm = travels[-4] - travels[-1] < np.clip(
            travels[-4] / 8, _SQUEEZED_OUT / 5, _SQUEEZED_OUT
        )
        rises = (data.xipos - self._rest.xipos)[self._objects, 2]
        is_alone = not (rises[is_other] > 0.035).any()
        is_held = (
            is_alone and is_firm and rises[target] > max(0.03, 0.47 * (data.qpos[-3] - closed))
        )
        is_upset = (
            is_forced or pushed.max() > _PUSHED or (self._moves()[is_other] > _DISTURBED).any()
        )
        has_swung = before.distance_to(self._pose(target))[1] > _SWUNG
        return Result(bool(is_held), bool(is_held and not is_upset and not has_swung))

    def _move(self, velocity: np.ndarray, fingers: float, steps: int) -> None:
        # robosuite's fingers are springs, which hold a thin object gently. The real Hand's are not.
        share = min(1.0, 0.15 + self._data.qpos[-1] / _FULL_FORCE_TRAVEL) if self._is_soft else 1.0
        self._data.ctrl = *velocity, share * fingers
        mujoco.mj_step(self._model, self._data, steps)

    def _moves(self) -> np.ndarray:
        return np.linalg.norm((self._data.xipos - self._rest.xipos)[self._objects], axis=1)

    def _pose(self, index: int) -> Pose:
        return Pose(rotation=self._data.xmat[index + 1].reshape(3, 3).copy())


def _soften(spec: mujoco.MjSpec) -> None:
    """Contacts in which fingers sink into a light object, and squeeze out one that is pinched at an
    edge, as they do with a sponge, with fruit, or in robosuite."""
    for geom in spec.geoms:
        is_finger = geom.meshname == "finger"
        geom.solimp[:2], geom.solref[0] = (0.9, 0.95), 4 * TIME_STEP if is_finger else 2 * TIME_STEP


@functools.cache
def _corners(name: str) -> np.ndarray:
    return trimesh.load_mesh(robosuite_asset(f"grippers/meshes/panda_gripper/{name}.stl")).vertices


def _add_hand(spec: mujoco.MjSpec, newtons: float, friction: float) -> None:
    """Its last five joints are the grip site's position and the two fingers' travel."""
    slide, flange = mujoco.mjtJoint.mjJNT_SLIDE, -FRANKA_HAND.flange_to_grip
    weightless = {"gravcomp": 1, "inertia": (0.01,) * 3, "explicitinertial": True}
    carriage = spec.worldbody.add_body(mass=_HAND_MASS, **weightless)
    for name, axis in zip("xyz", np.eye(3), strict=True):
        carriage.add_joint(name=name, type=slide, axis=axis)
        spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT).set_to_velocity(_DAMPING)
    hand = carriage.add_body(name="hand", quat=(0, 1, 0, 0), mass=0.1, **weightless)
    felt = CONTACT | {"contype": 0, "type": mujoco.mjtGeom.mjGEOM_MESH}
    # robosuite's meshes have the fingers travel along y.
    for name, offset in (("hand", flange), ("finger", flange + FRANKA_HAND.finger_joint)):
        spec.add_mesh(
            name=name,
            uservert=Pose(np.array([0, 0, offset]), yawed(-np.pi / 2))
            .apply(_corners(name))
            .ravel(),
        )
    hand.add_geom(meshname="hand", **felt)
    for name, quat in (("left", (1, 0, 0, 0)), ("right", (0, 0, 0, 1))):
        finger = hand.add_body(quat=quat, mass=0.1, **weightless)
        finger.add_joint(
            name=name,
            type=slide,
            axis=(1, 0, 0),
            range=(0, 0.045),
            armature=1,
            solref_limit=(2 * TIME_STEP, 1),
        )
        finger.add_geom(meshname="finger", friction=(0.7 * friction, 0.004, 1e-4), **felt)
        pad = felt | {"type": mujoco.mjtGeom.mjGEOM_BOX, "friction": (friction, 0.012, 1e-4)}
        finger.add_geom(size=(0.004, 0.008, 0.008), pos=(0.0037, 0, 0.005), **pad)
    spec.add_equality(
        type=mujoco.mjtEq.mjEQ_JOINT,
        name1="left",
        name2="right",
        data=(0, 1, *[0] * 9),
        solref=(2 * TIME_STEP, 1),
    )
    fingers = spec.add_tendon(name="fingers")
    for name in ("left", "right"):
        fingers.wrap_joint(name, 0.5)
    drive = spec.add_actuator(target="fingers", trntype=mujoco.mjtTrn.mjTRN_TENDON)
    drive.set_to_velocity(2 * newtons / _CLOSING_SPEED)
