"""The `crl` command."""

from __future__ import annotations

import argparse
import secrets
import sys
from pathlib import Path

from crl_training.errors import CrlError
from crl_training.games import make_game
from crl_training.play import play


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("crl", description="The text games RTFM and Messenger.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    add = commands.add_parser("play", help="play an episode in the terminal").add_argument
    add("game", help="rtfm[-10x10][-dyna][-groups][-nl], or messenger-s1, -s2 or -s3")
    add(
        "--split",
        default="train",
        help="RTFM: train, held-out. Messenger: train, val, test, test-se",
    )
    add("--seed", type=int, default=secrets.randbits(32), help="default: a random one")
    add("--data", type=Path, metavar="DIR", help="the original Messenger's games and texts")
    options = parser.parse_args(arguments)
    try:
        play(make_game(options.game, split=options.split, seed=options.seed, data=options.data))
    except (CrlError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
