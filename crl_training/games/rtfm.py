"""RTFM: read which monster to fight and which weapon beats it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from crl_training.errors import choose
from crl_training.games import rtfm_text as words
from crl_training.games.base import Game, Observation
from crl_training.games.rtfm_dynamics import draw_dynamics

TARGET, OTHER, RIGHT_WEAPON, WRONG_WEAPON = range(4)
_STEP_REWARD = -0.02
_CHASE_CHANCE, _CHASE_RANGE = 0.6, 5


class _Statements:
    """Every statement of one kind, and the index of each among the game's sentences."""

    def __init__(
        self,
        sentences: list[str],
        wordings: Sequence[str],
        subjects: Sequence[str],
        listed: Sequence[str],
        size: int,
    ) -> None:
        self._index = np.zeros((len(subjects), 2 ** len(listed), len(wordings)), int)
        for subject, members, wording in itertools.product(
            range(len(subjects)),
            itertools.combinations(range(len(listed)), size),
            range(len(wordings)),
        ):
            self._index[subject, sum(2**member for member in members), wording] = len(sentences)
            listing = ", ".join(sorted(listed[member] for member in members))
            sentences.append(wordings[wording].format(listing, subjects[subject]))

    def draw(
        self, subjects: np.ndarray, members: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        wordings = rng.integers(self._index.shape[2], size=members.shape[:-1])
        return self._index[subjects, (2**members).sum(-1), wordings]


class Rtfm(Game):
    """The text is the goal, then seven statements. It is drawn once an episode, and never cut."""

    actions = ("stay", "up", "down", "left", "right")
    roles = ("target", "other monster", "right weapon", "wrong weapon")
    sides = (6, 10)
    opens_with_goal = True

    def __init__(
        self, switches: frozenset[str], batch: int, split: str, seed: int, limit: int | None
    ) -> None:
        super().__init__(batch, seed, 1000 if limit is None else limit)
        self._held_out = choose("split", split, ("train", "held-out")) == "held-out"
        self._dyna, self._nl = "dyna" in switches, "nl" in switches
        self.side = 10 if "10x10" in switches else 6
        self.floor = range(1, self.side - 1)
        self._kinds, self._modifiers = (9, 8) if "groups" in switches else (3, 4)
        self.names = [
            "",
            *map(" ".join, itertools.product(words.ELEMENTS, words.MONSTERS)),
            *map(" ".join, itertools.product(words.MODIFIERS, words.WEAPONS)),
        ]
        self.sentences = []
        goals, weaknesses, memberships = (
            (words.GOALS, words.WEAKNESSES, words.MEMBERSHIPS)
            if self._nl
            else ([words.PLAIN_GOAL], [words.PLAIN_WEAKNESS], [words.PLAIN_MEMBERSHIP])
        )
        modifiers, monsters = words.MODIFIERS[: self._modifiers], words.MONSTERS[: self._kinds]
        self._goals = _Statements(self.sentences, goals, words.TEAMS, (), 0)
        self._weaknesses = _Statements(
            self.sentences, weaknesses, words.ELEMENTS, modifiers, len(modifiers) // 4
        )
        self._memberships = _Statements(
            self.sentences, memberships, words.TEAMS, monsters, len(monsters) // 3
        )
        self.entities, self.cells = np.zeros((batch, 4), int), np.zeros((batch, 4, 2), int)
        self._is_armed_rightly = np.zeros(batch, bool)
        self._text = np.zeros((batch, 8), int)

    def observe(self) -> Observation:
        """One thing shows in each cell: a monster hides a weapon, or the other monster."""
        same_cell = (self.cells[:, :, None] == self.cells[:, None, :2]).all(-1)
        # Monsters' names come before weapons', so the lower name shows, whatever its role.
        is_hidden = (same_cell & (self.entities[:, None, :2] < self.entities[:, :, None])).any(-1)
        return self._observation(self.entities * ~is_hidden, self.cells, self.agent, self._text)

    def _deal(self, rows: np.ndarray) -> None:
        count, rng = len(rows), self.rng
        teams, weaknesses = draw_dynamics(self._kinds, self._modifiers, self._held_out, count, rng)
        each = np.arange(count)[:, None]
        sides, elements = self._orders(count, 3)[:, :2], self._draw_elements(count)
        kinds = teams[each, sides, rng.integers(teams.shape[2], size=(count, 2))]
        modifiers = weaknesses[each, elements, rng.integers(weaknesses.shape[2], size=(count, 2))]
        first_weapon = 1 + len(words.ELEMENTS) * len(words.MONSTERS)
        nouns = rng.integers(len(words.WEAPONS), size=(count, 2))
        self.entities[rows, :2] = 1 + elements * len(words.MONSTERS) + kinds
        self.entities[rows, 2:] = first_weapon + modifiers * len(words.WEAPONS) + nouns
        places = 1 + np.stack(
            np.divmod(self._orders(count, len(self.floor) ** 2)[:, :5], len(self.floor)), -1
        )
        self.agent[rows] = places[:, 0]
        self.cells[rows] = places[:, 1:]
        self._is_armed_rightly[rows] = False
        self._write(rows, sides[:, 0], weaknesses, teams)

    def _draw_elements(self, count: int) -> np.ndarray:
        """The target's, and the other monster's."""
        return self._orders(count, len(words.ELEMENTS))[:, :2]

    def _write(
        self, rows: np.ndarray, goals: np.ndarray, weaknesses: np.ndarray, teams: np.ndarray
    ) -> None:
        rng = self.rng
        document = np.hstack(
            [
                self._weaknesses.draw(np.arange(4), weaknesses, rng),
                self._memberships.draw(np.arange(3), teams, rng),
            ]
        )
        self._text[rows, 0] = self._goals.draw(goals, np.zeros((len(rows), 0), int), rng)
        self._text[rows, 1:] = rng.permuted(document, axis=1) if self._nl else document

    def _play(self, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        monster_moves = self._choose_monster_moves() if self._dyna else 0
        self.agent += moves * self._is_floor(self.agent + moves)[:, None]
        met = (self.cells == self.agent[:, None]).all(-1) & (self.entities > 0)
        for weapon in (RIGHT_WEAPON, WRONG_WEAPON):
            taken = met[:, weapon]
            self.held[taken] = self.entities[taken, weapon]
            self._is_armed_rightly[taken] = weapon == RIGHT_WEAPON
            self.entities[taken, weapon] = 0
        self.cells[:, :2] += monster_moves
        fought = met[:, :2] | (self.cells[:, :2] == self.agent[:, None]).all(-1)
        ended, won = fought.any(1), fought[:, TARGET] & ~fought[:, OTHER] & self._is_armed_rightly
        return np.where(ended, 2.0 * won - 1, _STEP_REWARD), ended, won

    def _choose_monster_moves(self) -> np.ndarray:
        monsters = self.cells[:, :2]
        towards = self.agent[:, None] - monsters
        chases = (self.rng.random((self.batch, 2)) < _CHASE_CHANCE) & (
            (towards**2).sum(-1) <= _CHASE_RANGE**2
        )
        closer, free = towards @ self.moves.T > 0, self._is_floor(monsters[:, :, None] + self.moves)
        return self.moves[self._pick(np.where(chases[..., None], closer, free))]
