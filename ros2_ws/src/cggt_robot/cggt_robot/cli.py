"""The `cggt-robot` command."""

from __future__ import annotations

import argparse
import importlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cggt_robot.names import VIEW_PORT
from policy_core.arguments import within
from policy_core.errors import run_command

_SERVICES = {
    "start": "start an episode, from home",
    "stop": "hold the arm where it is",
    "home": "rise and move slowly to the home pose. Fingers that hold an object stay closed",
    "put-back": "set the held object down where it was picked up, and go home",
    "recover": "clear a fault whose cause has gone. A hand in contact first backs out of it",
    "disarm": "end the arm's motion, so that it can be guided by hand",
    "grip": "close the fingers, as on a calibration board. The arm stays where it is",
    "release": "open the fingers, even if what they hold will fall. The arm stays where it is",
}
_JOBS = ("objects", "pick", "place", "clear", "resume", "use")


def _namespace(text: str) -> str:
    if not re.fullmatch(r"/?([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", text, re.ASCII):
        raise argparse.ArgumentTypeError(
            "a namespace is words of letters, digits and _, joined by /"
        )
    return text


def _calibrate_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, default=Path("cell.yaml"), metavar="FILE", help="default: cell.yaml")
    add("--replace", action="store_true", help="update an existing file, and keep its limits")
    add("--robot", type=str.lower, choices=("fr3", "panda"), help="needed for a new file")
    table = "needed: the table's top in the base frame, 0 if the base is bolted to it"
    add("--table-height", type=within(float, -1, 1), metavar="METRES", help=table)
    add("--print-board", type=Path, metavar="PDF", help="write the board, and stop")
    square = within(float, 0.01, 0.1)
    add(
        "--square",
        type=square,
        default=0.025,
        metavar="METRES",
        help="the side of the board's squares, as printed",
    )

    given = parser.add_argument_group("a camera whose pose is known")
    add, either = given.add_argument, given.add_mutually_exclusive_group().add_argument
    point: dict[str, Any] = {"type": within(float, -3, 3), "nargs": 3, "metavar": ("X", "Y", "Z")}
    either(
        "--import-handeye",
        type=Path,
        metavar="FILE",
        help="from easy_handeye or MoveIt, a static_transform_publisher command, or a 4x4 matrix",
    )
    either("--camera-at", **point, help="the colour lens, in metres in the base frame")
    add("--look-at", **point, help="a point in the middle of its picture")
    add(
        "--roll",
        type=within(float, -360, 360),
        metavar="DEGREES",
        help="the camera's roll, clockwise from behind",
    )
    add("--base-frame", metavar="NAME", help="the imported file's name for the robot's base")
    add(
        "--reading",
        type=within(int, 1, 1000),
        metavar="N",
        help="choose among the readings of the file that a refusal has listed",
    )
    add("--import-camera-info", type=Path, metavar="FILE", help="saved or echoed camera_info")


class _PointOrWords(argparse.Action):
    """Three numbers, or any other text."""

    def __call__(self, parser: Any, options: Any, values: Any, _: str | None = None) -> None:
        if all(re.fullmatch(r"[-+.,\d]+(e[-+]?\d+)?|nan|inf", each.lower()) for each in values):
            if len(values) != 3:
                raise argparse.ArgumentError(self, f"a point is X Y Z, not {len(values)} numbers")
            try:
                setattr(options, self.dest, [within(float, -2, 2)(each) for each in values])
            except (argparse.ArgumentTypeError, ValueError) as error:
                raise argparse.ArgumentError(self, str(error)) from None
        else:
            setattr(options, self.dest, " ".join(values))


def _job_commands(command: Callable[[str, str], argparse.ArgumentParser]) -> None:
    metres = within(float, -2, 2)
    point: dict[str, Any] = {"type": metres, "nargs": 3, "metavar": ("X", "Y", "Z")}
    either: dict[str, Any] = {"action": _PointOrWords, "nargs": "+", "metavar": "WHAT"}
    into: dict[str, Any] = either | {
        "help": "a tray, a bin or a free area: X Y Z of a point in it, or words"
    }
    region: dict[str, Any] = {"type": metres, "nargs": 4, "metavar": ("X0", "Y0", "X1", "Y1")}
    region["help"] = "two corners of a box on the table. Default: the workspace"

    add = command("objects", "with Pick: list what is on the table").add_argument
    add("--region", **region)
    add("--json", action="store_true", help="print one JSON list")

    pick = command("pick", "with Pick: lift an object, and wait for the end")
    pick.add_argument("target", **either, help="X Y Z in the base frame, words, or `anything`")
    add = pick.add_mutually_exclusive_group().add_argument
    add("--place", **point, help="set it down with its foot at this point")
    add("--into", **into)

    place = command("place", "with Pick: set down the object that the fingers hold")
    add = place.add_mutually_exclusive_group(required=True).add_argument
    add("--at", **point, help="metres, in the base frame")
    add("--into", **into)

    add = command("clear", "with Pick: move every object, and say what is left").add_argument
    add("--into", required=True, **into)
    add("--region", **region)

    command("resume", "with Pick: go on with the pick that was stopped")
    use = command("use", "change the policy, while the arm is at rest")
    use.add_argument("checkpoint", help="a file, a run folder or a task")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cggt-robot", description="Operate a robot, real or simulated."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *, checkpoint: bool = False) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        if name not in ("replay", "export"):
            sub.add_argument(
                "--namespace", type=_namespace, default="", help="the graph's ROS namespace"
            )
        if checkpoint:
            sub.add_argument("--checkpoint", default="Lift", help="default: the shipped Lift")
        return sub

    _calibrate_options(command("calibrate", "measure the camera and the table", checkpoint=True))

    add = command("doctor", "check the cell, and say how to mend it", checkpoint=True).add_argument
    add("--cell", type=Path, default=Path("cell.yaml"), metavar="FILE", help="default: cell.yaml")
    add("--robot-ip", metavar="ADDRESS", help="the address of the Franka's control unit")
    add("--serial", default="", help="the camera's serial number, if there are several")

    for name, summary in _SERVICES.items():
        command(name, summary)

    _job_commands(command)
    metres = within(float, -2, 2)

    add = command("status", "the arm's mode and its cause, and each node's health").add_argument
    add("--json", action="store_true", help="print one JSON object")

    add = command("view", "watch the cell in a browser on this machine").add_argument
    add("--control", action="store_true", help="let it select and move the arm")
    add("--port", type=within(int, 0, 2**16 - 1), default=VIEW_PORT, help="default: %(default)s")

    record = command("record", "record a bag, for `replay` and `cggt inspect --trial`")
    record.add_argument("--out", type=Path, metavar="DIR", help="default: recording-DATE-TIME")
    add = record.add_mutually_exclusive_group().add_argument
    add("--seconds", type=within(float, 0.1, 3600), default=110, help="default: 110, or Ctrl-C")
    add("--last", action="store_true", help="save the 30 s that the graph has kept in memory")

    add = command("trials", "run, record and score trials. The same command resumes").add_argument
    add(
        "--scenarios",
        nargs="+",
        default=["plain"],
        metavar="NAME",
        help="your names for the set-ups",
    )
    add(
        "--trials", type=within(int, 1, 1000), default=5, help="trials in each scenario (default 5)"
    )
    add("--out", type=Path, default=Path("trials"), metavar="DIR", help="default: trials")
    add("--demonstrate", action="store_true", help="start no policy: a person drives the arm")

    add = command("replay", "run a checkpoint over a recorded bag", checkpoint=True).add_argument
    add("bag", type=Path)
    camera = "a part of its colour topic's name, if a bag has several"
    add("--camera", default="", metavar="NAME", help=camera)
    add("--cell", default="", metavar="FILE", help="a cell file, in place of the bag's own")
    add(
        "--target",
        type=metres,
        nargs=3,
        metavar=("X", "Y", "Z"),
        help="a point for Pick, in place of the recorded ones",
    )
    add("--out", type=Path, default=Path("replay"), metavar="DIR", help="default: replay")

    add = command("export", "write recorded bags as a LeRobot data set").add_argument
    add("bags", type=Path, nargs="+", metavar="BAG", help="a bag, or a folder of trials")
    add(
        "--lerobot",
        type=Path,
        required=True,
        metavar="FOLDER",
        help="a new folder for the data set",
    )
    add(
        "--task",
        default="",
        metavar="WORDS",
        help="the task in words. Default: the checkpoint's task, or Pick's words",
    )
    add("--camera", default="", metavar="NAME", help=camera)
    return parser


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    modules = dict.fromkeys(_SERVICES, "service") | dict.fromkeys(_JOBS, "jobs")
    module = modules.get(options.command, options.command)
    return run_command(
        lambda: importlib.import_module(f"cggt_robot.commands.{module}").run(options)
    )


if __name__ == "__main__":
    sys.exit(main())
