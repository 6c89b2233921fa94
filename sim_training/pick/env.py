"""Pick's environment: solid things, a camera that stands anywhere, and an operator who points."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.random import Generator

from policy_core.errors import CggtError
from policy_core.geometry.camera import Camera, Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.runtime.observation import Observation as Frame
from policy_core.runtime.preprocessing import MAX_DEPTH_METRES
from sim_training.envs.env import Observation
from sim_training.envs.free_env import BASE_ON_TABLE, FreeEnv
from sim_training.pick.objects import Goal
from sim_training.pick.objects.files import read_objects
from sim_training.pick.objects.tabletop import let_objects_sleep, tabletop_of
from sim_training.pick.task import to_judge
from sim_training.randomisation import Look, find_look
from sim_training.simulator.renderers import Picture
from sim_training.tasks import Task

_MOST_HOLES = 0.3
_FEWEST_PIXELS = 50
_TRIES = 100


def visible_point(
    picture: Picture, geom: int, camera: Pose, lens: Intrinsics, rng: Generator
) -> np.ndarray | None:
    """Where an operator might click: any pixel of a thing, if enough of it shows."""
    pixels = np.argwhere(picture.geoms == geom)
    if len(pixels) < _FEWEST_PIXELS:
        return None
    row, column = pixels[rng.integers(len(pixels))]
    ray = np.array([(column - lens.cx) / lens.fx, (row - lens.cy) / lens.fy, 1])
    return camera.apply(ray * picture.depth[row, column])


class PickEnv(FreeEnv):
    """After `reset`, `target` and `place` are what to tell the policy, and `frame` is its input."""

    def __init__(self, task: Task, *arguments: Any, goal: Goal = "lift", **options: Any) -> None:
        super().__init__(task, *arguments, **options)
        self.scene.use_real_fingers()
        self.table = tabletop_of(task)
        self.table.goal = goal
        if self.spotter is self.renderer:
            let_objects_sleep(self.scene.model)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Scenes are drawn until the camera sees some of the target."""
        rng = np.random.default_rng(seed)
        look: Look | str = (options or {}).get("look", self.look)
        look = find_look(look) if isinstance(look, str) else look
        options = {"look": dataclasses.replace(look, props=False, clutter=False)}
        number = int(rng.integers(2**31)) if seed is None else seed
        for _ in range(_TRIES):
            self.stand_camera(number, rng)
            self.begin(int(rng.integers(2**62)), options)
            if (point := self.point_at(self.table.target, rng)) is not None:
                break
        else:
            raise CggtError("the camera sees no thing in the workspace. Check its pose")
        self.target, self.place = point, self.table.place_point
        self.miscalibrate(rng)
        if self._sensor is not None:
            self._sensor = dataclasses.replace(self._sensor, hole_share=rng.uniform(0, _MOST_HOLES))
        return {}, {}

    def point_at(self, thing: int, rng: Generator) -> np.ndarray | None:
        picture = self.spotter.render_from(self.true_camera, self.lens)
        geom = self.scene.model.geom(f"thing{thing}").id
        return visible_point(picture, geom, self.true_camera, self.lens, rng)

    def observe(self, *, mask: bool = True, camera: Camera | None = None) -> Observation:
        """The `mask` is the target's, in the camera's own pixels."""
        rgb, depth, geoms = self.capture(geoms=mask)
        target = self.scene.model.geom(f"thing{self.table.target}").id
        return {
            "rgb": rgb,
            "depth": depth.clip(0, MAX_DEPTH_METRES),
            "mask": (geoms == target).astype(np.int8),
        }

    def frame(self) -> Frame:
        rgb, depth, _ = self.capture(geoms=False)
        return Frame(rgb, depth, **self.told())


class PickGymEnv(PickEnv):
    """Pick among `things`, or generated shapes. Each `info` holds `target` and `place`, for a
    policy's `reset`, and as `told` the further arguments of its `step`."""

    def __init__(self, things: Sequence[str] = (), **options: Any) -> None:
        super().__init__(to_judge(read_objects(things), 0), **options)
        size = (self.lens.height, self.lens.width)
        self.observation_space = spaces.Dict(
            rgb=spaces.Box(0, 255, (*size, 3), np.uint8),
            depth=spaces.Box(0, MAX_DEPTH_METRES, size, np.float32),
            mask=spaces.MultiBinary(size),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        number = int(self.np_random.integers(2**31)) if seed is None else seed
        super().reset(seed=number, options=options)
        return self.observe(), self._info()

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        seen, reward, terminated, truncated, info = super().step(action)
        return seen, reward, terminated, truncated, info | self._info()

    def _info(self) -> dict[str, Any]:
        return copy.deepcopy({"target": self.target, "place": self.place, "told": self.told()})


def in_cell(task: Task, cell: Cell, **options: Any) -> PickEnv:
    """With a lab's camera, base height, workspace and limits."""
    to_world = Pose(BASE_ON_TABLE.position - (0, 0, cell.table_height))
    box = to_world.apply([cell.workspace.low, cell.workspace.high])
    task = dataclasses.replace(task, workspace=tuple(map(tuple, box)), limits=cell.limits)  # type: ignore[arg-type]
    cameras, height = [to_world @ cell.camera.pose], -cell.table_height
    env = PickEnv(task, cameras=cameras, base_above_table=(height, height), **options)
    env.table.keep_within(box)
    return env
