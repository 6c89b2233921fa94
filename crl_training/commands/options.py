"""Options that several commands share."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from crl_training.errors import CrlError, choose
from crl_training.games import GAMES

if TYPE_CHECKING:
    from crl_training.checkpoint import Checkpoint
    from crl_training.evaluation import Trial

GAME_HELP = "rtfm[-10x10][-dyna][-groups][-nl or -prose], or messenger-s1, -s2 or -s3"
SPLIT_HELP = (
    "RTFM: train, held-out, and with -prose val, test. Messenger: train, val, test, test-se"
)
MAX_EPISODES = 1_000_000


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="the original Messenger's games and texts"
    )


def add_trial(parser: argparse.ArgumentParser, episodes: int) -> None:
    add = parser.add_argument
    add("checkpoint", help="a file, a run folder, or rtfm for the shipped checkpoint")
    add("--game", help="default: the one that it was trained on")
    add("--split", help=f"{SPLIT_HELP}. Default: held-out, or test")
    add("--episodes", type=int, default=episodes, help=f"default {episodes}")
    add("--limit", type=int, help="steps before an episode is lost; default: the game's")
    add("--seed", type=int, default=0, help="of the episodes' random draws")
    add_data(parser)


def read_trial(options: argparse.Namespace) -> tuple[Checkpoint, Trial]:
    if not 1 <= options.episodes <= MAX_EPISODES:
        raise CrlError(f"--episodes must be from 1 to {MAX_EPISODES:,}")
    from crl_training.checkpoint import Checkpoint, locate
    from crl_training.evaluation import Trial
    from crl_training.learning.run_folder import read_record

    checkpoint = Checkpoint.read(options.checkpoint)
    training, data = checkpoint.training, options.data
    game = choose("game", options.game or training.game, GAMES)
    check_same_family(game, training.game)
    if data is None and training.used_data_folder:
        data = (read_record(locate(options.checkpoint).parent) or {}).get("data")
        if data is None:
            raise CrlError("this checkpoint learned from a data folder. Name it with --data")
    if why := training.why_unfinished:
        print(f"warning: {options.checkpoint} is unfinished: {why}", file=sys.stderr)
    split = (options.split or ("held-out" if game.startswith("rtfm") else "test")).lower()
    return checkpoint, Trial(game, split, options.episodes, options.seed, data, options.limit)


def check_same_family(game: str, trained_on: str) -> None:
    if game.partition("-")[0] != trained_on.partition("-")[0]:
        raise CrlError(f"the checkpoint was trained on {trained_on}, so it cannot play {game}")
