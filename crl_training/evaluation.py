"""A checkpoint's win rate, with concepts at their means and the likeliest action at each step."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scipy.stats import binomtest

from crl_training.checkpoint import Checkpoint
from crl_training.games import make_game
from crl_training.games.base import Game
from crl_training.machine import describe_core, use_one_core
from crl_training.rollout import roll_out
from crl_training.text import Corpus

_BATCH = 2000


@dataclass(frozen=True)
class Trial:
    """What a checkpoint is tried on."""

    game: str
    split: str
    episodes: int = 2000
    seed: int = 0
    data: Path | None = None
    limit: int | None = None

    def make_game(self) -> Game:
        batch = min(self.episodes, _BATCH)
        return make_game(
            self.game, batch, split=self.split, seed=self.seed, data=self.data, limit=self.limit
        )


def evaluate(checkpoint: Checkpoint, trial: Trial) -> dict[str, Any]:
    use_one_core()
    game, agent = trial.make_game(), checkpoint.agent()
    corpus = Corpus(game, checkpoint.words)
    won: list[bool] = []
    while len(won) < trial.episodes:
        won.extend(roll_out(agent, game, corpus, explore=False).won.tolist())
    wins = sum(won[: trial.episodes])
    interval = binomtest(wins, trial.episodes).proportion_ci(method="wilson")
    return {
        "game": trial.game,
        "split": trial.split,
        "used_data_folder": trial.data is not None,
        "seed": trial.seed,
        "limit": game.limit,
        "episodes": trial.episodes,
        "wins": wins,
        "win_rate": wins / trial.episodes,
        "win_rate_interval": [round(float(end), 4) for end in interval],
        "hardware": describe_core(),
        "unfinished": checkpoint.training.why_unfinished,
        "training": [run.model_dump(mode="json") for run in checkpoint.history],
    }
