"""What both games share: a batch of episodes, stepped together, each restarting as it ends."""

from __future__ import annotations

import abc
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from crl_training.errors import CrlError

MAX_BATCH = 1_000_000
DIRECTIONS = {"stay": (0, 0), "up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


class Observation(NamedTuple):
    """Each array starts with the batch. Positions are (x, y) cells from the top left."""

    entities: np.ndarray
    """Indices into `Game.names`, with 0 for none. Sorted by cell, so their order tells nothing."""
    positions: np.ndarray
    agent: np.ndarray
    held: np.ndarray
    """An index into `Game.names`."""
    text: np.ndarray
    """Indices into `Game.sentences`, fixed for an episode."""
    valid: np.ndarray
    """Whether each action is free of walls."""


class Board(NamedTuple):
    """One episode's observation, in plain words. Cells are (x, y) from the top left."""

    side: int
    """With RTFM's walls."""
    agent: tuple[int, int]
    things: Sequence[tuple[str, tuple[int, int]]]
    held: str = ""


class Step(NamedTuple):
    observation: Observation
    """Where an episode has ended, the first of the next one."""
    reward: np.ndarray
    done: np.ndarray
    won: np.ndarray
    timed_out: np.ndarray


class Game(abc.ABC):
    actions: tuple[str, ...]
    roles: tuple[str, ...]
    entities: np.ndarray
    """By role, which is for analysis only: an observation hides it."""
    cells: np.ndarray
    names: list[str]
    sentences: list[str]
    side: int
    sides: tuple[int, ...]
    """Of all the variants."""
    floor: range
    opens_with_goal = False
    """Whether the text's first sentence is a goal, which the original shows apart."""
    writes_anew = False
    """Whether each new episode replaces its row's entries in `sentences`."""

    def __init__(self, batch: int, seed: int, limit: int) -> None:
        if not 1 <= batch <= MAX_BATCH or limit < 1 or seed < 0:
            raise CrlError(
                f"a game needs a batch of 1 to {MAX_BATCH}, a limit of 1 or more, "
                "and a seed of 0 or more"
            )
        self.batch, self.limit = batch, limit
        self.rng = np.random.default_rng(seed)
        self.moves = np.array([DIRECTIONS[action] for action in self.actions])
        self.steps = np.zeros(batch, int)
        self.agent, self.held = np.zeros((batch, 2), int), np.zeros(batch, int)

    def reset(self) -> Observation:
        self._restart(np.arange(self.batch))
        return self.observe()

    def step(self, actions: np.ndarray, *, restart: bool = True) -> Step:
        """Without `restart`, an ended episode shows its last state, and what follows is void."""
        actions = np.asarray(actions)
        if (
            actions.shape != (self.batch,)
            or actions.dtype.kind not in "iu"
            or not np.isin(actions, range(5)).all()
        ):
            raise CrlError(f"actions must be {self.batch} integers from 0 to 4")
        reward, ended, won = self._play(self.moves[actions])
        self.steps += 1
        timed_out = ~ended & (self.steps >= self.limit)
        reward, done = np.where(timed_out, -1.0, reward), ended | timed_out
        if restart and done.any():
            self._restart(np.flatnonzero(done))
        return Step(self.observe(), reward, done, won, timed_out)

    def true_roles(self, first: Observation) -> np.ndarray:
        """The role of each entity in an observation that starts its episodes."""
        is_same = (first.positions[:, :, None] == self.cells[:, None]).all(-1)
        return np.array(self.roles)[is_same.argmax(-1)]

    def phrases(self) -> Iterable[str]:
        """Between them, these hold every word that an agent is to learn."""
        return (*self.names, *self.sentences)

    def text_of(self, text: np.ndarray) -> str | list[str]:
        """One row of `Observation.text` as it was written: one string, or a list of sentences."""
        return [self.sentences[index] for index in text]

    def board_of(self, seen: Observation) -> Board:
        """Of the batch's first episode."""
        things = zip(seen.entities[0], seen.positions[0].tolist(), strict=True)
        named = [(self.names[entity], (x, y)) for entity, (x, y) in things if entity]
        return Board(self.side, tuple(seen.agent[0].tolist()), named, self.names[seen.held[0]])

    @abc.abstractmethod
    def observe(self) -> Observation: ...

    @abc.abstractmethod
    def _deal(self, rows: np.ndarray) -> None:
        """Draw new episodes in these rows."""

    @abc.abstractmethod
    def _play(self, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One turn: its reward, whether it ended the episode, and whether in a win."""

    def _restart(self, rows: np.ndarray) -> None:
        self.steps[rows] = self.held[rows] = 0
        self._deal(rows)

    def _orders(self, count: int, length: int) -> np.ndarray:
        """`count` random permutations."""
        return self.rng.random((count, length)).argsort(1)

    def _pick(self, allowed: np.ndarray) -> np.ndarray:
        """Uniformly, an index that is allowed along the last axis."""
        return (self.rng.random(allowed.shape) + allowed).argmax(-1)

    def _is_floor(self, cells: np.ndarray) -> np.ndarray:
        return np.asarray(((cells >= self.floor.start) & (cells < self.floor.stop)).all(-1))

    def _observation(
        self, entities: np.ndarray, cells: np.ndarray, agent: np.ndarray, text: np.ndarray
    ) -> Observation:
        cells = cells * (entities > 0)[..., None]
        order = ((cells[..., 1] * self.side + cells[..., 0]) * len(self.names) + entities).argsort(
            1
        )
        rows = np.arange(self.batch)[:, None]
        valid = self._is_floor(agent[:, None] + self.moves)
        return Observation(
            entities[rows, order],
            cells[rows, order],
            agent.copy(),
            self.held.copy(),
            text.copy(),
            valid,
        )
