"""Episodes for a teacher that learns on state. Nothing is drawn.

A round has episodes from the task's own start, then short ones from promising states in replay
or from those of a demonstration, then the demonstrations' own steps.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from sim_training.collect.collector import spec_for
from sim_training.collect.demo_episodes import demo_episode
from sim_training.collect.exploration import HeldActions
from sim_training.collect.rollout import Decision, roll_out, training_seed
from sim_training.collect.state import state_of, teachers_state
from sim_training.demos.files import read_recording
from sim_training.demos.replays import Demonstration, replayable
from sim_training.envs.env import Outcome, TaskEnv
from sim_training.envs.real_arm import BASE_ABOVE_TABLE
from sim_training.learning import restarts
from sim_training.learning.episodes import SHAPED, Episode, not_judged
from sim_training.methods.teacher import StateActor
from sim_training.randomisation import Look, find_look
from sim_training.runs.plan import RunPlan
from sim_training.runs.run_folder import under
from sim_training.runs.task_checks import check_task
from sim_training.simulator.snapshots import Snapshot

_STOCK_ARM, _REAL_ARM = Look("train", ""), Look("deploy", "", real_arm=True)
_RESTART_HELD_SHARE = 0.15
_FAINTEST, _FAINT_WEIGHT = 1e-3, 0.05
_TOP_POWER, _TOP_WEIGHT = 8, 2.0
_DEMOS_A_ROUND = 2
_TRIALS_A_ROUND, _TRIAL_NOISE = 2, 0.1  # They measure the success, with a student's unsteadiness.


class Start(NamedTuple):
    layout: int
    lay: Callable[[], None]
    """Resets the scene with the sizes and fixed places that the snapshot had."""
    snapshot: Snapshot
    past_actions: np.ndarray


def _stretched(episode: Episode) -> Episode:
    """Rewards in the same order, with the faint ones and the best ones apart.

    From afar, robosuite's are flat. And holding an object over its goal earns so much that an
    unsteady policy would do best never to let go.
    """
    rewards = episode["reward"]
    faint = _FAINT_WEIGHT * np.arcsinh(rewards / _FAINTEST)
    return episode | {SHAPED: rewards + faint + _TOP_WEIGHT * rewards.clip(0, 1) ** _TOP_POWER}


class TeacherSource:
    def __init__(self, plan: RunPlan) -> None:
        self._plan, self._settings = plan, plan.settings
        settings, base = plan.settings, plan.base_above_table or BASE_ABOVE_TABLE
        self._env = env = TaskEnv(plan.task, spawn=settings.spawn, base_above_table=base)
        check_task(env.scene)
        self._free = list(env.scene.free_actions(settings.frozen))
        self._no_past = np.zeros((settings.architecture.action_history, len(self._free)), "f4")
        self._unshown = np.full(len(self._free), np.nan, "f4")
        file, count = settings.demos, settings.demos_count
        self._demos = replayable(read_recording(file, count), env) if file else []
        sizes = settings.architecture.model_copy(update={"bottleneck": self.state_size()})
        self.spec = spec_for(plan, env, architecture=sizes, mounting=None, view="state")
        self.actor = StateActor(self.spec)

    def state_size(self) -> int:
        return len(self._state(self._no_past, 0.0))

    def collect(self, number: int, weights: dict[str, np.ndarray]) -> list[Episode]:
        self.actor.load_arrays({name: weights[name] for name in self.actor.state_dict()})
        self._rng = rng = np.random.default_rng([self._settings.seed, number])
        self._steps_done = number * self._plan.steps_per_round
        episodes = [self._from_the_start(explores=False) for _ in range(_TRIALS_A_ROUND)]
        for _ in range(restarts.whole_episodes_a_round(self._settings) - _TRIALS_A_ROUND):
            episodes.append(not_judged(self._from_the_start(explores=True)))
        if self._demos:
            starts = [self._shown_start() for _ in range(restarts.restarts_a_round(self._settings))]
        else:
            starts = self._reached_starts(under(restarts.PREFIX, weights))
        episodes += [not_judged(self._from(start)) for start in starts]
        for index in rng.integers(len(self._demos), size=_DEMOS_A_ROUND) if self._demos else ():
            episodes.append(self._replayed(self._demos[index]))
        return [restarts.with_promise(_stretched(episode)) for episode in episodes]

    def _from_the_start(self, explores: bool) -> Episode:
        rng, collection = self._rng, self._settings.collection
        is_real = find_look(self._settings.look).real_arm and rng.random() >= collection.plain_share
        seed = training_seed(rng)
        self._env.begin(seed, _REAL_ARM if is_real else _STOCK_ARM)
        # A snapshot lacks the commands that are on their way to a real arm.
        layout = restarts.NO_LAYOUT if is_real else seed
        held = self._plan.held_share(self._steps_done) if explores else None
        return self._play(collection.episode_steps, self._no_past, 0.0, layout, held)

    def _reached_starts(self, chosen: dict[str, np.ndarray]) -> list[Start]:
        return [
            Start(
                int(layout),
                partial(self._env.begin, int(layout), _STOCK_ARM),
                Snapshot.from_flat(chosen["snapshot"][index], self._env.scene),
                chosen["past_actions"][index],
            )
            for index, layout in enumerate(chosen.get("layout", ()))
        ]

    def _shown_start(self) -> Start:
        demo = self._demos[self._rng.integers(len(self._demos))]
        step, repeat = (
            self._rng.integers(len(demo.actions)),
            self._settings.architecture.action_repeat,
        )
        past = self._no_past.copy()
        before = demo.actions[:step][::-repeat][: len(past), self._free]
        past[: len(before)] = before
        return Start(restarts.NO_LAYOUT, partial(self._lay, demo), demo.snapshots[step], past)

    def _lay(self, demo: Demonstration) -> None:
        self._env.begin(0, _STOCK_ARM)
        demo.lay()

    def _from(self, start: Start) -> Episode:
        start.lay()
        start.snapshot.restore(self._env.scene)
        reward = self._env.scene.env.reward(np.zeros(self.spec.action_size))
        steps = restarts.RESTART_STEPS
        episode = self._play(steps, start.past_actions, reward, start.layout, _RESTART_HELD_SHARE)
        return episode | {"restarted": np.ones_like(episode["restarted"])}

    def _play(
        self,
        steps: int,
        past: np.ndarray,
        reward: float,
        layout: int,
        held_share: float | None,
    ) -> Episode:
        """Without a `held_share` it is a trial, which hardly explores."""
        env, rng = self._env, self._rng
        hold = HeldActions(len(self._free), held_share or 0, rng)
        noise = self._plan.noise(self._steps_done) * rng.uniform(0.4, 1.6)
        noise = _TRIAL_NOISE if held_share is None else noise

        def decide(past: np.ndarray, last: Outcome) -> Decision:
            state = self._state(past, last.reward)
            own = self.actor.act(state)
            action = hold(np.clip(own + rng.normal(0, noise, len(own)), -1, 1).astype("f4"))
            is_last = last.reflex or env.steps >= steps
            place = self._place(restarts.NO_LAYOUT if is_last or env.is_solved else layout)
            return Decision(place, state, own, self._unshown, action, is_last)

        return roll_out(decide, self._repeat, past, reward)

    def _repeat(self, free_action: np.ndarray) -> Outcome:
        return self._env.repeat(free_action, self._free, self._settings.architecture.action_repeat)

    def _replayed(self, demo: Demonstration) -> Episode:
        self._lay(demo)
        repeat, history = self._settings.architecture.action_repeat, len(self._no_past)
        steps = range(self._rng.integers(repeat), len(demo.actions), repeat)
        place = self._place(restarts.NO_LAYOUT)
        return demo_episode(demo, steps, self._free, history, self._state, lambda own: (place, own))

    def _place(self, layout: int) -> dict[str, np.ndarray]:
        """The columns by which restarts are chosen."""
        return {
            "layout": np.array(layout),
            "snapshot": Snapshot.of(self._env.scene).flat(),
            "solved": np.array(self._env.is_solved),
            "restarted": np.array(False),
        }

    def _state(self, past_actions: np.ndarray, reward: float) -> np.ndarray:
        scene, task = self._env.scene, self._plan.task
        state = state_of(scene, len(task.spatial_concepts), past_actions, reward)
        return teachers_state(state, scene, task, self._settings.frozen)
