"""Teaches a student from demonstrations alone, each replayed in many looks."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sim_training.collect.collector import Collector
from sim_training.collect.demo_episodes import demo_episode
from sim_training.demos.files import read_recording
from sim_training.demos.replays import Demonstration, replayable
from sim_training.learning.episodes import Episode
from sim_training.randomisation import Look
from sim_training.runs.plan import RunPlan

_OWN_SHARE = 0.4


class DemoCollector(Collector):
    """In some episodes the student drives. Those teach it only to see, and show how it is doing."""

    def __init__(self, plan: RunPlan) -> None:
        super().__init__(plan)
        recording = read_recording(plan.settings.demos or "", plan.settings.demos_count)
        self._demos = replayable(recording, self.env)

    def make_look(self, name: str) -> Look:
        """The recorded states are those of robosuite's own arm."""
        return replace(super().make_look(name), real_arm=False)

    def teacher_drives(self) -> bool:
        return False

    def play(self) -> Episode:
        if self.rng.random() < _OWN_SHARE:
            return super().play()
        return self._replayed(self._demos[self.rng.integers(len(self._demos))])

    def _replayed(self, demo: Demonstration) -> Episode:
        """A long one is cut to an episode's length, anywhere."""
        self.begin()
        demo.lay()
        self.env.renderer.refresh()
        sizes = self.settings.architecture
        length, repeat = self.settings.collection.episode_steps, sizes.action_repeat
        spare = max(0, len(demo.actions) - length)
        first = np.clip(self.rng.integers(-length // 2, spare + length // 2), 0, spare)
        steps = range(first + self.rng.integers(repeat), len(demo.actions), repeat)
        steps = steps[: length // repeat + 1]
        return demo_episode(demo, steps, self._free, sizes.action_history, self.state, self._see)

    def _see(self, action: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        seen = self.observe()
        out = self.answer(seen)
        self.commit(action)
        return self.columns(seen, out), out.action[self._free]
