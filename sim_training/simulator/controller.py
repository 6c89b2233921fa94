"""robosuite's operational-space controller, compiled, so that a step never enters Python."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import llvmlite.binding
import mujoco
import numba
import numpy as np
from numba import types

from policy_core.safety import METRES_PER_ACTION, RADIANS_PER_ACTION, STIFFNESS_PER_KG
from policy_core.spec import CONTROL_HZ
from sim_training.simulator.scene import Scene

_POSTURE_STIFFNESS = 10.0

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
        # No reward or success test reads a sensor.
        scene.model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_SENSOR)

    def step(self, action: np.ndarray, share: float = 1.0) -> None:
        """Aim at the action's target and run for one control step, or for a share of one."""
        model, data, arms = self._scene.model, self._scene.data, self._scene.arms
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
            (model._address, data._address, data.qM.ctypes.data),
            (data.qpos, data.qvel, data.qfrc_bias, data.ctrl),
            (data.site_xpos, data.site_xmat),
            self._sites,
            self._indices,
            moves,
            postures,
            round(self._substeps * share),
        )


@numba.njit(cache=True)
def _run(
    addresses: tuple[int, int, int],
    state: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    site_poses: tuple[np.ndarray, np.ndarray],
    sites: np.ndarray,
    indices: np.ndarray,
    moves: np.ndarray,
    postures: np.ndarray,
    substeps: int,
) -> None:
    model, data, sparse_mass = addresses
    qpos, qvel, bias, ctrl = state
    mass, jacobian = np.empty((qvel.size, qvel.size)), np.empty((6, qvel.size))
    goal_positions, goal_rotations = np.empty((sites.size, 3)), np.empty((sites.size, 3, 3))
    own_mass, own_jacobian, work = np.empty((7, 7)), np.empty((6, 7)), np.empty((7, 20))
    error, speed, posture_error = np.empty(6), np.empty(7), np.empty(7)
    for substep in range(substeps):
        _step1(model, data)
        _full_mass(model, mass.ctypes.data, sparse_mass)
        for arm in range(sites.size):
            joints, dofs, motors = indices[arm, 0], indices[arm, 1], indices[arm, 2]
            position, rotation = site_poses[0][sites[arm]], site_poses[1][sites[arm]].reshape(3, 3)
            if substep == 0:
                goal_positions[arm] = position + moves[arm, :3]
                _turn(moves[arm, 3:], rotation, goal_rotations[arm])
            _site_jacobian(
                model, data, jacobian.ctypes.data, jacobian[3:].ctypes.data, np.int32(sites[arm])
            )
            for i in range(7):
                speed[i], posture_error[i] = qvel[dofs[i]], postures[arm, i] - qpos[joints[i]]
                for j in range(7):
                    own_mass[i, j] = mass[dofs[i], dofs[j]]
                for j in range(6):
                    own_jacobian[j, i] = jacobian[j, dofs[i]]
            goal = goal_rotations[arm]
            for i in range(3):
                j, k = (i + 1) % 3, (i + 2) % 3
                error[i], error[3 + i] = goal_positions[arm, i] - position[i], 0.0
                for axis in range(3):
                    cross = rotation[j, axis] * goal[k, axis] - rotation[k, axis] * goal[j, axis]
                    error[3 + i] += cross / 2
            torques = _torques(own_mass, own_jacobian, error, speed, posture_error, work)
            for i in range(7):
                ctrl[motors[i]] = torques[i] + bias[dofs[i]]  # MuJoCo applies the motor's limit.
        _step2(model, data)


@numba.njit(cache=True)
def _turn(rotvec: np.ndarray, rotation: np.ndarray, turned: np.ndarray) -> None:
    angle = np.sqrt((rotvec**2).sum())
    axis = rotvec / max(angle, 1e-12)
    for column in range(3):
        vector = rotation[:, column].copy()
        along = axis * (axis * vector).sum() * (1 - np.cos(angle))
        turned[:, column] = vector * np.cos(angle) + np.cross(axis, vector) * np.sin(angle) + along


@numba.njit(cache=True, error_model="numpy")
def _solve(matrix: np.ndarray, sides: np.ndarray) -> None:
    """Solve a small positive definite system in place. LAPACK's call costs more than this."""
    size = len(matrix)
    for pivot in range(size):
        scale = 1 / (matrix[pivot, pivot] + 1e-12)
        for row in range(size):
            if row != pivot:
                factor = matrix[row, pivot] * scale
                for column in range(pivot, size):
                    matrix[row, column] -= factor * matrix[pivot, column]
                for column in range(sides.shape[1]):
                    sides[row, column] -= factor * sides[pivot, column]
    for row in range(size):
        for column in range(sides.shape[1]):
            sides[row, column] /= matrix[row, row] + 1e-12


@numba.njit(cache=True)
def _torques(
    mass: np.ndarray,
    jacobian: np.ndarray,
    error: np.ndarray,
    speed: np.ndarray,
    posture_error: np.ndarray,
    work: np.ndarray,
) -> np.ndarray:
    """Position and rotation springs, each shaped by its own inertia, and a posture that yields."""
    posture = _POSTURE_STIFFNESS * posture_error - 2 * np.sqrt(_POSTURE_STIFFNESS) * speed
    torques = np.zeros(7)
    response, mobility, blocks = work[:, :6], work[:6, 6:12], work[:6, 12:18]
    spring, cancel = work[:6, 18:19], work[:6, 19:20]
    for i in range(7):
        for j in range(7):
            torques[i] += mass[i, j] * posture[j]
        for j in range(6):
            response[i, j] = jacobian[j, i]
    _solve(mass, response)
    for i in range(6):
        spring[i, 0], cancel[i, 0] = STIFFNESS_PER_KG * error[i], 0.0
        for k in range(7):
            spring[i, 0] -= 2 * np.sqrt(STIFFNESS_PER_KG) * jacobian[i, k] * speed[k]
            cancel[i, 0] += jacobian[i, k] * posture[k]
        for j in range(6):
            mobility[i, j] = 0.0
            for k in range(7):
                mobility[i, j] += jacobian[i, k] * response[k, j]
            blocks[i, j] = mobility[i, j] if (i < 3) == (j < 3) else 0.0
    _solve(blocks, spring)
    _solve(mobility, cancel)
    for i in range(7):
        for j in range(6):
            torques[i] += jacobian[j, i] * (spring[j, 0] - cancel[j, 0])
    return torques
