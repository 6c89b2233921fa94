"""Episodes for a teacher that learns on state. Nothing is drawn.

A round has episodes from the task's own start, then short ones from the best states that those
reached or that a demonstration shows, then the demonstrations' own steps.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from policy_core.spec import PolicySpec
from sim_training.demos.files import read_recording
from sim_training.demos.replays import Demonstration, replayable
from sim_training.env import Outcome, TaskEnv
from sim_training.learning.episodes import Episode, Moment, episode_of, not_judged
from sim_training.looks import Look, find_look
from sim_training.looks.real_arm import BASE_ABOVE_TABLE
from sim_training.methods.teacher import StateActor
from sim_training.runs.collector import FIRST_TRAINING_SEED
from sim_training.runs.exploration import HeldActions
from sim_training.runs.plan import RunPlan
from sim_training.runs.shown import shown_episode
from sim_training.runs.state import state_of
from sim_training.simulator.snapshots import Snapshot

_STOCK_ARM, _REAL_ARM = Look("train", ""), Look("deploy", "", real_arm=True)
_RESTARTS_AN_EPISODE = 3
_PREFERENCE = 0.1  # With this share of the rewards' range more, a start is e times as likely.
_DEMOS_A_ROUND = 2
_TRIALS_A_ROUND, _TRIAL_NOISE = 2, 0.1  # They measure the success, with a student's unsteadiness.


class Start(NamedTuple):
    reward: float
    lay: Callable[[], None]
    """Resets the scene with the sizes and fixed places that the snapshot had."""
    snapshot: Snapshot
    past_actions: np.ndarray


class TeacherSource:
    def __init__(self, plan: RunPlan) -> None:
        self._plan, self._settings = plan, plan.settings
        settings, base = plan.settings, plan.base_above_table or BASE_ABOVE_TABLE
        self._env = env = TaskEnv(plan.task, spawn=settings.spawn, base_above_table=base)
        self._free = list(env.scene.free_actions(settings.frozen))
        self._no_past = np.zeros((settings.architecture.action_history, len(self._free)), "f4")
        self._unshown = np.full(len(self._free), np.nan, "f4")
        self._demos = replayable(read_recording(settings.demos), env) if settings.demos else []
        self.spec = PolicySpec(
            task=plan.task.name,
            camera=env.camera,
            depth_range=plan.depth_range,
            concepts=(),
            action_size=env.scene.action_size,
            free_actions=tuple(self._free),
            architecture=settings.architecture.model_copy(update={"bottleneck": self.state_size()}),
            view="state",
            networks="state",
        )
        self.actor = StateActor(self.spec)

    def state_size(self) -> int:
        return len(self._state(self._no_past, 0.0))

    def collect(self, number: int, weights: dict[str, np.ndarray]) -> list[Episode]:
        self.actor.load_state_dict({k: torch.from_numpy(v) for k, v in weights.items()})
        self._rng = rng = np.random.default_rng([self._settings.seed, number])
        self._steps_done = number * self._plan.steps_per_round
        self._starts: list[Start] = []
        collection = self._settings.collection
        restarted = int(collection.episodes_per_round * self._settings.teaching.restart_share)
        whole = collection.episodes_per_round - restarted
        episodes = [self._from_the_start(explores=False) for _ in range(_TRIALS_A_ROUND)]
        for _ in range(whole - _TRIALS_A_ROUND):
            episodes.append(not_judged(self._from_the_start(explores=True)))
        for _ in range(restarted * _RESTARTS_AN_EPISODE):
            if self._demos or self._starts:
                start = self._shown_start() if self._demos else self._reached_start()
                steps = collection.episode_steps // _RESTARTS_AN_EPISODE
                episodes.append(not_judged(self._from(start, steps)))
        for index in rng.integers(len(self._demos), size=_DEMOS_A_ROUND) if self._demos else ():
            episodes.append(self._replayed(self._demos[index]))
        return episodes

    def _from_the_start(self, explores: bool) -> Episode:
        rng, collection = self._rng, self._settings.collection
        is_real = find_look(self._settings.look).real_arm and rng.random() >= collection.plain_share
        seed = int(rng.integers(FIRST_TRAINING_SEED, 2**62))
        lay = partial(self._env.begin, seed, {"look": _REAL_ARM if is_real else _STOCK_ARM})
        lay()
        # A snapshot lacks the commands that are on their way to a real arm.
        kept = None if is_real else lay
        return self._play(collection.episode_steps, self._no_past, 0.0, kept, explores)

    def _reached_start(self) -> Start:
        rewards = np.array([start.reward for start in self._starts])
        chances = np.exp((rewards - rewards.max()) / (_PREFERENCE * np.ptp(rewards) + 1e-9))
        return self._starts[self._rng.choice(len(rewards), p=chances / chances.sum())]

    def _shown_start(self) -> Start:
        demo = self._demos[self._rng.integers(len(self._demos))]
        step, repeat = (
            self._rng.integers(len(demo.actions)),
            self._settings.architecture.action_repeat,
        )
        past = self._no_past.copy()
        before = demo.actions[:step][::-repeat][: len(past), self._free]
        past[: len(before)] = before
        return Start(0.0, partial(self._lay, demo), demo.snapshots[step], past)

    def _lay(self, demo: Demonstration) -> None:
        self._env.begin(0, {"look": _STOCK_ARM})
        demo.lay()

    def _from(self, start: Start, steps: int) -> Episode:
        start.lay()
        start.snapshot.restore(self._env.scene)
        reward = self._env.scene.env.reward(np.zeros(self.spec.action_size))
        return self._play(steps, start.past_actions, reward, start.lay, explores=True)

    def _play(
        self,
        steps: int,
        past: np.ndarray,
        reward: float,
        lay: Callable[[], None] | None,
        explores: bool,
    ) -> Episode:
        env, rng, plan = self._env, self._rng, self._plan
        hold = HeldActions(len(self._free), plan.held_share(self._steps_done) * explores, rng)
        noise = plan.noise(self._steps_done) * rng.uniform(0.4, 1.6) if explores else _TRIAL_NOISE
        moments, last = [], Outcome(reward, False, False)
        while True:
            state = self._state(past, last.reward)
            own = self.actor.act(state)
            action = hold(np.clip(own + rng.normal(0, noise, len(own)), -1, 1).astype("f4"))
            done = last.reflex or env.steps >= steps
            if lay and not (self._demos or done or env.is_solved):
                self._starts.append(Start(last.reward, lay, Snapshot.of(env.scene), past))
            outcome = Outcome(0.0, False, False) if done else self._repeat(action)
            earned = np.float32(outcome.reward)
            moments.append(Moment({}, state, past, own, self._unshown, action, earned, *last[1:]))
            if done:
                return episode_of(moments)
            past, last = np.vstack([action, past])[:-1], outcome

    def _repeat(self, free_action: np.ndarray) -> Outcome:
        return self._env.repeat(free_action, self._free, self._settings.architecture.action_repeat)

    def _replayed(self, demo: Demonstration) -> Episode:
        self._lay(demo)
        repeat, history = self._settings.architecture.action_repeat, len(self._no_past)
        shown = demo.show(range(self._rng.integers(repeat), len(demo.actions), repeat))
        return shown_episode(shown, self._free, history, self._state, lambda action: ({}, action))

    def _state(self, past_actions: np.ndarray, reward: float) -> np.ndarray:
        concepts = len(self._plan.task.spatial_concepts)
        return state_of(self._env.scene, concepts, past_actions, reward)
