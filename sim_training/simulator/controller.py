"""robosuite's operational-space controller, compiled, so that a step never enters Python."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding
import mujoco
import numba
import numpy as np
from numba import types

from policy_core.safety import METRES_PER_ACTION, RADIANS_PER_ACTION, STIFFNESS_PER_KG
from policy_core.spec import CONTROL_HZ
from sim_training.simulator.contacts import ContactCheck
from sim_training.simulator.scene import Scene
from sim_training.simulator.vectors import Triple, cross, dot, helper, unit

_POSTURE_STIFFNESS = 10.0
_POSTURE_DAMPING, _DAMPING = 2 * _POSTURE_STIFFNESS**0.5, 2 * STIFFNESS_PER_KG**0.5
_ONLY_WHAT_MOVES = 1 << 20  # A bit of MuJoCo's collision masks.
_CLEARED = (10, 10)

# Linked by name rather than by address, so that numba can cache what it compiles.
llvmlite.binding.load_library_permanently(str(next(Path(mujoco.__path__[0]).glob("libmujoco*"))))
_ADDRESS = types.intp
_step1: Any = types.ExternalFunction("mj_step1", types.void(_ADDRESS, _ADDRESS))
_step2: Any = types.ExternalFunction("mj_step2", types.void(_ADDRESS, _ADDRESS))
_full_mass: Any = types.ExternalFunction("mj_fullM", types.void(_ADDRESS, _ADDRESS, _ADDRESS))
_site_jacobian: Any = types.ExternalFunction("mj_jacSite", types.void(*[_ADDRESS] * 4, types.int32))


class FastController:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        arms = scene.arms
        self._substeps = round(1 / CONTROL_HZ / scene.model.opt.timestep)
        self._sites = np.array([arm.site for arm in arms])
        self._indices = np.array([(arm.joints, arm.dofs, arm.motors) for arm in arms])
        dofs = scene.model.nv
        shapes = (dofs, dofs), (6, dofs), (len(arms), 4, 3), (7, 13), (6, 6), (3, 7)
        self._work = _Work(*map(np.zeros, shapes))
        self._filled = self._work.mass.ctypes.data, self._work.jacobian.ctypes.data
        _drop_idle_work(scene)
        for each in scene.things:
            each.speed_up(scene.model)
        scene.env.check_contact = ContactCheck(scene.model, scene.data)

    def step(self, action: np.ndarray, share: float = 1.0) -> None:
        """Aim at the action's target and run for one control step, or for a share of one."""
        model, data, arms = self._scene.model, self._scene.data, self._scene.arms
        if data.time == 0:
            _let_cleared_objects_fall(model, data)
        moves, postures = np.empty((len(arms), 6)), np.empty((len(arms), 7))
        for index, arm in enumerate(arms):
            own = np.clip(action[arm.first_action : arm.first_action + 7], -1, 1)
            base = data.xmat[arm.base].reshape(3, 3)
            moves[index, :3] = base @ own[:3] * METRES_PER_ACTION
            moves[index, 3:] = base @ own[3:6] * RADIANS_PER_ACTION
            postures[index] = arm.controller_owner.part_controllers["right"].initial_joint
            if arm.finger_motors.size:
                low, high = model.actuator_ctrlrange[arm.finger_motors].T
                opening = arm.gripper.format_action(own[6:])
                data.ctrl[arm.finger_motors] = (high + low + (high - low) * opening) / 2
        _run(
            (model._address, data._address, data.qM.ctypes.data, *self._filled),
            (data.qpos, data.qvel, data.qfrc_bias, data.ctrl),
            (data.site_xpos, data.site_xmat),
            self._sites,
            self._indices,
            moves,
            postures,
            round(self._substeps * share),
            self._work,
        )


def _drop_idle_work(scene: Scene) -> None:
    """What robosuite's model has MuJoCo do at each substep, and no task can tell."""
    model = scene.model
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
    model.vis.global_.bvactive = 0  # A viewer's record of 360,000 bounding boxes.
    # The first link turns on the base, and MuJoCo's filter of parents skips a parent that is fixed.
    moves = (model.body_weldid[model.geom_bodyid] > 0) & (model.geom_conaffinity > 0)
    model.geom_conaffinity[moves] |= _ONLY_WHAT_MOVES
    model.body_conaffinity[model.geom_bodyid[moves]] |= _ONLY_WHAT_MOVES
    for link in (arm.bodies[0] for arm in scene.arms):
        solid = (model.geom_bodyid == link) & (model.geom_contype > 0)
        model.geom_contype[solid] = model.body_contype[link] = _ONLY_WHAT_MOVES
        model.geom_conaffinity[solid] = model.body_conaffinity[link] = 0


def _let_cleared_objects_fall(model: Any, data: Any) -> None:
    """robosuite drops the objects that an episode lacks in a heap, 17 m away."""
    for body in np.flatnonzero(model.body_dofnum == 6):
        own = model.body_rootid[model.geom_bodyid] == body
        is_felt = not np.allclose(data.xpos[body, :2], _CLEARED, atol=2)  # It may have fallen.
        for name in ("contype", "conaffinity"):
            mask = np.bitwise_or.reduce(getattr(model, f"geom_{name}")[own], initial=0)
            getattr(model, f"body_{name}")[model.body_rootid == body] = mask * is_felt


class _Work(NamedTuple):
    """Arrays that the compiled code fills. Making or slicing any there triples its compile time."""

    mass: np.ndarray
    jacobian: np.ndarray
    goals: np.ndarray
    """For each arm, a rotation's three columns and a position."""
    system: np.ndarray
    """A matrix, with right-hand sides after it."""
    mobility: np.ndarray
    vectors: np.ndarray
    """Rows: the grip's error, the posture's pull, and the wrench."""


@numba.njit(cache=True, error_model="numpy")
def _run(
    addresses: tuple[int, int, int, int, int],
    state: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    site_poses: tuple[np.ndarray, np.ndarray],
    sites: np.ndarray,
    indices: np.ndarray,
    moves: np.ndarray,
    postures: np.ndarray,
    substeps: int,
    work: _Work,
) -> None:
    model, data, sparse_mass, full_mass, jacobian = addresses
    qpos, qvel, bias, ctrl = state
    positions, rotations = site_poses
    goals, vectors = work.goals, work.vectors
    for substep in range(substeps):
        _step1(model, data)
        _full_mass(model, full_mass, sparse_mass)
        for arm in range(len(sites)):
            site = sites[arm]
            _site_jacobian(model, data, jacobian, jacobian + 24 * len(qvel), np.int32(site))
            turn = 0.0, 0.0, 0.0
            for axis in range(3):
                own = rotations[site, axis], rotations[site, 3 + axis], rotations[site, 6 + axis]
                if substep == 0:
                    goals[arm, 3, axis] = positions[site, axis] + moves[arm, axis]
                    turned = _turned((moves[arm, 3], moves[arm, 4], moves[arm, 5]), own)
                    goals[arm, axis, 0], goals[arm, axis, 1], goals[arm, axis, 2] = turned
                x, y, z = cross(
                    own, (goals[arm, axis, 0], goals[arm, axis, 1], goals[arm, axis, 2])
                )
                turn = turn[0] + x / 2, turn[1] + y / 2, turn[2] + z / 2
                vectors[0, axis] = goals[arm, 3, axis] - positions[site, axis]
            vectors[0, 3], vectors[0, 4], vectors[0, 5] = turn
            for i in range(7):
                away = postures[arm, i] - qpos[indices[arm, 0, i]]
                vectors[1, i] = (
                    _POSTURE_STIFFNESS * away - _POSTURE_DAMPING * qvel[indices[arm, 1, i]]
                )
            _wrench(work, indices, arm, qvel)
            for i in range(7):
                dof = indices[arm, 1, i]
                torque = bias[dof]
                for j in range(7):
                    torque += work.mass[dof, indices[arm, 1, j]] * vectors[1, j]
                for j in range(6):
                    torque += work.jacobian[j, dof] * vectors[2, j]
                ctrl[indices[arm, 2, i]] = torque  # MuJoCo applies the motor's limit.
        _step2(model, data)


@helper
def _turned(rotvec: Triple, vector: Triple) -> Triple:
    angle, axis = math.sqrt(dot(rotvec, rotvec)), unit(rotvec)
    cos, sin, aside = math.cos(angle), math.sin(angle), cross(axis, vector)
    along = dot(axis, vector) * (1 - cos)
    return (
        vector[0] * cos + aside[0] * sin + axis[0] * along,
        vector[1] * cos + aside[1] * sin + axis[1] * along,
        vector[2] * cos + aside[2] * sin + axis[2] * along,
    )


@helper
def _solve(system: np.ndarray, size: int, columns: int) -> None:
    """Solve a small positive definite system in place. LAPACK's call costs more than this."""
    for pivot in range(size):
        scale = 1 / (system[pivot, pivot] + 1e-12)
        for column in range(pivot + 1, columns):
            system[pivot, column] *= scale
            for row in range(size):
                if row != pivot:
                    system[row, column] -= system[row, pivot] * system[pivot, column]


@helper
def _wrench(work: _Work, indices: np.ndarray, arm: int, qvel: np.ndarray) -> None:
    """Position and rotation springs, each shaped by its own inertia, less what the posture adds."""
    mass, jacobian, _, system, mobility, vectors = work
    size = len(mobility)  # Not a literal, for each of which numba would compile `_solve` again.
    for i in range(7):
        for j in range(7):
            system[i, j] = mass[indices[arm, 1, i], indices[arm, 1, j]]
        for j in range(6):
            system[i, 7 + j] = jacobian[j, indices[arm, 1, i]]
    _solve(system, size + 1, 2 * size + 1)
    for i in range(6):
        for j in range(6):
            mobility[i, j] = 0.0
            for k in range(7):
                mobility[i, j] += jacobian[i, indices[arm, 1, k]] * system[k, 7 + j]
    for i in range(6):
        system[i, 6] = STIFFNESS_PER_KG * vectors[0, i]
        for k in range(7):
            system[i, 6] -= _DAMPING * jacobian[i, indices[arm, 1, k]] * qvel[indices[arm, 1, k]]
        for j in range(6):
            system[i, j] = mobility[i, j] * ((i < 3) == (j < 3))
    _solve(system, size, size + 1)
    for i in range(6):
        vectors[2, i], system[i, 6] = system[i, 6], 0.0
        for k in range(7):
            system[i, 6] += jacobian[i, indices[arm, 1, k]] * vectors[1, k]
        for j in range(6):
            system[i, j] = mobility[i, j]
    _solve(system, size, size + 1)
    for i in range(6):
        vectors[2, i] -= system[i, 6]
