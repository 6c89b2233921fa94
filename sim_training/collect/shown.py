"""A demonstration's steps as an episode."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from sim_training.demos.replays import Shown
from sim_training.learning.episodes import Episode, Transition, episode_of, not_judged


def shown_episode(
    steps: Iterable[Shown],
    free: list[int],
    history: int,
    state: Callable[[np.ndarray, float], np.ndarray],
    see: Callable[[np.ndarray], tuple[dict[str, np.ndarray], np.ndarray]],
) -> Episode:
    """`see` is told each step's action, and returns the frame's columns and the learner's own."""
    past = np.zeros((history, len(free)), np.float32)
    moments: list[Transition] = []
    for shown in steps:
        if moments:
            moments[-1] = moments[-1]._replace(reward=np.float32(shown.reward))
        action = shown.action[free]
        (columns, own), known = see(action), state(past, shown.reward)
        moments.append(
            Transition(columns, known, past, own, action, action, np.float32(0), False, False)
        )
        past = np.vstack([action, past])[:-1]
    return not_judged(episode_of(moments))
