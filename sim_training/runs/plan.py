"""What one run trains, and its schedule."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from policy_core.camera import Camera
from policy_core.cell import Cell
from policy_core.errors import InputError
from sim_training.learning.replay import Replay
from sim_training.looks import find_look
from sim_training.runs.resolution import departures
from sim_training.settings import Settings
from sim_training.tasks import Task

_BASE_HEIGHTS = (-0.05, 0.25)


@dataclass(frozen=True)
class RunPlan:
    """A task and resolved settings, from which follow the rounds, the updates and the noise."""

    task: Task
    recipe: str
    settings: Settings
    camera: Camera | None = None
    """A real cell's camera, in place of the task's."""
    base_above_table: tuple[float, float] | None = None

    def for_cell(self, cell: Cell) -> RunPlan:
        """The same run, for a real cell's camera and table."""
        from sim_training.simulator.scene import Scene

        mounting = Scene(self.task).mounting
        if mounting is None:
            raise InputError(
                f"{self.task.name} has no workspace for one arm at a table, so takes no --cell"
            )
        if not find_look(self.settings.look).real_arm:
            raise InputError(
                "--cell needs --look deploy, which moves the base to the cell's height"
            )
        if not _BASE_HEIGHTS[0] <= -cell.table_height <= _BASE_HEIGHTS[1]:
            raise InputError(
                f"table_height must lie between {-_BASE_HEIGHTS[1]} and {-_BASE_HEIGHTS[0]}"
            )
        camera = cell.camera_in_world(mounting, self.task.camera.fovy)
        lens = camera.intrinsics(100)
        for name, point in {
            "home pose": mounting.home_position,
            "table's centre": (0, 0, mounting.table_z),
        }.items():
            seen = camera.optical_pose.inverse().apply(point)
            if seen[2] < 0.2 or np.abs(lens.project(seen) - lens.cx).max() > 50:
                raise InputError(
                    f"the {name} is outside the central {camera.fovy:g} degrees of the camera"
                )
        base = (round(-cell.table_height - 0.005, 4), round(-cell.table_height + 0.005, 4))
        return dataclasses.replace(self, camera=camera, base_above_table=base)

    @property
    def steps_per_round(self) -> int:
        return self.settings.collection.episodes_per_round * self.settings.collection.episode_steps

    @property
    def rounds(self) -> int:
        return math.ceil(self.settings.steps / self.steps_per_round)

    @property
    def most_frames(self) -> int:
        collection, repeat = self.settings.collection, self.settings.architecture.action_repeat
        return (
            self.rounds * collection.episodes_per_round * (collection.episode_steps // repeat + 2)
        )

    @property
    def depth_range(self) -> tuple[float, float]:
        """The task's range, moved by as much as the camera is further from the workspace."""
        near, far = self.task.depth_range
        if self.camera is None or self.task.workspace is None:
            return near, far
        centre = np.mean(self.task.workspace, axis=0)
        further = math.dist(self.camera.position, centre) - math.dist(
            self.task.camera.position, centre
        )
        return max(0.1, near + further), far + further

    def new_replay(self) -> Replay:
        learning = self.settings.learning
        return Replay(
            self.settings.collection.replay_gigabytes,
            self.most_frames,
            self.settings.architecture.frames,
            learning.return_steps,
            learning.discount,
        )

    def progress(self, steps: int) -> float:
        return min(1.0, steps / self.settings.collection.noise_steps)

    def noise(self, steps: int) -> float:
        first, last = self.settings.collection.first_noise, self.settings.collection.last_noise
        return first + (last - first) * self.progress(steps)

    def held_share(self, steps: int) -> float:
        return self.settings.collection.held_share * (1 - 0.75 * self.progress(steps))

    def updates(self, number: int) -> int:
        """How many updates run while round `number` is collected."""
        collection = self.settings.collection
        if number * self.steps_per_round < collection.random_steps:
            return 0
        per_round = self.steps_per_round / collection.steps_per_update
        return int((number + 1) * per_round) - int(number * per_round)

    def describe(self) -> dict[str, Any]:
        return {
            "task": self.task.name,
            "recipe": self.recipe,
            "settings": self.settings.model_dump(mode="json"),
            "departures_from_paper": departures(self.task, self.settings),
            "cell_camera": self.camera and self.camera.model_dump(mode="json"),
            "cell_base_above_table": self.base_above_table and list(self.base_above_table),
        }
