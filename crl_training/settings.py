"""A run's settings. `recipes` has the changes to the defaults for each game and model."""

from __future__ import annotations

import itertools
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, field_validator, model_validator

from crl_training.errors import choose
from crl_training.games import GAMES


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    model: Literal["crl", "txt2pi", "emma"] = "crl"
    """crl, or a baseline: txt2pi for RTFM, emma for Messenger."""
    seed: int = Field(0, ge=0, lt=2**32)
    steps: int = Field(1_500_000, ge=1, le=10**10)
    """Raise it to carry on a finished run."""
    minutes: float | None = Field(None, gt=0, le=10**5)
    """Train for this much CPU time in place of --steps. Such a run does not repeat exactly."""
    curriculum: tuple[str, ...] = ()
    """Games to play first, with commas between them, or none."""
    curriculum_share: tuple[PositiveFloat, ...] = Field((0.1,), min_length=1)
    """The share of the run that each of those takes, with commas. The last holds for the rest."""

    episodes: int = Field(512, ge=1, le=16384)
    """Played for each round of updates."""
    minibatches: int = Field(4, ge=1, le=256)
    episode_limit: int = Field(12, ge=1, le=1000)
    """A training episode is lost after this many steps. Evaluation has the game's own limit."""
    rate: float = Field(3e-3, gt=0, le=1)
    optimiser: Literal["adam", "soap"] = "adam"
    """adam, or soap, which takes Adam's steps along the axes of each layer's gradients."""
    decay: float = Field(0.0, ge=0, le=100)
    """Weight decay, as in AdamW."""
    entropy: float = Field(0.1, ge=0, le=10)
    discount: float = Field(0.99, gt=0, le=1)
    trace: float = Field(0.9, ge=0, le=1)
    """Lambda of the advantage estimate."""
    clip: float = Field(0.2, gt=0, le=1)

    concepts: int = Field(2, ge=1, le=8)
    """The paper's m."""
    concept_size: int = Field(4, ge=1, le=64)
    width: int = Field(32, ge=2, le=512, multiple_of=2)
    """Of words, keys and values."""
    policy_width: int = Field(64, ge=2, le=512)
    attention: Literal["tokens", "sentences"] = "tokens"
    """What the encoder attends over: tokens or sentences."""
    tokens: Literal["learned", "bert"] = "learned"
    """Where the text's vectors come from: learned from scratch, or the frozen model of --bert."""
    heads: int = Field(1, ge=1, le=64)
    """Of the attention over the text. They share the width."""
    sharpness: float = Field(1.0, gt=0, le=100)
    """Multiplies the scores of the attention over the text, and over a key's tokens."""
    start: Literal["random", "matching"] = "random"
    """First weights: random, or such that a name or a goal attends to its own words."""
    word_scale: float = Field(1.0, gt=0, le=10)
    """The standard deviation of word vectors before training."""
    club: float = Field(0.01, ge=0, le=10)
    """Alpha 1 of equation 8. 0 turns the loss off."""
    vib: float = Field(0.001, ge=0, le=10)
    """Alpha 2 of equation 8. 0 turns the loss off."""

    shortcuts: bool = False
    """An addition: word vectors also go straight to queries, keys and values."""
    cooccurrence: float = Field(0.0, ge=0, le=10)
    """An addition: the weight of a loss for sentences that favour no symbol on the board."""
    motion: bool = False
    """An addition: how an entity has moved is part of its query."""
    mirror: bool = False
    """An addition: the policy sees the board turned. Only RTFM's rules are symmetric."""
    hide_names: bool = False
    """An addition: values are read without the words that go with one symbol."""
    word_dropout: float = Field(0.0, ge=0, le=0.9)
    """An addition: the share of words that an update reads as unknown."""

    scale: float = Field(0.25, gt=0, le=4)
    """The widths of a baseline, as a share of its published ones."""
    channels: int | None = Field(None, ge=1, le=256)
    """Of each of txt2pi's layers, in place of a share of the published ones."""
    board: Literal["walled", "floor"] = "walled"
    """What txt2pi sees: walled, as published, or the floor alone with offsets in cells."""
    saturation: float = Field(0.0, ge=0, le=10)
    """The weight of a loss for txt2pi's attention growing too sharp to learn."""
    bert: str = "google-bert/bert-base-uncased"
    """The frozen text model: a name on the Hugging Face hub, or a folder."""

    def scaled(self, published: int) -> int:
        return max(1, round(published * self.scale))

    @property
    def curriculum_ends(self) -> list[float]:
        shares = itertools.chain(self.curriculum_share, itertools.repeat(self.curriculum_share[-1]))
        return list(itertools.accumulate(itertools.islice(shares, len(self.curriculum))))

    @field_validator("curriculum_share", mode="before")
    @classmethod
    def _read_shares(cls, shares: Any) -> Any:
        return shares if isinstance(shares, list | tuple) else str(shares).split(",")

    @field_validator("curriculum", mode="before")
    @classmethod
    def _read_games(cls, games: Any) -> Any:
        if not isinstance(games, str):
            return games
        return [choose("game", g, GAMES) for g in games.split(",") if g.strip() not in ("", "none")]

    @model_validator(mode="after")
    def _parts_fit(self) -> Settings:
        if any(end >= 1 for end in self.curriculum_ends):
            raise ValueError(
                "the curriculum leaves no steps for the game. Lower --curriculum-share"
            )
        if self.width % self.heads:
            raise ValueError(f"--heads {self.heads} does not divide --width {self.width}")
        if self.heads > 1 and self.cooccurrence:
            raise ValueError("--heads needs --recipe paper, or --cooccurrence 0")
        if self.motion and self.attention != "sentences":
            raise ValueError("--motion needs --attention sentences")
        if self.tokens == "bert" and (
            self.attention != "sentences" or self.hide_names or self.word_dropout
        ):
            raise ValueError(
                "--tokens bert needs --recipe paper, or no --hide-names and no --word-dropout, "
                "and in RTFM --attention sentences"
            )
        return self
