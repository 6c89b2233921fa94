"""Gathers an agent's concepts beside the truth that it was never shown, and probes them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy.stats import mode
from sklearn.neighbors import NearestNeighbors

from crl_training.checkpoint import Checkpoint
from crl_training.errors import CrlError
from crl_training.evaluation import Trial
from crl_training.models.crl import Crl
from crl_training.rollout import roll_out
from crl_training.sentences import split_words
from crl_training.text import Corpus

LEAST_EPISODES = 20
_SETTLED_STEP = 5  # By now, each entity has shown how it moves.


@dataclass(frozen=True)
class Sample:
    """Arrays are shaped (episodes, entities, ...)."""

    concepts: np.ndarray
    roles: np.ndarray
    names: np.ndarray
    sentences: list[list[str]]
    """The first episode's text, word by word."""
    attention: np.ndarray
    """The first episode's, shaped (entities, levels, sentences, words)."""


@torch.no_grad()
def gather(checkpoint: Checkpoint, trial: Trial) -> Sample:
    agent, game = checkpoint.agent(), trial.make_game()
    if not isinstance(agent, Crl):
        raise CrlError(f"{checkpoint.training.settings.model} has no concepts to inspect")
    if not LEAST_EPISODES <= trial.episodes <= game.batch:
        raise CrlError(f"inspect takes {LEAST_EPISODES} to 2,000 episodes")
    # The same seed deals the same episodes, and this copy is left unplayed.
    unplayed = trial.make_game()
    roles = unplayed.true_roles(unplayed.reset())
    rollout = roll_out(agent, game, Corpus(game, checkpoint.words), explore=False)
    motion = None
    if checkpoint.training.settings.motion:
        motion = torch.zeros_like(rollout.frames.motion[: game.batch])
        for time in range(_SETTLED_STEP + 1):
            frames = rollout.frames.select(rollout.times == time)
            motion[frames.episode] = frames.motion
    concepts = agent.encoder(agent.encoder.read(rollout.episodes)[0], motion)
    sentences = [split_words(game.sentences[index]) for index in rollout.episodes.text[0]]
    attention = concepts.attention[0].unflatten(2, (len(sentences), -1))
    if attention.shape[3] == 1:
        attention = attention.expand(-1, -1, -1, max(map(len, sentences)))
    names = np.array(game.names)[rollout.episodes.names.numpy()]
    return Sample(concepts.mean.flatten(2).numpy(), roles, names, sentences, attention.numpy())


def probe(sample: Sample) -> dict[str, float]:
    """How well nearest neighbours in one half of the episodes name role and entity in the other.

    A role narrows down the entity, so the guess to beat is each role's commonest entity.
    """
    half = len(sample.roles) // 2
    known, asked = np.concatenate(sample.concepts[:half]), np.concatenate(sample.concepts[half:])
    neighbours = NearestNeighbors(n_neighbors=5).fit(known).kneighbors(asked, return_distance=False)
    scores = {}
    for key, labels in {"role": sample.roles, "entity": sample.names}.items():
        codes = np.unique(labels.ravel(), return_inverse=True)[1]
        scores[key] = np.mean(mode(codes[neighbours], axis=1).mode == codes[len(known) :])

    def commonest_count(labels: np.ndarray) -> int:
        return int(np.unique(labels, return_counts=True)[1].max())

    by_role = (sample.names[sample.roles == role] for role in np.unique(sample.roles))
    scores["role_by_chance"] = commonest_count(sample.roles) / sample.roles.size
    scores["entity_by_role_alone"] = sum(map(commonest_count, by_role)) / sample.roles.size
    return {key: round(float(score), 3) for key, score in scores.items()}
