"""Mistakes in a task's declaration that would otherwise train to no purpose."""

import mujoco
import numpy as np

from policy_core.errors import InputError
from policy_core.spec import Mounting
from sim_training.simulator.scene import Scene

_LONGEST_LOOSE = 1.0
_LONGEST_FIXED = 10.0  # A room may be one mesh.
_WIDEST_WORKSPACE = 10.0
_HOME_SLACK = 0.02


def check_task(scene: Scene) -> None:
    _check_sizes(scene.task.name, scene.model)
    if scene.mounting is not None:
        _check_workspace(scene.task.name, scene.mounting)


def _check_sizes(task: str, model: mujoco.MjModel) -> None:
    free_bodies = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]
    is_loose = np.isin(model.body_rootid[model.geom_bodyid], free_bodies)
    is_mesh = model.geom_type == mujoco.mjtGeom.mjGEOM_MESH
    lengths = 2 * model.geom_aabb[:, 3:].max(1)
    limits = np.select([is_loose, is_mesh], [_LONGEST_LOOSE, _LONGEST_FIXED], np.inf)
    for geom in np.flatnonzero(lengths > limits):
        body = model.body(model.geom_bodyid[geom]).name
        shape = f"the mesh '{model.mesh(model.geom_dataid[geom]).name}'" if is_mesh[geom] else ""
        advice = '. For a file in millimetres, give its <mesh> scale="0.001 0.001 0.001"'
        raise InputError(
            f"in {task}, {shape or 'a geom'} of the body '{body}' is {lengths[geom]:.3g} m long, "
            f"and the limit is {limits[geom]:g} m. MuJoCo reads lengths as metres"
            f"{advice if shape else ''}"
        )


def _check_workspace(task: str, mounting: Mounting) -> None:
    (low, high), home = np.array(mounting.workspace), np.array(mounting.home_position)
    if (low >= high).any():
        fault = f"is empty in {'xyz'[np.argmax(low >= high)]}"
    elif (high - low).max() > _WIDEST_WORKSPACE:
        fault = f"is {(high - low).max():g} m across"
    elif high[2] <= mounting.table_z:
        fault = f"is under the table: it ends at z = {high[2]:g}"
    elif (np.maximum(low - home, home - high) > _HOME_SLACK).any():
        fault = "does not hold the gripper's start"
    else:
        return
    start = ", ".join(f"{each:.2f}" for each in home)
    raise InputError(
        f"the workspace of {task} {fault}. Give its low corner and then its high corner, in metres "
        f"in robosuite's world frame, where the table is at z = {mounting.table_z:.3g} and the "
        f"gripper starts at ({start})"
    )
