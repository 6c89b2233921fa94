"""The usual source of episodes, from a camera that stands somewhere new for each episode."""

from __future__ import annotations

from policy_core.free_view.policy import FreeViewPolicy
from policy_core.spec import PolicySpec
from sim_training.collect.collector import Collector
from sim_training.envs.env import Observation, TaskEnv
from sim_training.envs.free_rig import LENS, any_calibration_error
from sim_training.free_view.rig import FreeViewRig


class FreeViewCollector(Collector):
    env: TaskEnv[FreeViewRig]
    policy: FreeViewPolicy

    def make_rig(self) -> FreeViewRig:
        # The view reads no more pixels than these.
        return FreeViewRig(lens=LENS.resized(LENS.width // 2, LENS.height // 2))

    def make_spec(self, concepts: tuple[str, ...]) -> PolicySpec:
        return super().make_spec(concepts).model_copy(update={"view": "free"})

    def begin(self) -> Observation:
        self.env.rig.calibration_error = any_calibration_error(self.rng)
        return super().begin()

    def observe(self) -> Observation:
        """A run has too few episodes to show enough cameras, so each new layout has its own."""
        last_action_began = self.env.steps - self.spec.architecture.action_repeat
        if last_action_began < self.settings.collection.shuffle_steps:
            self.env.rig.place(0, self.rng)
            self.policy.forget_points()
        return super().observe()
