"""The flags that `evaluate`, `inspect` and `preview` take for Pick."""

import argparse

from sim_training.pick.objects import GOALS, SCENES

SCENE_HELP = "how the objects lie. Default: household, or spaced with --things or a place"
FLAGS = dict.fromkeys(("things", "goal", "scene"), "Pick")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("Pick").add_argument
    add(
        "--things",
        nargs="+",
        metavar="OBJECT",
        help="STL, OBJ, PLY or GLB files, box:WxLxH, cylinder:DxH, or `robosuite` for its six "
        "groceries. Default: generated objects",
    )
    add("--goal", type=str.lower, choices=GOALS, help="default: lift")
    add("--scene", type=str.lower, choices=SCENES, help=SCENE_HELP)
