"""The training loop. Each round seeds itself, so a run repeats, interrupted or not."""

from __future__ import annotations

import bisect
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from crl_training.checkpoint import FILE_IN_RUN, Checkpoint, Training
from crl_training.errors import CrlError
from crl_training.games import make_game
from crl_training.learning.ppo import Ppo
from crl_training.learning.run_folder import RESUME, Row, claim, write_curves
from crl_training.machine import describe_core, use_one_core
from crl_training.models import make_agent
from crl_training.rollout import roll_out
from crl_training.settings import Settings
from crl_training.storage import read_tensors, write_tensors
from crl_training.text import Corpus, list_words

_ROUNDS_PER_ROW = 10


@dataclass(frozen=True)
class Plan:
    game: str
    settings: Settings
    data: Path | None = None
    source: Checkpoint | None = None
    """The checkpoint to transfer from."""


def train(
    plan: Plan,
    out: Path,
    report: Callable[[Row], None] = lambda row: None,
    save_seconds: float = 30,
) -> Path:
    """Train, or carry on training, and return the checkpoint's path."""
    use_one_core()
    trainer = Trainer(plan)
    description = {
        "game": plan.game,
        "data": plan.data and str(plan.data.expanduser().resolve()),
        "used_data_folder": plan.data is not None,
        "source": plan.source and plan.source.training.model_dump_json(include={"game", "steps"}),
        **plan.settings.model_dump(mode="json"),
    }
    with claim(out, description):
        trainer.restore(out)
        saved = time.monotonic()
        while trainer.progress < 1:
            report(trainer.run_rounds())
            if time.monotonic() - saved >= save_seconds:
                trainer.save(out)
                saved = time.monotonic()
        trainer.save(out)
    return out / FILE_IN_RUN


class Trainer:
    def __init__(self, plan: Plan) -> None:
        self._plan, settings = plan, plan.settings
        self._games = [
            make_game(name, settings.episodes, data=plan.data)
            for name in (*settings.curriculum, plan.game)
        ]
        for game in self._games:
            game.limit = min(game.limit, settings.episode_limit)
        self._words = list_words(self._games, plan.source.words if plan.source else ())
        self._corpora = [Corpus(game, self._words) for game in self._games]
        torch.manual_seed(settings.seed)
        self._agent = make_agent(len(self._words), settings)
        if plan.source:
            own = self._agent.state_dict()
            for name, weight in plan.source.agent().state_dict().items():
                own[name][: len(weight)] = weight  # New words keep their fresh rows.
        for corpus in self._corpora:
            self._agent.prepare(corpus)
        self._ppo = Ppo(self._agent, settings)
        self._round, self._steps, self._seconds = 0, 0, 0.0
        self._rows: list[Row] = []

    @property
    def progress(self) -> float:
        settings = self._plan.settings
        return (
            self._seconds / 60 / settings.minutes
            if settings.minutes
            else self._steps / settings.steps
        )

    def run_rounds(self) -> Row:
        """A few rounds, as one row of the curves."""
        results: list[Row] = []
        while len(results) < _ROUNDS_PER_ROW and self.progress < 1:
            results.append(self._run_round())
        means = {key: float(f"{np.mean([r[key] for r in results]):.4g}") for key in results[0]}
        if not all(map(math.isfinite, means.values())):
            raise CrlError("a loss is no longer finite. Lower --rate")
        done = {
            "steps": self._steps,
            "cpu_seconds": round(self._seconds, 1),
            "progress": round(min(self.progress, 1), 4),
        }
        self._rows.append(done | means)
        return self._rows[-1]

    def _run_round(self) -> Row:
        settings, started = self._plan.settings, time.process_time()
        stage = bisect.bisect(settings.curriculum_ends, self.progress)
        game = self._games[stage]
        game.rng = np.random.default_rng([settings.seed, self._round, 1])
        torch.manual_seed(int(game.rng.integers(2**62)))
        rollout = roll_out(self._agent, game, self._corpora[stage], explore=True)
        losses = self._ppo.update(rollout, self.progress)
        self._round, self._steps = self._round + 1, self._steps + len(rollout.times)
        self._seconds += time.process_time() - started
        return {"win_rate": float(rollout.won.mean()), **losses}

    def save(self, folder: Path) -> None:
        plan, weights = self._plan, self._agent.state_dict()
        moments = {
            f"{index}/{name}": value
            for index, state in self._ppo.optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }
        notes = {"round": self._round, "words": self._words, "curves": self._rows}
        write_tensors(folder / RESUME, "crl-resume", weights | moments, notes)
        training = Training(
            game=plan.game,
            used_data_folder=plan.data is not None,
            settings=plan.settings,
            steps=self._steps,
            cpu_seconds=round(self._seconds, 1),
            hardware=describe_core(),
        )
        history = [*(plan.source.history if plan.source else ()), training]
        Checkpoint(weights, self._words, history).write(folder / FILE_IN_RUN)
        write_curves(folder, self._rows)

    def restore(self, folder: Path) -> None:
        if not (folder / RESUME).exists():
            if (folder / FILE_IN_RUN).exists():
                raise CrlError(f"{folder} has a checkpoint but no {RESUME}. Choose another --out")
            return
        tensors, notes = read_tensors(folder / RESUME, "crl-resume")
        if notes["words"] != self._words:
            raise CrlError(f"{folder} was trained on other text. Choose another --out")
        self._agent.load_state_dict({k: v for k, v in tensors.items() if "/" not in k})
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, value in tensors.items():
            index, _, name = key.partition("/")
            if name:
                state.setdefault(int(index), {})[name] = value
        self._ppo.optimiser.load_state_dict(self._ppo.optimiser.state_dict() | {"state": state})
        self._round, self._rows = notes["round"], notes["curves"]
        self._steps, self._seconds = int(self._rows[-1]["steps"]), self._rows[-1]["cpu_seconds"]
