"""The top-down Pick's source of episodes: its actor on true concepts, with synthetic samples."""

from __future__ import annotations

import numpy as np
import torch

from policy_core.pick.terms import CONCEPTS
from policy_core.pick.top_down.terms import ActorInput
from policy_core.runtime.parts import build_networks
from policy_core.spec import Tolerance
from sim_training.collect.collector import spec_for
from sim_training.collect.rollout import Decision, roll_out, training_seed
from sim_training.envs.env import Outcome
from sim_training.envs.real_arm import BASE_ABOVE_TABLE
from sim_training.learning.episodes import Episode
from sim_training.pick.env import pick_env
from sim_training.pick.objects.files import read_objects
from sim_training.pick.objects.shapes import generate
from sim_training.pick.settings import PickSettings
from sim_training.pick.task import among
from sim_training.pick.top_down.dataset import ObjectPool, draw_sample
from sim_training.pick.top_down_teacher import script, true_input
from sim_training.runs.plan import RunPlan

_SOLID_OBJECTS = 9
_SHAPES_A_ROUND = 120
_FULL_ENOUGH = 0.8


class TopDownCollector:
    """Each round has about the same number of decisions, in as many episodes as that takes."""

    def __init__(self, plan: RunPlan) -> None:
        assert isinstance(plan.settings, PickSettings)
        self._plan, self._settings = plan, plan.settings
        self._own = read_objects(self._settings.things)
        rng = np.random.default_rng(plan.settings.seed)
        targets = self._own or [generate(rng) for _ in range(_SOLID_OBJECTS)]
        self._env = pick_env(among(targets, rng), look=plan.settings.look)
        tolerance = Tolerance(base_above_table=BASE_ABOVE_TABLE)
        self.spec = spec_for(plan, self._env, concepts=CONCEPTS, tolerance=tolerance)
        self._networks = build_networks(self.spec).eval()

    def state_size(self) -> int:
        return len(ActorInput._fields)

    def collect(self, number: int, weights: dict[str, np.ndarray]) -> list[Episode]:
        self._networks.load_arrays(weights)
        self._steps_done = number * self._plan.steps_per_round
        self._rng = np.random.default_rng([self._settings.seed, number, 0, 0])
        self._pool = ObjectPool.generate(self._rng, _SHAPES_A_ROUND, self._own)
        decisions = self._plan.steps_per_round // 2
        episodes: list[Episode] = []
        while sum(len(episode["reward"]) for episode in episodes) < _FULL_ENOUGH * decisions:
            episodes.append(self._play(max(2, decisions)))
        return episodes

    def _play(self, most: int) -> Episode:
        env, rng = self._env, self._rng
        env.scenario.table.goal = "place" if rng.random() < 0.4 else "lift"
        env.begin(training_seed(rng))
        teacher_drives, decisions = rng.random() > self._plan.progress(self._steps_done), 0

        def decide(past: np.ndarray, last: Outcome) -> Decision:
            nonlocal decisions
            state, decisions = true_input(env.scene), decisions + 1
            with torch.inference_mode():
                own = self._networks.actor(torch.from_numpy(state[None]))[0].numpy()
            taught = script(state[None])[0].astype("f4")
            noise = rng.normal(0, self._plan.noise(self._steps_done), own.shape)
            action = np.clip((taught if teacher_drives else own) + noise, -1, 1).astype("f4")
            concepts = np.resize(env.scenario.concepts(), (len(CONCEPTS), 3))
            seen, is_last = self._samples() | {"concepts": concepts}, decisions == most
            return Decision(seen, state, own, taught, action, is_last or last.succeeded)

        def repeat(action: np.ndarray) -> Outcome:
            return env.repeat(action, list(range(len(action))), 2)

        return roll_out(decide, repeat, np.zeros((0, self.spec.action_size), "f4"))

    def _samples(self) -> dict[str, np.ndarray]:
        count = self._settings.stills_per_moment
        samples = [draw_sample(self._pool, self._rng) for _ in range(count)]
        return {name: np.array([each[name] for each in samples]) for name in samples[0]}
