"""Measures a task's objects in depth images, before the hand has touched them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from policy_core.io.cell import Cell, mounting_of
from policy_core.recordings.steps import Step
from policy_core.spec import PolicySpec
from sim_training.simulator.task import Task

STILL_FRAMES = 12
_SIMULATED_SCENES, _SETTLING_STEPS, _FEWEST_POINTS = 9, 10, 20
# Metres.
_SURROUNDINGS, _HAND_RADIUS, _FINGER_LENGTH = 0.15, 0.13, 0.025
_TABLE_ERROR, _OFF_TABLE, _TOP_LAYER = 0.03, 0.01, 0.008
_GRID, _LABEL_ERROR = 0.006, 0.05


class Size(NamedTuple):
    radius: float
    """The root mean square of its top's points, about their middle. Holes leave it unchanged."""
    height: float


def measured(
    points: np.ndarray, place: np.ndarray, grip: np.ndarray, table_height: float
) -> Size | None:
    """Of the object at about this x and y, among (N, 3) points. None if there is none to see."""
    points = points[np.linalg.norm(points[:, :2] - place[:2], axis=1) < _SURROUNDINGS]
    is_by_hand = np.linalg.norm(points[:, :2] - grip[:2], axis=1) < _HAND_RADIUS
    points = points[~is_by_hand | (points[:, 2] < grip[2] - _FINGER_LENGTH)]
    table = points[np.abs(points[:, 2] - table_height) < _TABLE_ERROR, 2]
    if len(table) < _FEWEST_POINTS:
        return None
    # The table as this sensor shows it, so that an error in the depth's scale cancels.
    points = points - (*place[:2], np.median(table))
    points = _nearest_cluster(points[points[:, 2] > _OFF_TABLE])
    if len(points) < _FEWEST_POINTS:
        return None
    top = points[np.abs(points[:, 2] - np.quantile(points[:, 2], 0.85)) < _TOP_LAYER]
    return Size(float(np.sqrt(top[:, :2].var(0).sum())), float(np.median(top[:, 2])))


def _nearest_cluster(points: np.ndarray) -> np.ndarray:
    """The largest that comes near to x = y = 0."""
    side = round(2 * _SURROUNDINGS / _GRID) + 1
    cells = tuple(((points[:, :2] + _SURROUNDINGS) / _GRID).astype(int).T)
    is_occupied = np.zeros((side, side), bool)
    is_occupied[cells] = True
    clusters = ndimage.label(is_occupied, np.ones((3, 3)))[0][cells]
    near = clusters[np.linalg.norm(points[:, :2], axis=1) < _LABEL_ERROR]
    return points[clusters == np.bincount(near, minlength=1).argmax()]


def recorded_sizes(
    steps: Sequence[Step], places: Mapping[str, np.ndarray], cell: Cell
) -> dict[str, Size]:
    """From an episode's first steps, with unfiltered depth. `places` may hold NaN."""
    depths = np.ma.masked_equal([step.frame.depth for step in steps], 0)
    depth = np.ma.median(depths, axis=0).filled(np.nan)
    points = cell.camera.pose.apply(steps[0].frame.lens.rays() * depth[..., None]).reshape(-1, 3)
    return _sizes(points, places, steps[-1].robot.grip_pose.position, cell)


def simulated_sizes(task: Task, spec: PolicySpec, cell: Cell) -> list[dict[str, Size]]:
    """Of the bodies that `ScaledBodies` can stretch, in several scenes. They are seen through the
    cell's camera, so that the measurement's own errors cancel."""
    from sim_training.envs.env import TaskEnv  # Listing the methods needs no simulator.

    env, found = TaskEnv(task, spawn=task.taught.get("spawn")), []
    world, lens = cell.world_in_base(mounting_of(spec)), cell.camera.intrinsics
    model = env.scene.model
    meshes = {model.body(body).name for body in model.geom_bodyid[model.geom_dataid >= 0]}
    points_of = task.spatial_concepts.items()
    bodies = [name for name, at in points_of if at.kind == "body" and at.name not in meshes]
    for seed in range(_SIMULATED_SCENES):
        env.begin(seed)
        env.scene.move_fixtures()
        for _ in range(_SETTLING_STEPS):
            env.advance(np.zeros(env.scene.action_size))
        depth = env.renderer.render_from(world.inverse() @ cell.camera.pose, lens).depth
        points = cell.camera.pose.apply(lens.rays() * depth[..., None]).reshape(-1, 3)
        places = dict(zip(task.spatial_concepts, world.apply(env.scene.concepts()), strict=True))
        grip = (world @ env.scene.grip_pose()).position
        found.append(_sizes(points, {name: places[name] for name in bodies}, grip, cell))
    return found


def _sizes(
    points: np.ndarray, places: Mapping[str, np.ndarray], grip: np.ndarray, cell: Cell
) -> dict[str, Size]:
    sizes = {name: measured(points, at, grip, cell.table_height) for name, at in places.items()}
    return {name: size for name, size in sizes.items() if size is not None}
