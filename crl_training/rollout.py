"""Plays one whole episode in each row of a game's batch."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from crl_training.games.base import Game
from crl_training.models.base import Agent, Episodes
from crl_training.text import Corpus
from crl_training.tracking import Frames, Tracker


class Rollout(NamedTuple):
    """Steps are in order of time, and then of episode."""

    episodes: Episodes
    frames: Frames
    times: Tensor
    actions: Tensor
    log_chances: Tensor
    values: Tensor
    rewards: Tensor
    won: np.ndarray


def log_chances(logits: Tensor, frames: Frames, corpus: Corpus) -> Tensor:
    """Of the game's actions, from a model's directions. None goes to a move into a wall."""
    return logits[:, corpus.directions].masked_fill(~frames.valid, -1e9).log_softmax(1)


@torch.no_grad()
def roll_out(agent: Agent, game: Game, corpus: Corpus, *, explore: bool) -> Rollout:
    """Without `explore`, concepts are their means and each action is the likeliest."""
    agent.eval()
    seen = game.reset()
    if game.writes_anew:
        corpus = corpus.of(game.sentences, game.side)
    tracker = Tracker(seen)
    noise = torch.randn(*tracker.names.shape, agent.noise_size) * explore
    episodes = Episodes(corpus, torch.from_numpy(seen.text), torch.from_numpy(tracker.names), noise)
    reading = agent.read(episodes)
    rows, moves, won = np.arange(game.batch), np.zeros(game.batch, int), np.zeros(game.batch, bool)
    shown: list[Frames] = []
    record = []
    while True:
        frames = tracker.frames(seen, rows)
        logits, values, _ = agent.decide(reading, frames)
        chances = log_chances(logits, frames, corpus)
        gumbel = -torch.empty_like(chances).exponential_().log() if explore else 0
        actions = (chances + gumbel).argmax(1)
        moves[rows] = actions.numpy()
        step = game.step(moves, restart=False)
        rewards = torch.from_numpy(step.reward[rows]).float()
        time = torch.full_like(actions, len(shown))
        record.append((time, actions, chances.gather(1, actions[:, None])[:, 0], values, rewards))
        shown.append(frames)
        won[rows] = step.won[rows]
        seen, rows = step.observation, rows[~step.done[rows]]
        if len(rows) == 0:
            frames = Frames(*map(torch.cat, zip(*shown, strict=True)))
            times, actions, chances, values, rewards = map(torch.cat, zip(*record, strict=True))
            return Rollout(episodes, frames, times, actions, chances, values, rewards, won)
        tracker.follow(seen, rows)
