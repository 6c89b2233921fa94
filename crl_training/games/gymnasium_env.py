"""One episode at a time, as a Gymnasium environment."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from crl_training.games import GAMES, make_game
from crl_training.games.base import Observation


class GameEnv(gymnasium.Env[dict[str, np.ndarray], int]):
    """Observes the fields of `Observation`, which index `game.names` and `game.sentences`.

    `info` has the same in plain words, as `text` and `board`.
    """

    def __init__(self, name: str, **options: Any) -> None:
        self.game = game = make_game(name, **options)
        names, last_cell = len(game.names) - 1, game.side - 1
        highs = (names, last_cell, last_cell, names, len(game.sentences) - 1, 1)
        self.action_space: gymnasium.Space[Any] = spaces.Discrete(len(game.actions))
        self.observation_space: gymnasium.Space[Any] = spaces.Dict(
            {
                key: spaces.Box(0, high, value.shape, np.int64)
                for (key, value), high in zip(_single(game.reset()).items(), highs, strict=True)
            }
        )
        self._is_over = True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        super().reset(seed=seed)
        self.game.rng, self._is_over = self.np_random, False
        seen = self.game.reset()
        return _single(seen), self._in_words(seen)

    def step(self, action: int) -> tuple[dict[str, np.ndarray], float, bool, bool, dict[str, Any]]:
        """The time limit is a rule of both games, and costs -1, so it terminates."""
        if self._is_over:
            raise gymnasium.error.ResetNeeded("the episode is over. Call reset")
        step = self.game.step(np.array([action]), restart=False)
        self._is_over = bool(step.done[0])
        info = {"won": bool(step.won[0]), "timed_out": bool(step.timed_out[0])}
        seen, reward = step.observation, float(step.reward[0])
        return _single(seen), reward, self._is_over, False, info | self._in_words(seen)

    def _in_words(self, seen: Observation) -> dict[str, Any]:
        return {"text": self.game.text_of(seen.text[0]), "board": self.game.board_of(seen)}


def register() -> None:
    """Each game as `gymnasium.make("crl_training:crl/rtfm-dyna-v0")`."""
    for name in GAMES:
        gymnasium.register(f"crl/{name}-v0", f"{__name__}:GameEnv", kwargs={"name": name})


def _single(observation: Observation) -> dict[str, np.ndarray]:
    return {key: np.array(value[0], np.int64) for key, value in observation._asdict().items()}
