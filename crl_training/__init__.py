"""Concept learning for the text games RTFM and Messenger. It imports no other cggt package."""

from crl_training.errors import CrlError
from crl_training.games import GAMES, make_game

__all__ = ["GAMES", "CrlError", "make_game"]
