"""Hides entities' names from the values, so that a role is read from the rest of the sentence.

In Messenger's training games a name hints at its role, and in the others it misleads.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from crl_training.models.base import Episodes
from crl_training.text import UNKNOWN

_MOST_NAMES = 128
_NEARLY_ALWAYS = 0.9


class NameFilter(nn.Module):
    """A word counts as a name if one symbol is nearly always on the board when it is said."""

    said: Tensor
    said_with: Tensor

    def __init__(self, words: int) -> None:
        super().__init__()
        self.register_buffer("said", torch.zeros(words))
        self.register_buffer("said_with", torch.zeros(words, _MOST_NAMES))

    def count(self, episodes: Episodes) -> None:
        tokens = episodes.corpus.sentences[episodes.text].flatten(1)
        is_said = torch.zeros(len(tokens), len(self.said)).scatter_(1, tokens, 1)
        is_present = torch.zeros(len(tokens), _MOST_NAMES).scatter_(1, episodes.names, 1)
        self.said += is_said.sum(0)
        self.said_with += is_said.T @ is_present

    def forward(self, tokens: Tensor) -> Tensor:
        is_name = self.said_with.amax(1) > _NEARLY_ALWAYS * self.said
        return tokens.masked_fill(is_name[tokens], UNKNOWN)
