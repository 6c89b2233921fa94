"""A trained agent for other programs: plain text and a board go in, and an action comes out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from crl_training.checkpoint import Checkpoint
from crl_training.errors import CrlError, choose
from crl_training.games import make_game
from crl_training.games.base import Board, Observation
from crl_training.models.base import Episodes
from crl_training.models.crl import Crl
from crl_training.rollout import log_chances
from crl_training.sentences import MAX_WORDS, all_words, split_sentences
from crl_training.text import Corpus
from crl_training.tracking import Frames, Tracker

MAX_SENTENCES, MAX_THINGS = 100, 16
_ONLY_ROW = np.zeros(1, int)


@dataclass(frozen=True)
class Answer:
    """Things are in the order of the episode's first board. A baseline has no concepts."""

    action: int
    """As the game's Gymnasium environment takes it."""
    direction: str
    things: list[str]
    concepts: np.ndarray
    """Shaped (things, concepts, numbers)."""
    attended: list[list[str]]
    """For each thing and concept, the sentence that had most of the attention."""


class TextAgent:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._model, self._game = checkpoint.agent(), make_game(checkpoint.training.game)
        self._corpus = Corpus(self._game, checkpoint.words)
        self._sentences: list[str] = []
        self._tracker: Tracker | None = None

    def reset(self, text: str | Sequence[str]) -> None:
        """Begin an episode, with one string or a list of sentences. RTFM's goal comes first."""
        sentences = split_sentences(text) if isinstance(text, str) else list(text)
        if not 2 <= len(sentences) <= MAX_SENTENCES:
            raise CrlError(f"a text must have 2 to {MAX_SENTENCES} sentences, not {len(sentences)}")
        for sentence in sentences:
            if len(all_words(sentence)) > MAX_WORDS:
                raise CrlError(
                    f"'{sentence[:40]}...' runs over {MAX_WORDS} words without a full stop"
                )
        self._sentences, self._tracker = sentences, None

    @torch.no_grad()
    def step(self, board: Board) -> Answer:
        if not self._sentences:
            raise CrlError("the agent has no text. Call reset first")
        seen = self._observation(board)
        if self._tracker is None:
            self._tracker, corpus = Tracker(seen), self._corpus.of(self._sentences, board.side)
            noise = torch.zeros(*seen.entities.shape, self._model.noise_size)
            names, text = torch.from_numpy(seen.entities), torch.from_numpy(seen.text)
            self._reading = self._model.read(Episodes(corpus, text, names, noise))
        else:
            self._tracker.follow(seen, _ONLY_ROW)
        frames = self._tracker.frames(seen, _ONLY_ROW)
        logits = self._model.decide(self._reading, frames).logits
        action = int(log_chances(logits, frames, self._corpus).argmax())
        things = [self._game.names[index] for index in self._tracker.names[0]]
        return Answer(action, self._game.actions[action], things, *self._explain(frames))

    def _explain(self, frames: Frames) -> tuple[np.ndarray, list[list[str]]]:
        if not isinstance(self._model, Crl):
            count = frames.held.shape[1]
            return np.zeros((count, 0, 0)), [[] for _ in range(count)]
        found = self._reading.concepts or self._model.encoder(self._reading.passage, frames.motion)
        chosen = found.attention[0].unflatten(2, (len(self._sentences), -1)).sum(3).argmax(2)
        return found.mean[0].numpy(), [[self._sentences[i] for i in row] for row in chosen]

    def _observation(self, board: Board) -> Observation:
        game, wall = self._game, self._game.floor.start
        count = len(board.things) if self._tracker is None else self._tracker.names.shape[1]
        if not 1 <= count <= MAX_THINGS:
            raise CrlError(f"an episode must begin with 1 to {MAX_THINGS} entities, not {count}")
        if len(board.things) > count:
            raise CrlError(
                "the board has more entities than at first. Call reset for a new episode"
            )
        if board.side not in game.sides:
            raise CrlError(f"the side of a board must be {' or '.join(map(str, game.sides))}")
        names, cells = np.zeros((1, count), int), np.zeros((1, count, 2), int)
        floor = range(wall, board.side - wall)
        for name, cell in (("the agent", board.agent), *board.things):
            if len(cell) != 2 or not all(each in floor for each in cell):
                raise CrlError(f"{name} is at {cell}, but x and y go from {wall} to {floor[-1]}")
        for index, (name, cell) in enumerate(board.things):
            names[0, index], cells[0, index] = self._index(name), cell
        agent, held = np.array([board.agent], int), self._index(board.held) if board.held else 0
        valid = np.asarray(np.isin(agent[:, None] + game.moves, floor).all(-1))
        text = np.arange(len(self._sentences))[None]
        return Observation(names, cells, agent, np.array([held]), text, valid)

    def _index(self, name: str) -> int:
        return self._game.names.index(choose("thing", name, self._game.names[1:]))


def load_agent(checkpoint: str | Path) -> TextAgent:
    """From a file, a run folder, or `rtfm` for the shipped agent."""
    return TextAgent(Checkpoint.read(checkpoint))
