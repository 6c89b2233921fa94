"""From a game's sentences and names to word indices."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from crl_training.games.base import DIRECTIONS, Game

PAD, UNKNOWN = 0, 1
MAX_WORDS = 64


def split_words(sentence: str) -> list[str]:
    """An empty sentence reads as one unknown word. Words past the limit are not read."""
    plain = unicodedata.normalize("NFC", sentence).lower()
    return re.findall(r"\w+|[^\w\s]", plain)[:MAX_WORDS] or ["<unknown>"]


def list_words(games: Iterable[Game], known: Sequence[str] = ()) -> list[str]:
    """A vocabulary in which the known words keep their places."""
    words = dict.fromkeys(known or ("<pad>", "<unknown>"))
    for game in games:
        found = {word for text in (*game.names, *game.sentences) for word in split_words(text)}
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

    def _encode(self, texts: Sequence[str]) -> Tensor:
        rows = [[self._index.get(word, UNKNOWN) for word in split_words(text)] for text in texts]
        width = max(map(len, rows))
        return torch.tensor([row + [PAD] * (width - len(row)) for row in rows])
