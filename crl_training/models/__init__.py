"""The models, by name."""

from __future__ import annotations

from collections.abc import Callable

from crl_training.models.base import Agent
from crl_training.models.crl import Crl
from crl_training.models.emma import Emma
from crl_training.models.txt2pi import Txt2pi
from crl_training.settings import Settings

_MODELS: dict[str, Callable[[int, Settings], Agent]] = {"crl": Crl, "txt2pi": Txt2pi, "emma": Emma}


def make_agent(words: int, settings: Settings) -> Agent:
    """`words` is the size of the vocabulary."""
    return _MODELS[settings.model](words, settings)
