"""What a simulated cell adds for Pick: objects on the table, and a camera that stands anywhere."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from cggt_sim.scene_file import SceneFile
from cggt_sim.worlds import World
from policy_core.geometry.world import TABLE_Z
from policy_core.io.cell import Cell, mounting_of
from policy_core.io.cell_camera import CellCamera
from policy_core.runtime.parts import policy_class
from policy_core.spec import PolicySpec
from sim_training.envs.free_rig import BASE_ON_TABLE, any_camera, read_cameras
from sim_training.pick.env import visible_point
from sim_training.pick.objects import Goal, SceneKind
from sim_training.pick.objects.files import read_objects
from sim_training.pick.objects.tabletop import ArrangedTabletop, Tabletop, tabletop_of
from sim_training.pick.task import PICK, to_judge, usual_scene
from sim_training.tasks import Task, find_task


def task_in(
    spec: PolicySpec,
    cell: Cell,
    things: list[str],
    goal: Goal,
    seed: int,
    scene: SceneKind | None = None,
) -> Task:
    """The checkpoint's task. Pick's objects are laid where this cell's hand can get to."""
    if "target" not in policy_class(spec).needs:
        return replace(find_task(spec.task), moved=mounting_of(spec).moved)
    task, world = (
        to_judge(read_objects(things), seed, scene or usual_scene(bool(things), goal)),
        cell.world_in_base(mounting_of(spec)),
    )
    table = tabletop_of(task)
    table.goal = goal
    table.keep_within(world.inverse().apply([cell.workspace.low, cell.workspace.high]))
    return task


def task_of_file(path: Path, spec: PolicySpec, cell: Cell) -> Task:
    """Pick, on the table that a scene file describes."""
    world = cell.world_in_base(mounting_of(spec))
    laid = SceneFile(path).laid(world.apply((0, 0, TABLE_Z)))
    table = ArrangedTabletop([(item, world.inverse() @ pose) for item, pose in laid])
    return replace(PICK, things=(table,))


def tabletop_in(task: Task) -> Tabletop | None:
    return next((each for each in task.things if isinstance(each, Tabletop)), None)


def lay_objects(
    world: World, table: Tabletop, spec: PolicySpec, cell: Cell, seed: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """Lay the objects. Returns a click on the target, and any place."""
    rng, camera, lens = np.random.default_rng(seed), cell.camera.pose, cell.camera.intrinsics
    world.place(int(rng.integers(2**31)))
    picture, to_base = world.render(camera, lens), cell.world_in_base(mounting_of(spec))

    def click_on(index: int) -> np.ndarray | None:
        click = visible_point(picture, world.model.geom(f"object{index}").id, camera, lens, rng)
        return None if click is None else to_base.inverse().apply(click)

    click, place = to_base.apply(table.point_at_target(click_on)), table.place_point
    return click, None if place is None else to_base.apply(place)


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
