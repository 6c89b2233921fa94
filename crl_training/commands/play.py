"""`crl play`."""

import argparse
import secrets

from crl_training.commands.options import GAME_HELP, SPLIT_HELP, add_data
from crl_training.games import make_game
from crl_training.play import play


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("crl play", description="Play an episode in the terminal.")
    parser.add_argument("game", help=GAME_HELP)
    parser.add_argument("--split", default="train", help=SPLIT_HELP)
    parser.add_argument("--seed", type=int, default=secrets.randbits(32), help="default: random")
    add_data(parser)
    options = parser.parse_args(arguments)
    play(make_game(options.game, split=options.split, seed=options.seed, data=options.data))
