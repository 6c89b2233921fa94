"""Concept learning for the text games RTFM and Messenger. It imports no other cggt package.

Importing this gives each game a Gymnasium id.
"""

import importlib.util
import pkgutil
from typing import Any

from crl_training.errors import CrlError
from crl_training.games import GAMES, make_game
from crl_training.games.base import Board

__all__ = ["GAMES", "Board", "CrlError", "load_agent", "make_game"]


def __getattr__(name: str) -> Any:
    """`load_agent` brings torch, which the games and `--help` do without."""
    if name != "load_agent":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{__name__}.agent:load_agent")


if importlib.util.find_spec("gymnasium"):  # A robot's install has none.
    pkgutil.resolve_name(f"{__name__}.games.gymnasium_env:register")()
