"""A task as it stands in a lab's cell, or why the cell cannot hold it."""

from dataclasses import replace

import numpy as np

from policy_core.errors import InputError
from policy_core.io.cell import Cell
from policy_core.safety import Limits
from sim_training.runs.task_checks import check_task
from sim_training.settings import Settings
from sim_training.simulator.scene import SPAWN_MARGIN, Scene
from sim_training.tasks import Task

_LEAST_SPAWN = 0.1  # Metres in which two cubes always find room.
_SLACK = 0.02
_FLOOR_SLACK = 0.005  # A cube's middle is 2 cm above the table.


def task_in_cell(task: Task, settings: Settings, cell: Cell) -> Task:
    """With the cell's camera, workspace and limits."""
    scene = Scene(task, spawn=settings.spawn)
    check_task(scene)
    mounting = scene.mounting
    assert mounting is not None
    world = cell.world_in_base(mounting)
    box = world.inverse().apply([cell.workspace.low, cell.workspace.high]).round(4)
    _check_room(scene, cell, box)
    if "yaw" not in settings.frozen and cell.limits.max_turn < task.max_turn:
        raise InputError(
            f"{task.name} turns the hand by up to {task.max_turn:g} radians, and the cell's "
            f"limits.max_turn is {cell.limits.max_turn:g}"
        )
    usual = scene.spawn_centre
    scene.task = placed = replace(
        task,
        camera=cell.camera_in_world(mounting, task.camera.fovy),
        workspace=(tuple(box[0].tolist()), tuple(box[1].tolist())),
        max_turn=cell.limits.max_turn,
        limits=cell.limits,
    )
    scene.keep_spawn_in_reach()
    camera, moved = placed.camera, scene.spawn_centre - usual
    lens = camera.intrinsics(100)
    for name, point in {
        "home pose": mounting.home_position,
        "objects' place": np.add((0, 0, mounting.table_z), scene.spawn_centre),
    }.items():
        seen = camera.optical_pose.inverse().apply(point)
        if seen[2] < 0.2 or np.abs(lens.project(seen) - lens.cx).max() > 50:
            raise InputError(
                f"the {name} is outside the central {camera.fovy:g} degrees of the camera"
            )
    return replace(placed, depth_range=task.depth_range_from(camera.position - moved))


def _check_room(scene: Scene, cell: Cell, box: np.ndarray) -> None:
    """Objects that spawn follow the box about the table. All else needs the task's own room."""
    task, mounting = scene.task, scene.mounting
    assert mounting is not None
    needed = np.array(mounting.workspace) + np.array([[_SLACK], [-_SLACK]])
    if scene.has_spawn:
        needed[:, :2] = mounting.home_position[:2]
    floor = max(mounting.workspace[0][2], mounting.table_z + Limits().table_clearance)
    needed[0, 2] = floor + _FLOOR_SLACK
    short = np.array([box[0] - needed[0], needed[1] - box[1]])
    faults = [
        f"{short[end, axis] * 1000:.0f} mm at {('low', 'high')[end]} {'xyz'[axis]}"
        for end, axis in np.argwhere(short > 1e-4)
    ]
    narrow = _LEAST_SPAWN + 2 * SPAWN_MARGIN - (box[1] - box[0])[:2]
    faults += [
        f"{mm:.0f} mm of width in {axis}"
        for axis, mm in zip("xy", 1000 * narrow, strict=True)
        if mm > 0.1
    ]
    if faults:
        raise InputError(
            f"the cell's workspace is short of what {task.name} needs by {' and '.join(faults)}"
        )
    if cell.limits.table_clearance > (most := needed[0, 2] - mounting.table_z) + 1e-4:
        raise InputError(
            f"{task.name} needs a limits.table_clearance of at most {most:.3f}, "
            f"and the cell's is {cell.limits.table_clearance:g}"
        )
