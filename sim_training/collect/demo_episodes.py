"""A demonstration's steps as an episode."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from sim_training.collect.rollout import Decision, roll_out
from sim_training.demos.replays import Demonstration
from sim_training.envs.env import Outcome
from sim_training.learning.episodes import Episode, not_judged


def demo_episode(
    demo: Demonstration,
    steps: range,
    free: list[int],
    history: int,
    state: Callable[[np.ndarray, float], np.ndarray],
    see: Callable[[np.ndarray], tuple[dict[str, np.ndarray], np.ndarray]],
) -> Episode:
    """`see` is told each step's action, and returns the frame's columns and the learner's own."""
    replay = demo.show(steps)
    shown = next(replay)

    def decide(past: np.ndarray, last: Outcome) -> Decision:
        action = shown.action[free]
        columns, own = see(action)
        is_last = shown.step == steps[-1]
        return Decision(columns, state(past, last.reward), own, action, action, is_last)

    def act(action: np.ndarray) -> Outcome:
        nonlocal shown
        shown = next(replay)
        return Outcome(shown.reward, False, False)

    return not_judged(roll_out(decide, act, np.zeros((history, len(free)), "f4"), shown.reward))
