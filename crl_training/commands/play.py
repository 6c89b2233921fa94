"""`crl play`."""

from __future__ import annotations

import argparse
import secrets
from typing import TYPE_CHECKING

from crl_training.commands.options import GAME_HELP, SPLIT_HELP, add_data, check_same_family
from crl_training.errors import choose
from crl_training.games import GAMES, make_game
from crl_training.play import person, play, shown

if TYPE_CHECKING:
    from crl_training.agent import TextAgent


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("crl play", description="Play an episode in the terminal.")
    parser.add_argument("game", help=GAME_HELP)
    parser.add_argument("--split", default="train", help=SPLIT_HELP)
    parser.add_argument("--seed", type=int, default=secrets.randbits(32), help="default: random")
    parser.add_argument("--agent", metavar="CHECKPOINT", help="watch this agent, such as rtfm")
    add_data(parser)
    options = parser.parse_args(arguments)
    game = make_game(options.game, split=options.split, seed=options.seed, data=options.data)
    play(game, person if options.agent is None else shown(_load(options.agent, options.game)))


def _load(checkpoint: str, game: str) -> TextAgent:
    from crl_training.agent import TextAgent
    from crl_training.checkpoint import Checkpoint

    stored = Checkpoint.read(checkpoint)
    check_same_family(choose("game", game, GAMES), stored.training.game)
    return TextAgent(stored)
