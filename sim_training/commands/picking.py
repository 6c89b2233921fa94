"""What `evaluate`, `inspect` and `preview` share for Pick: its things, its goal and its cameras."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from policy_core.arguments import within
from policy_core.errors import InputError
from sim_training.pick.objects import GOALS

if TYPE_CHECKING:
    from policy_core.io.cell import Cell
    from policy_core.spec import PolicySpec
    from sim_training.pick.env import PickEnv

THING_FLAGS = ("things", "goal")
FLAGS = (*THING_FLAGS, "cameras", "calibration_error")
_DEGREES_PER_MM = 1 / 15


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("Pick").add_argument
    add(
        "--things",
        nargs="+",
        metavar="THING",
        help="STL, OBJ, PLY or GLB files, box:WxLxH, cylinder:DxH, or `robosuite` for its six "
        "groceries. Default: generated shapes",
    )
    add("--goal", type=str.lower, choices=GOALS, help="default: lift")
    add = parser.add_argument_group("Pick, and any checkpoint with the free view").add_argument
    add("--cameras", type=Path, metavar="FILE", help="a JSON list of 4x4 poses in the base frame")
    add(
        "--calibration-error",
        type=within(float, 0, 100),
        metavar="MM",
        help="tell the policy a camera pose that is this far off, and 1 degree for each 15 mm",
    )


def refuse_arguments(options: argparse.Namespace, task: str, flags: tuple[str, ...]) -> None:
    for name in flags:
        if getattr(options, name, None) is not None:
            whom = "Pick" if name in THING_FLAGS else "Pick and the free view"
            raise InputError(f"--{name.replace('_', '-')} is for {whom}, and this is {task}")


def describe(options: argparse.Namespace, spec: PolicySpec) -> dict[str, object]:
    """For a report. Files go by their names, which mean the same on any machine."""
    things: dict[str, object] = {
        "things": [Path(each).name for each in options.things or ["generated"]],
        "goal": options.goal or "lift",
    }
    cameras: dict[str, object] = {
        "cameras": options.cameras.name if options.cameras else "drawn",
        "calibration_error_mm": options.calibration_error or 0,
    }
    return (things if spec.takes_target else {}) | (cameras if spec.is_free else {})


def camera_options(options: argparse.Namespace) -> dict[str, Any]:
    """For a `FreeEnv`."""
    from sim_training.envs.free_env import read_cameras

    error = options.calibration_error or 0.0
    cameras = {"cameras": read_cameras(options.cameras)} if options.cameras else {}
    return cameras | {"calibration": (error / 1000, error * _DEGREES_PER_MM)}


def make_env(
    options: argparse.Namespace, simulator: str = "fast", cell: Cell | None = None
) -> PickEnv:
    from sim_training.pick.objects.files import read_objects

    if getattr(options, "spawn", None) is not None:
        raise InputError("--spawn is not for Pick, whose target lies anywhere in the workspace")
    if cell and options.cameras:
        raise InputError("--cell and --cameras each say where the camera stands. Give one")
    things = read_objects(options.things or ())  # A bad one is refused before robosuite loads.

    from sim_training.pick.env import PickEnv, in_cell
    from sim_training.pick.task import to_judge

    task = to_judge(things, options.seed)
    settings: dict[str, Any] = camera_options(options) | {"goal": options.goal or "lift"}
    return (
        in_cell(task, cell, **settings) if cell else PickEnv(task, "deploy", simulator, **settings)
    )
