"""What replay stores, and what it asks of whoever makes it."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from policy_core.spec import PolicySpec

Episode = dict[str, np.ndarray]
"""Arrays with a row for each `Transition`. The last row's action and reward are padding."""
SHAPED = "shaped_reward"
"""Where an episode has this column, the critic learns from it in place of the reward."""
UNKNOWN_PIXEL = 2
"""In a `true_mask`, a pixel without a label. A concept or an action without one is NaN."""
_NOT_JUDGED = "not_judged"


class Transition(NamedTuple):
    """One frame, the action taken from it, and what that earned."""

    seen: dict[str, np.ndarray]
    """The networks' input and its labels. The usual sampler reads `rgb`, `depth_mm`, `true_mask`
    and `concepts`."""
    state: np.ndarray
    """What a critic on state knows."""
    past_actions: np.ndarray
    policy_action: np.ndarray
    teacher_action: np.ndarray
    """NaN where the teacher has nothing to say."""
    action: np.ndarray
    reward: np.float32
    succeeded: bool
    ended: bool
    """Nothing follows from this frame, as it would from one at a time limit."""


def episode_of(transitions: list[Transition]) -> Episode:
    """A column for each field, and for each entry of `seen`."""
    rows = [each.seen | each._asdict() for each in transitions]
    return {name: np.array([row[name] for row in rows]) for name in rows[0] if name != "seen"}


def not_judged(episode: Episode) -> Episode:
    """One that says nothing of how the learner is doing, as a demonstration does not."""
    return episode | {_NOT_JUDGED: np.ones(len(episode["reward"]), bool)}


def is_judged(episode: Episode) -> bool:
    return _NOT_JUDGED not in episode


def for_replay(episode: Episode) -> Episode:
    return {name: column for name, column in episode.items() if name != _NOT_JUDGED}


class EpisodeSource(Protocol):
    """Built from the run's plan, in a process of its own."""

    spec: PolicySpec
    """Of the policy that its episodes can train."""

    def state_size(self) -> int: ...

    def collect(self, number: int, weights: dict[str, np.ndarray]) -> list[Episode]:
        """A round. It may depend only on these two, or a resumed run would differ."""
