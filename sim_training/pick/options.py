"""The flags that `evaluate`, `inspect` and `preview` take for Pick."""

import argparse

from sim_training.pick.objects import GOALS

FLAGS = dict.fromkeys(("things", "goal"), "Pick")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("Pick").add_argument
    add(
        "--things",
        nargs="+",
        metavar="OBJECT",
        help="STL, OBJ, PLY or GLB files, box:WxLxH, cylinder:DxH, or `robosuite` for its six "
        "groceries. Default: generated shapes",
    )
    add("--goal", type=str.lower, choices=GOALS, help="default: lift")
