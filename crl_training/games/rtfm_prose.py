"""RTFM with its document as one string, written anew for each episode from a wide grammar."""

from __future__ import annotations

import functools
import random
import re
from collections.abc import Iterable, Sequence

import numpy as np

from crl_training.errors import choose
from crl_training.games import rtfm_grammar as grammar
from crl_training.games import rtfm_text as words
from crl_training.games.rtfm import Rtfm
from crl_training.sentences import split_sentences

_FAMILIES = {
    "train": grammar.TRAIN,
    "held-out": grammar.TRAIN,
    "val": grammar.VAL,
    "test": grammar.TEST,
}
_SENTENCES = 9  # The goal, seven statements and an aside.
_JOINS = ((", ", ", "), (", ", ", "), (", ", " and "), (", ", " or "), (" ", " "), (" / ", " / "))
_STOPS, _STRAYS = "......!;", ",,--:\"'()*?"
_STOP_LOST, _STRAY, _ASIDE = 0.05, 0.03, 0.2
# In training alone: the most words of a document that are made up, and how often its tail is cut.
_MOST_MADE_UP, _CUT, _LONGEST_CUT = 1.0, 0.1, 10
_MADE_UP = [f"{a}{b}{c}" for a in ("zr", "vl", "qu") for b in "aeiou" for c in ("mp", "x", "ff")]


@functools.cache
def _choices(wording: str) -> list[list[list[str]]]:
    """For each place in a wording, the runs of words that may stand there."""
    places = re.findall(r"\(([^()]*)\)|([^()]+)", wording.removesuffix("."))
    return [[each.split() for each in (options or fixed).split("|")] for options, fixed in places]


class Writer:
    """Writes one episode's text."""

    def __init__(self, split: str, seed: int) -> None:
        self._families, self._rng = list(_FAMILIES[split].values()), random.Random(seed)
        self._is_training = split == "train"
        self._made_up = self._is_training * max(self._rng.uniform(-0.3, _MOST_MADE_UP), 0)

    def text(self, team: str, weaknesses: dict[str, list[str]], teams: dict[str, list[str]]) -> str:
        rng, families = self._rng, self._families
        statements = [
            *(self._say(rng.choice(families).weaknesses, *fact) for fact in weaknesses.items()),
            *(self._say(rng.choice(families).memberships, *fact) for fact in teams.items()),
            *([self._say(grammar.ASIDES)] if rng.random() < _ASIDE else ()),
        ]
        rng.shuffle(statements)
        document = " ".join(
            each + rng.choice(_STOPS) * (rng.random() > _STOP_LOST) for each in statements
        )
        if self._is_training and rng.random() < _CUT:
            document = document.rsplit(" ", rng.randint(1, _LONGEST_CUT))[0]
        return f"{self._say(rng.choice(families).goals, team)}\n{document}"

    def _say(self, wordings: Sequence[str], subject: str = "", names: Sequence[str] = ()) -> str:
        rng, said = self._rng, []
        for options in _choices(rng.choice(wordings)):
            for word in rng.choice(options):
                is_made_up = word.isalpha() and rng.random() < self._made_up
                said += rng.sample(_MADE_UP, rng.choice((1, 1, 2))) if is_made_up else [word]
                if rng.random() < _STRAY:
                    said.append(rng.choice(_STRAYS))
        (between, before_last), shuffled = rng.choice(_JOINS), rng.sample(names, len(names))
        listing = before_last.join(filter(None, (between.join(shuffled[:-1]), *shuffled[-1:])))
        return re.sub(r" (?=[,:?]|'s)", "", " ".join(said).format(listing, subject))


class RtfmProse(Rtfm):
    """`val` and `test` have held-out dynamics, in families of wording that training never shows."""

    writes_anew = True

    def __init__(
        self, switches: frozenset[str], batch: int, split: str, seed: int, limit: int | None
    ) -> None:
        self._split = choose("split", split, _FAMILIES)
        dynamics = "train" if self._split == "train" else "held-out"
        super().__init__(switches, batch, dynamics, seed, limit)
        self._texts, self.sentences = [""] * batch, [""] * (batch * _SENTENCES)
        self._text = np.arange(batch * _SENTENCES).reshape(batch, -1)

    def phrases(self) -> Iterable[str]:
        wordings = (w for family in grammar.TRAIN.values() for kind in family for w in kind)
        plain = (re.sub(r"{\d}|\|", " ", wording) for wording in (*wordings, *grammar.ASIDES))
        marks = (*_STOPS, *_STRAYS, *(join for pair in _JOINS for join in pair if join.strip()))
        return (*self.names, *words.TEAMS, *plain, *marks)

    def text_of(self, text: np.ndarray) -> str:
        return self._texts[text[0] // _SENTENCES]

    def _write(
        self, rows: np.ndarray, goals: np.ndarray, weaknesses: np.ndarray, teams: np.ndarray
    ) -> None:
        seeds = self.rng.integers(2**62, size=len(rows))
        episodes = (each.tolist() for each in (rows, seeds, goals, weaknesses, teams))
        for row, seed, goal, modifiers, monsters in zip(*episodes, strict=True):
            self._texts[row] = text = Writer(self._split, seed).text(
                words.TEAMS[goal],
                _named(words.ELEMENTS, words.MODIFIERS, modifiers),
                _named(words.TEAMS, words.MONSTERS, monsters),
            )
            padded = split_sentences(text) + [""] * _SENTENCES
            self.sentences[row * _SENTENCES : (row + 1) * _SENTENCES] = padded[:_SENTENCES]


def _named(
    subjects: Sequence[str], names: Sequence[str], members: list[list[int]]
) -> dict[str, list[str]]:
    return {s: [names[i] for i in group] for s, group in zip(subjects, members, strict=True)}
