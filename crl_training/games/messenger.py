"""Messenger: read which symbol has the message and which wants it, and avoid the rest."""

from __future__ import annotations

import itertools

import numpy as np

from crl_training.errors import CrlError, choose
from crl_training.games.base import Game, Observation
from crl_training.games.messenger_data import ENTITIES, MOVEMENTS, ROLES, Manuals, MessengerData

ENEMY, MESSAGE, GOAL = range(3)
CHASER, FLEEING, IMMOVABLE, UNKNOWN = range(4)
_LIMITS = {1: 4, 2: 64, 3: 128}
_PLACES = {
    1: ((5, 3), (3, 5), (7, 5), (5, 7)),
    2: ((2, 2), (7, 2), (2, 7), (7, 7)),
    3: ((2, 1), (8, 1), (5, 4), (1, 6), (9, 6), (5, 9)),
}
_LAST_UNIT = 18
_HELD_MESSAGE = len(ENTITIES) + 1


def _assignments(stage: int, split: str) -> np.ndarray:
    """Movement types of enemy, message and goal, and in stage 3 of the last two's decoys."""
    if stage == 1:
        return np.array([[IMMOVABLE] * 3])
    every = np.array(list(itertools.product(range(3), repeat=3 if stage == 2 else 5)))
    if stage == 2 and split == "test":
        return every
    pairs = [(0, 1), (0, 2), (1, 2), *([(1, 3), (2, 4), (3, 4)] if stage == 3 else [])]
    return every[np.all([every[:, a] != every[:, b] for a, b in pairs], axis=0)]


class Messenger(Game):
    """Positions are kept in half cells: entities move one a step, and the agent two."""

    actions = ("up", "down", "left", "right", "stay")
    roles = (*ROLES, "enemy", "enemy")
    side, sides, floor = 10, (10,), range(10)

    def __init__(
        self, stage: int, data: MessengerData, batch: int, split: str, seed: int, limit: int | None
    ) -> None:
        super().__init__(batch, seed, _LIMITS[stage] if limit is None else limit)
        split = choose("split", split, ("train", "val", "test", "test-se"))
        self._stage, self._assignments = stage, _assignments(stage, split)
        split = split.removesuffix("-se")
        lists = (
            {"train_multi_comb": 0.75, "train_single_comb": 0.25}
            if split == "train"
            else {split: 1.0}
        )
        self._games = np.array(
            [[ENTITIES.index(e) for e in game] for name in lists for game in data.games[name]]
        )
        self._chances = np.concatenate(
            [[p / len(data.games[n])] * len(data.games[n]) for n, p in lists.items()]
        )
        # Nothing says which words name which symbol.
        self.names = ["", *(f"symbol {index + 2}" for index in range(len(ENTITIES))), "message"]
        self._index_manuals(data.manuals[split], split)
        count = self._assignments.shape[1]
        self.entities, self.movements = np.zeros((2, batch, count), int)
        self.units = np.zeros((batch, count, 2), int)
        self._text = np.zeros((batch, 6 if stage == 3 else 3), int)

    def observe(self) -> Observation:
        self.cells = self.units // 2
        return self._observation(self.entities, self.cells, self.agent // 2, self._text)

    def _index_manuals(self, manuals: Manuals, split: str) -> None:
        lists = [manuals.get(key, []) for key in itertools.product(ENTITIES, ROLES, MOVEMENTS)]
        self.sentences = list(itertools.chain(*lists))
        self._counts = np.reshape(
            list(map(len, lists)), (len(ENTITIES), len(ROLES), len(MOVEMENTS))
        )
        self._firsts = self._counts.cumsum().reshape(self._counts.shape) - self._counts
        needed = {(entity, role) for game in self._games for role, entity in enumerate(game)}
        if self._stage == 3:
            needed |= {(entity, ENEMY) for entity, _ in needed}
        for entity, role in sorted(needed):
            if not self._counts[entity, role, :UNKNOWN].all():
                raise CrlError(
                    f"the {split} text lacks a movement of the {ENTITIES[entity]} as {ROLES[role]}"
                )
        if self._stage == 3 and not self._counts[self._games[:, ENEMY], 1:, :UNKNOWN].any(1).all():
            raise CrlError(f"stage 3 needs {split} text about each enemy as a message or a goal")

    def _deal(self, rows: np.ndarray) -> None:
        count, rng, slots = len(rows), self.rng, self.entities.shape[1]
        entities = self._games[rng.choice(len(self._games), count, p=self._chances)][
            :, [0, 1, 2, 1, 2][:slots]
        ]
        movements = self._assignments[rng.integers(len(self._assignments), size=count)]
        places = 2 * np.array(_PLACES[self._stage])[self._orders(count, len(_PLACES[self._stage]))]
        self.entities[rows], self.movements[rows] = entities + 1, movements
        self.units[rows], self.agent[rows] = places[:, 1:], 10 if self._stage == 1 else places[:, 0]
        if self._stage == 1:
            self.held[rows] = _HELD_MESSAGE * (rng.random(count) < 0.2)
        self._text[rows] = rng.permuted(self._write_manuals(entities, movements), axis=1)

    def _write_manuals(self, entities: np.ndarray, movements: np.ndarray) -> np.ndarray:
        rng, count = self.rng, len(entities)
        roles = np.broadcast_to(
            [ENEMY, MESSAGE, GOAL, ENEMY, ENEMY][: entities.shape[1]], entities.shape
        )
        if self._stage == 3:
            # A sixth sentence describes something absent: the enemy's symbol, moving otherwise.
            movement = (movements[:, ENEMY] + rng.integers(1, 3, count)) % 3
            role = 1 + self._pick(self._counts[entities[:, ENEMY], 1:, movement] > 0)
            entities = np.column_stack([entities, entities[:, ENEMY]])
            roles = np.column_stack([roles, role])
            movements = np.column_stack([movements, movement])
        else:
            vague, still = (self._counts[entities, roles, kind] for kind in (UNKNOWN, IMMOVABLE))
            chance = vague / (vague + still) if self._stage == 1 else 0.15 * (vague > 0)
            movements = np.where(rng.random(entities.shape) < chance, UNKNOWN, movements)
        return self._firsts[entities, roles, movements] + rng.integers(
            self._counts[entities, roles, movements]
        )

    def _play(self, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if self._stage > 1:
            directions = self.moves[:4]
            is_closer = (self.agent[:, None] - self.units) @ directions.T > 0
            chosen = directions[self._pick(is_closer == (self.movements == CHASER)[..., None])]
            self.units = (self.units + chosen * (self.movements != IMMOVABLE)[..., None]).clip(
                0, _LAST_UNIT
            )
        self.agent = (self.agent + 2 * moves).clip(0, _LAST_UNIT)
        touched = (np.abs(self.units - self.agent[:, None]) <= 1).all(-1) & (self.entities > 0)
        carries = self.held > 0
        if self._stage == 1:
            ended, won = touched.any(1), np.where(carries, touched[:, GOAL], touched[:, MESSAGE])
            return ended * (2.0 * won - 1), ended, won
        deadly = touched[:, ENEMY] + touched[:, 3:].sum(1)
        ended = (deadly > 0) | touched[:, GOAL]
        won, collects = ended & (deadly == 0) & carries, touched[:, MESSAGE] & ~ended
        self.held[collects], self.entities[collects, MESSAGE] = _HELD_MESSAGE, 0
        return np.select([won, ended], [1.0, -np.maximum(deadly, 1)], 0.5 * collects), ended, won
