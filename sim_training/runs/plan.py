"""What one run trains, and its schedule."""

from __future__ import annotations

import dataclasses
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from policy_core.errors import InputError
from policy_core.geometry.camera import Camera
from policy_core.io.cell import Cell
from sim_training.demos.files import read_recording
from sim_training.learning.replay import Replay
from sim_training.randomisation import find_look
from sim_training.runs.resolution import departures
from sim_training.runs.views import VIEWS
from sim_training.settings import Settings
from sim_training.tasks import Task

_BASE_HEIGHTS = (-0.05, 0.25)
_BYTES_A_PIXEL = 6  # Colour, depth and the true mask.


@dataclass(frozen=True)
class RunPlan:
    """A task and resolved settings, from which follow the rounds, the updates and the noise."""

    task: Task
    recipe: str
    settings: Settings
    camera: Camera | None = None
    """A real cell's camera, in place of the task's."""
    base_above_table: tuple[float, float] | None = None
    learned_teacher: Path | None = None
    """Its checkpoint, once it has learned."""
    twin: Task | None = None
    """The task as a real cell was measured to be, in which most episodes are played."""

    def for_cell(self, cell: Cell) -> RunPlan:
        """The same run, for a real cell's camera, table, workspace and limits."""
        from sim_training.runs.cell import task_in_cell

        if not VIEWS[self.settings.view].takes_cell:
            raise InputError(
                f"a {self.settings.view} view is trained for every cell. Leave out --cell"
            )
        if self.task.workspace is None:
            raise InputError(
                f"{self.task.name} has no workspace for one arm at a table. Leave out --cell"
            )
        if self.settings.demos:
            raise InputError("demonstrations use robosuite's own arm and table. Leave out --cell")
        if not find_look(self.settings.look).real_arm:
            raise InputError("--cell needs --look deploy, which has the cell's safety filter")
        if not _BASE_HEIGHTS[0] <= -cell.table_height <= _BASE_HEIGHTS[1]:
            raise InputError(
                f"table_height must lie between {-_BASE_HEIGHTS[1]} and {-_BASE_HEIGHTS[0]}"
            )
        task = task_in_cell(self.task, self.settings, cell)
        base = (round(-cell.table_height - 0.005, 4), round(-cell.table_height + 0.005, 4))
        return dataclasses.replace(self, task=task, camera=task.camera, base_above_table=base)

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
        return self.task.depth_range_from((self.camera or self.task.camera).position)

    def check_can_run(self) -> None:
        """On this machine."""
        self.check_has_updates()
        self._check_memory()

    def check_has_updates(self) -> None:
        collection, last = self.settings.collection, self.rounds - 1
        rounds = range(last, max(0, last - math.ceil(collection.steps_per_update)), -1)
        if not any(map(self.updates, rounds)):
            raise InputError(
                f"a run of {self.settings.steps} steps would end with no update: learning begins "
                f"in the first round of {self.steps_per_round} after collection.random_steps, "
                f"which is {collection.random_steps}"
            )

    def _check_memory(self) -> None:
        collection = self.settings.collection
        frames_bytes = self.most_frames * _BYTES_A_PIXEL * self.settings.architecture.image_size**2
        needed = min(collection.replay_gigabytes, frames_bytes / 2**30)
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
        if needed > memory:
            raise InputError(
                f"replay would grow to {needed:.0f} GB, and this machine has {memory:.0f}. "
                "Lower collection.replay_gigabytes"
            )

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
        cell = {
            "cell_workspace": np.array(self.task.workspace).tolist(),
            "cell_limits": self.task.limits.model_dump(mode="json"),
        }
        demos, count = self.settings.demos, self.settings.demos_count
        shown = {"demos_sha256": read_recording(demos, count).fingerprint} if demos else {}
        return (
            shown
            | self.settings.fingerprints()
            | {
                "task": self.task.name,
                "recipe": self.recipe,
                "settings": self.settings.model_dump(mode="json"),
                "departures_from_paper": departures(self.task, self.settings),
                "cell_camera": self.camera and self.camera.model_dump(mode="json"),
                "cell_base_above_table": self.base_above_table and list(self.base_above_table),
            }
            | (cell if self.base_above_table else {})
        )
