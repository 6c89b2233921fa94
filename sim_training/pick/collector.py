"""Pick's source of episodes: the student among solid objects, with the synthetic data set."""

from __future__ import annotations

import numpy as np

from policy_core.pick.terms import CONCEPTS, ActorInput
from policy_core.runtime.parts import build_networks, build_policy
from policy_core.spec import Tolerance
from sim_training.collect.collector import spec_for
from sim_training.collect.rollout import Decision, roll_out, training_seed
from sim_training.envs.env import Outcome
from sim_training.envs.free_rig import any_calibration_error
from sim_training.envs.real_arm import BASE_ABOVE_TABLE
from sim_training.learning.episodes import Episode
from sim_training.pick.dataset import ObjectPool, draw_sample
from sim_training.pick.env import pick_env
from sim_training.pick.method import PickSettings
from sim_training.pick.objects.files import read_objects
from sim_training.pick.objects.shapes import generate
from sim_training.pick.task import among
from sim_training.pick.teacher import script
from sim_training.runs.plan import RunPlan

_SOLID_OBJECTS = 9
_SHAPES_A_ROUND = 120
_FULL_ENOUGH = 0.8
_PATIENCE = 5  # Doubts in a row that end an episode.


class PickCollector:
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
        self._policy = build_policy(build_networks(self.spec).eval())

    def state_size(self) -> int:
        return len(ActorInput._fields)

    def collect(self, number: int, weights: dict[str, np.ndarray]) -> list[Episode]:
        self._policy.networks.load_arrays(weights)
        self._steps_done = number * self._plan.steps_per_round
        self._rng = np.random.default_rng([self._settings.seed, number, 0, 0])
        self._pool = ObjectPool.generate(self._rng, _SHAPES_A_ROUND, self._own)
        decisions = self._plan.steps_per_round // 2
        episodes: list[Episode] = []
        while sum(len(episode["reward"]) for episode in episodes) < _FULL_ENOUGH * decisions:
            episodes.append(self._play(max(2, decisions)))
        return episodes

    def _play(self, most: int) -> Episode:
        env, policy, rng = self._env, self._policy, self._rng
        env.scenario.table.goal = "place" if rng.random() < 0.4 else "lift"
        env.rig.calibration_error = any_calibration_error(rng)
        env.begin(training_seed(rng))
        policy.reset(**env.scenario.request())
        teacher_drives = rng.random() > self._plan.progress(self._steps_done)
        decisions = doubts = 0

        def decide(past: np.ndarray, last: Outcome) -> Decision:
            nonlocal decisions, doubts
            out = policy.answer(env.frame())
            decisions, doubts = decisions + 1, (doubts + 1) * bool(out.doubt)
            taught = script(out.frame.actor_input[None])[0].astype("f4")
            action = taught if teacher_drives and out.action[:6].any() else out.action
            noise = rng.normal(0, self._plan.noise(self._steps_done), action.shape)
            action = np.clip(action + noise, -1, 1).astype("f4")
            seen = self._samples() | {"concepts": np.array(list(out.concepts.values()), "f4")}
            is_last = last.succeeded or doubts == _PATIENCE or decisions == most
            return Decision(seen, out.frame.actor_input, out.action, taught, action, is_last)

        return roll_out(decide, self._repeat, np.zeros((0, self.spec.action_size), "f4"))

    def _repeat(self, action: np.ndarray) -> Outcome:
        self._policy.overrule(action)
        first = self._env.advance(action)
        return first if first.reflex else self._env.advance(self._policy.hold())

    def _samples(self) -> dict[str, np.ndarray]:
        count = self._settings.stills_per_moment
        samples = [draw_sample(self._pool, self._rng) for _ in range(count)]
        return {name: np.array([each[name] for each in samples]) for name in samples[0]}
