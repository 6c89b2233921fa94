"""The usual source of episodes, from a camera that stands somewhere new for each episode."""

from __future__ import annotations

import numpy as np

from policy_core.free_view.policy import FreeViewPolicy
from sim_training.collect.collector import Collector
from sim_training.envs.env import Observation
from sim_training.envs.free_env import LENS, WORST_CALIBRATION, FreeEnv
from sim_training.tasks import Task


class FreeCollector(Collector):
    env: FreeEnv
    policy: FreeViewPolicy

    def make_env(self, task: Task) -> FreeEnv:
        return FreeEnv(
            task,
            lens=LENS.resized(LENS.width // 2, LENS.height // 2),  # The view reads no more.
            image_size=self.settings.architecture.image_size,
            spawn=self.settings.spawn,
        )

    def begin(self) -> Observation:
        self.env.calibration = tuple(self.rng.random() * np.array(WORST_CALIBRATION))
        return super().begin()

    def observe(self) -> Observation:
        """A run has too few episodes to show enough cameras, so each new layout has its own."""
        last_action_began = self.env.steps - self.spec.architecture.action_repeat
        if last_action_began < self.settings.collection.shuffle_steps:
            self.env.stand_camera(0, self.rng)
            self.env.forget()
            self.policy.forget_points()
            self.env.miscalibrate(self.rng)
        return super().observe()
