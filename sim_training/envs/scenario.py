"""How a task's episodes are set up, and what the policy is asked to do in them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from sim_training.envs.rig import CameraRig
from sim_training.randomisation import Look
from sim_training.simulator.scene import Scene

Lay = Callable[[int | None, Look], Generator]
"""Resets the scene for a seed and a look, and returns the generator that it drew from."""


class Scenario:
    """The usual one: the policy knows its task, and the task declares the mask and the concepts.

    A task whose goal changes from one episode to the next names a subclass in `Task.scenario`.
    """

    def __init__(self, scene: Scene, rig: CameraRig) -> None:
        self.scene, self.rig = scene, rig
        self.concept_names = tuple(scene.task.spatial_concepts)
        self.is_masked = np.append(scene.is_concept_geom, False)
        """For each geom, and last for a pixel that shows none."""

    def begin(self, lay: Lay, look: Look, seed: int | None, rng: Generator) -> None:
        """Lay the scene and stand the camera. `rng` is for an episode that has no seed."""
        self.rig.place(seed, lay(seed, look))

    def request(self) -> dict[str, Any]:
        """What `Policy.reset` is given."""
        return {}

    def concepts(self) -> np.ndarray:
        """The true position of each of `concept_names`."""
        return self.scene.concepts()

    def info(self) -> dict[str, Any]:
        """What Gymnasium's `info` holds beside `success`."""
        return {}
