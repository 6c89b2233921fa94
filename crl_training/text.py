"""From a game's sentences and names to word indices."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from crl_training.games.base import DIRECTIONS, Game
from crl_training.sentences import split_words

PAD, UNKNOWN = 0, 1


def list_words(games: Iterable[Game], known: Sequence[str] = ()) -> list[str]:
    """A vocabulary in which the known words keep their places."""
    words = dict.fromkeys(known or ("<pad>", "<unknown>"))
    for game in games:
        found = {word for text in game.phrases() for word in split_words(text)}
        words |= dict.fromkeys(sorted(found))
    return list(words)


class Corpus:
    """All that a game can say, as a vocabulary reads it."""

    def __init__(self, game: Game, words: Sequence[str]) -> None:
        self._index = {word: index for index, word in enumerate(words)}
        self.written = tuple(game.sentences)
        self.sentences, self.names = self._encode(game.sentences), self._encode(game.names)
        self.side, self.opens_with_goal = game.side, game.opens_with_goal
        self.directions = [list(DIRECTIONS).index(action) for action in game.actions]

    def of(self, sentences: Sequence[str], side: int) -> Corpus:
        """The same vocabulary and names, for other sentences."""
        other = copy.copy(self)
        other.written, other.sentences, other.side = tuple(sentences), self._encode(sentences), side
        return other

    def _encode(self, texts: Sequence[str]) -> Tensor:
        rows = [[self._index.get(word, UNKNOWN) for word in split_words(text)] for text in texts]
        width = max(map(len, rows))
        return torch.from_numpy(np.array([row + [PAD] * (width - len(row)) for row in rows]))
