"""What a simulated cell adds for Pick: objects on the table, and a camera that stands anywhere."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from cggt_sim.worlds import World
from policy_core.errors import CggtError
from policy_core.io.cell import Cell, mounting_of
from policy_core.io.cell_camera import CellCamera
from policy_core.runtime.parts import policy_class
from policy_core.spec import PolicySpec
from sim_training.envs.free_rig import BASE_ON_TABLE, any_camera, read_cameras
from sim_training.pick.env import visible_point
from sim_training.pick.objects import Goal
from sim_training.pick.objects.files import read_objects
from sim_training.pick.objects.tabletop import Tabletop, tabletop_of
from sim_training.pick.task import to_judge
from sim_training.tasks import Task, find_task

_TRIES = 100


def task_in(spec: PolicySpec, cell: Cell, things: list[str], goal: Goal, seed: int) -> Task:
    """The checkpoint's task. Pick's objects are laid where this cell's hand can get to."""
    if "target" not in policy_class(spec).needs:
        return replace(find_task(spec.task), moved=mounting_of(spec).moved)
    task, world = to_judge(read_objects(things), seed), cell.world_in_base(mounting_of(spec))
    table = tabletop_of(task)
    table.goal = goal
    table.keep_within(world.inverse().apply([cell.workspace.low, cell.workspace.high]))
    return task


def tabletop_in(task: Task) -> Tabletop | None:
    return next((each for each in task.things if isinstance(each, Tabletop)), None)


def place_in_sight(
    world: World, table: Tabletop, spec: PolicySpec, cell: Cell, seed: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """Lay the objects until the camera sees the target. Returns a click on it, and any place."""
    rng, camera, lens = np.random.default_rng(seed), cell.camera.pose, cell.camera.intrinsics
    for _ in range(_TRIES):
        world.place(int(rng.integers(2**31)))
        geom = world.model.geom(f"object{table.target}").id
        click = visible_point(world.render(camera, lens), geom, camera, lens, rng)
        if click is not None:
            place, to_base = table.place_point, cell.world_in_base(mounting_of(spec))
            return click, None if place is None else to_base.apply(place)
    raise CggtError("the camera sees no object in the workspace. Check its pose")


def true_objects(
    world: World, table: Tabletop, spec: PolicySpec, cell: Cell
) -> list[dict[str, object]]:
    """Each object's name, centre of mass and convex parts' corners, in the base frame.

    The target comes first.
    """
    to_base, poses = cell.world_in_base(mounting_of(spec)), table.poses(world.data)
    objects: list[dict[str, object]] = []
    for index in sorted(poses, key=lambda index: index != table.target):
        item, pose = table.objects[index], to_base @ poses[index]
        centre = pose.apply(world.model.body(f"object{index}").ipos)
        corners = pose.apply(np.concatenate(item.solids))
        objects.append({"name": item.name, "centre": centre.tolist(), "corners": corners.tolist()})
    return objects


def cell_with_any_camera(spec: PolicySpec, seed: int, cameras: Path | None) -> Cell:
    """Seed n takes camera n of the file, round and round. Without one, it draws a camera."""
    listed = read_cameras(cameras) if cameras else [any_camera(np.random.default_rng(seed))]
    camera = CellCamera.at(BASE_ON_TABLE.inverse() @ listed[seed % len(listed)])
    return Cell.trained_for(spec, 0.0).model_copy(update={"camera": camera})
