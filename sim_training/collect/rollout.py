"""The one loop that turns decisions into an episode: lines 9 to 12 of Algorithm 1."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sim_training.envs.env import Outcome
from sim_training.learning.episodes import Episode, Transition, episode_of

FIRST_TRAINING_SEED = 2**32
"""Evaluation's seeds are smaller, so no training episode is one of its episodes."""
_PADDING = Outcome(0.0, False, False)


class Decision(NamedTuple):
    """What a source makes of one frame. All but the last field are a `Transition`'s."""

    seen: dict[str, np.ndarray]
    state: np.ndarray
    policy_action: np.ndarray
    teacher_action: np.ndarray
    action: np.ndarray
    is_last: bool


def roll_out(
    decide: Callable[[np.ndarray, Outcome], Decision],
    act: Callable[[np.ndarray], Outcome],
    past_actions: np.ndarray,
    reward: float = 0.0,
) -> Episode:
    """Decide and act in turn, until a decision is the last or a reflex stops the arm.

    `decide` is given the past actions, newest first, and the outcome of the newest. The last two
    arguments are what came before the episode.
    """
    transitions, last = [], Outcome(reward, False, False)
    while True:
        seen, state, own, taught, action, is_last = decide(past_actions, last)
        is_last = is_last or last.reflex
        outcome = _PADDING if is_last else act(action)
        actions, earned = (past_actions, own, taught, action), np.float32(outcome.reward)
        transitions.append(Transition(seen, state, *actions, earned, last.succeeded, last.reflex))
        if is_last:
            return episode_of(transitions)
        past_actions, last = np.vstack([action, past_actions])[:-1], outcome


def training_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(FIRST_TRAINING_SEED, 2**62))
