"""Pick in the environment: solid objects, a free camera, and an operator who points at one."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.geometry.world import TABLE_Z
from policy_core.io.cell import Cell
from policy_core.pick.config import PlaceConfig
from policy_core.pick.top_down.terms import grasp_height
from sim_training.envs.env import TaskEnv
from sim_training.envs.free_rig import BASE_ON_TABLE, FreeRig
from sim_training.envs.scenario import Lay, Scenario
from sim_training.pick.objects import Goal
from sim_training.pick.objects.files import read_objects
from sim_training.pick.objects.tabletop import tabletop_of
from sim_training.pick.task import to_judge
from sim_training.randomisation import Look
from sim_training.simulator.renderers import Picture
from sim_training.simulator.scene import Scene
from sim_training.tasks import Task

_MOST_HOLES = 0.3
_FEWEST_PIXELS = 50
_DEEP = 0.02  # Metres behind a surface, at which a point is hidden and not on it.


def visible_point(
    picture: Picture, geom: int, camera: Pose, lens: Intrinsics, rng: Generator
) -> np.ndarray | None:
    """Where an operator might click: any pixel of an object, if enough of it shows."""
    pixels = np.argwhere(picture.geoms == geom)
    if len(pixels) < _FEWEST_PIXELS:
        return None
    row, column = pixels[rng.integers(len(pixels))]
    ray = np.array([(column - lens.cx) / lens.fx, (row - lens.cy) / lens.fy, 1])
    return camera.apply(ray * picture.depth[row, column])


class PickScenario(Scenario):
    """Each episode has a `target` and perhaps a `place`. The mask is the target's."""

    rig: FreeRig

    def __init__(self, scene: Scene, rig: FreeRig) -> None:
        super().__init__(scene, rig)
        scene.use_real_fingers()
        self.table, self.concept_names = tabletop_of(scene.task), ("gripper", "target")

    def begin(self, lay: Lay, look: Look, seed: int | None, rng: Generator) -> None:
        seed = int(rng.integers(2**31)) if seed is None else seed
        rng, rig = np.random.default_rng(seed), self.rig
        rig.stand(seed, rng)
        lay(int(rng.integers(2**62)), dataclasses.replace(look, props=False, clutter=False))
        self.target = self.table.point_at_target(lambda index: self.point_at(index, rng))
        self.place = self.table.place_point
        self.is_masked = np.arange(len(self.is_masked)) == self._geom(self.table.target)
        rig.miscalibrate(rng)
        if rig.sensor is not None:
            rig.sensor = dataclasses.replace(rig.sensor, hole_share=rng.uniform(0, _MOST_HOLES))

    def point_at(self, index: int, rng: Generator) -> np.ndarray | None:
        rig = self.rig
        return visible_point(rig.ground_truth(), self._geom(index), rig.pose, rig.lens, rng)

    def is_in_view(self) -> bool:
        """Whether the camera could see the target, and the target's footprint at the place. Only
        other objects and the picture's edge count, since the arm can turn aside."""
        table, rig, picture = self.table, self.rig, self.rig.ground_truth()
        if (picture.geoms == self._geom(table.target)).sum() < _FEWEST_PIXELS:
            return False
        if self.place is None:
            return True
        turned = table.pose(self.scene.data, table.target).rotation
        outline = np.insert(table.target_object.outline, 2, 0, axis=1) @ turned.T
        footprint = np.concatenate([self.place + share * outline for share in (0.3, 0.7, 1)])
        seen = rig.pose.inverse().apply(footprint)
        pixels, is_inside = rig.lens.pixels_of(seen)
        at = tuple((pixels * is_inside[:, None]).T[::-1])
        objects = [self._geom(index) for index in range(len(table.objects))]
        is_hidden = np.isin(picture.geoms[at], objects) & (picture.depth[at] < seen[:, 2] - _DEEP)
        return bool((is_inside & ~is_hidden).mean() >= PlaceConfig.least_seen_free)

    def request(self) -> dict[str, Any]:
        return {"target": self.target, "place": self.place}

    def concepts(self) -> np.ndarray:
        """The gripper and the grasp, where the policy's calibration would have them."""
        table, rig = self.table, self.rig
        height = grasp_height(TABLE_Z + table.target_object.height, TABLE_Z) - TABLE_Z
        grasp = table.pose(self.scene.data, table.target).apply((0, 0, height))
        true = [self.scene.grip_pose().position, grasp]
        return (rig.told_pose @ rig.pose.inverse()).apply(true).astype(np.float32)

    def info(self) -> dict[str, Any]:
        return copy.deepcopy(self.request() | {"told": self.rig.told()})

    def _geom(self, index: int) -> int:
        return self.scene.model.geom(f"object{index}").id


PickEnv = TaskEnv[FreeRig, PickScenario]


def pick_env(
    task: Task,
    rig: FreeRig | None = None,
    *,
    goal: Goal = "lift",
    look: str | Look = "deploy",
    **options: Any,
) -> PickEnv:
    """`task` is Pick among some objects, and `options` are `TaskEnv`'s."""
    tabletop_of(task).goal = goal
    return TaskEnv(task, look, rig=rig or FreeRig(), **options)


def among_files(things: Sequence[str] = (), **options: Any) -> PickEnv:
    """Gymnasium's `cggt/Pick-v0`: among these objects, or generated shapes."""
    return pick_env(to_judge(read_objects(things), 0), **options)


def in_cell(task: Task, rig: FreeRig, cell: Cell, **options: Any) -> PickEnv:
    """With a lab's camera, base height, workspace and limits."""
    to_world = Pose(BASE_ON_TABLE.position - (0, 0, cell.table_height))
    box = to_world.apply([cell.workspace.low, cell.workspace.high])
    tabletop_of(task).keep_within(box)
    task = dataclasses.replace(task, workspace=tuple(map(tuple, box)), limits=cell.limits)  # type: ignore[arg-type]
    rig.cameras, height = [to_world @ cell.camera.pose], -cell.table_height
    return pick_env(task, rig, base_above_table=(height, height), **options)
