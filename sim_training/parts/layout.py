"""A task's parts, and where each stands in a cell. Lengths are millimetres in the base frame."""

from __future__ import annotations

from dataclasses import dataclass

import mujoco
import numpy as np
from manifold3d import Manifold

from policy_core.errors import InputError
from sim_training.parts.solids import MM, bounds, on_base, solid_of
from sim_training.simulator.scene import Scene
from sim_training.simulator.task import Task

LARGEST_PRINT = 220.0
"""The side of a common printer's bed."""
_DRAWS = 800
_GRID = 5.0  # To which the range of the draws is rounded.


@dataclass(frozen=True)
class Part:
    body: str
    solid: Manifold
    """It stands on z = 0, with the body's origin over that of x and y."""
    is_fixed: bool
    area: np.ndarray
    """The low and the high x and y at which its origin may stand."""

    @property
    def name(self) -> str:
        return self.body.removesuffix("_main")

    @property
    def size(self) -> np.ndarray:
        return np.ptp(bounds(self.solid), axis=0)

    @property
    def is_printable(self) -> bool:
        return bool(self.size.max() <= LARGEST_PRINT)


@dataclass(frozen=True)
class Layout:
    task: str
    parts: list[Part]
    workspace: np.ndarray
    """Its low corner and its high one. Here and below, z is from the table."""
    camera: np.ndarray
    """Where the task's fixed camera stands."""


def layout_of(task: Task) -> Layout:
    """Its parts are the bodies that its mask keeps, but for the robot's."""
    if task.scenario is not None:
        raise InputError(f"{task.name} works on your own objects, and has no parts")
    if task.workspace is None:
        raise InputError(f"{task.name} has no workspace, so no real cell can run it")
    scene = Scene(task, spawn=task.taught.get("spawn"))
    assert scene.mounting is not None
    model, to_base = scene.model, scene.mounting.world_in_base(0)
    robot = model.body_rootid[scene.arms[0].base]
    bodies = [each for each in task.visual_concepts if model.body(each).rootid[0] != robot]
    rng, draws = np.random.default_rng(0), []
    for _ in range(_DRAWS):
        scene.reset(rng)
        scene.move_fixtures()
        draws.append([MM * to_base.apply(scene.data.body(each).xpos) for each in bodies])
    for name, sizes in task.box_sizes.items():
        model.geom_size[model.geom_bodyid == model.body(name).id] = np.mean(sizes)
    mujoco.mj_forward(model, scene.data)
    parts = [_part(scene, each, np.array(draws)[:, index]) for index, each in enumerate(bodies)]
    points = MM * to_base.apply([*task.workspace, task.camera.position])
    return Layout(task.name, parts, points[:2], points[2])


def _part(scene: Scene, body: str, positions: np.ndarray) -> Part:
    solid, is_fixed = solid_of(scene, body), scene.model.body(body).weldid[0] == 0
    area = np.array([positions.min(0), positions.max(0)])[:, :2].round(3)
    if not is_fixed:
        resting = solid.translate((0, 0, -bounds(solid)[0, 2]))
        return Part(body, resting, False, _GRID * np.rint(area / _GRID))
    # robosuite sinks its pegs into the table.
    solid = solid.translate((0, 0, positions[0, 2])).trim_by_plane((0, 0, 1), 0)
    is_small = np.ptp(bounds(solid), axis=0).max() <= LARGEST_PRINT
    return Part(body, on_base(solid) if is_small else solid, True, area)
