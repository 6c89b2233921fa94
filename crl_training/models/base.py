"""What PPO needs of a model: it reads an episode's text once, and then acts at each step."""

from __future__ import annotations

import abc
from typing import Any, NamedTuple

from torch import Tensor, nn

from crl_training.text import Corpus
from crl_training.tracking import Frames

ACTIONS = 5


class Episodes(NamedTuple):
    """What stays the same through each episode of a batch."""

    corpus: Corpus
    text: Tensor
    names: Tensor
    noise: Tensor
    """For each entity's bottlenecks. It is kept, so that an update meets the policy that acted."""

    def select(self, rows: Tensor) -> Episodes:
        return Episodes(self.corpus, self.text[rows], self.names[rows], self.noise[rows])


class Decision(NamedTuple):
    logits: Tensor
    value: Tensor
    losses: dict[str, Tensor]
    """The model's own, by the name of the setting that weighs each."""


class Agent(nn.Module, abc.ABC):
    noise_size = 0

    def prepare(self, corpus: Corpus) -> None:
        """Work that is done once for a game's text, and is no part of a training budget."""

    @abc.abstractmethod
    def read(self, episodes: Episodes) -> Any: ...

    @abc.abstractmethod
    def decide(self, reading: Any, frames: Frames) -> Decision: ...


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def weigh(scores: Tensor, allowed: Tensor) -> Tensor:
    """A softmax over the allowed entries of the last axis."""
    return scores.masked_fill(~allowed, -1e9).softmax(-1)


class Pool(nn.Module):
    """A mean of tokens, with learned weights."""

    def __init__(self, width: int, sharpness: float = 1) -> None:
        super().__init__()
        self.score, self._sharpness = nn.Linear(width, 1), sharpness

    def forward(self, tokens: Tensor, is_word: Tensor) -> Tensor:
        scores = self._sharpness * self.score(tokens)[..., 0]
        return (weigh(scores, is_word)[..., None] * tokens).sum(-2)
