"""`cggt-robot calibrate`."""

from __future__ import annotations

import argparse

from cggt_robot.calibration.board import Board
from cggt_robot.calibration.imports import read_camera_info
from cggt_robot.calibration.procedure import Procedure, measured_cell
from cggt_robot.calibration.readings import account_of, choose_reading, readings_of, why_out_of_view
from cggt_robot.calibration.saved import read_transforms
from cggt_robot.commands.terminal import ask
from policy_core.errors import InputError
from policy_core.geometry.camera import D435I_COLOUR
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell, Workspace
from policy_core.io.cell_camera import aimed
from policy_core.io.checkpoint import Checkpoint
from policy_core.runtime.parts import check_fits
from policy_core.spec import PolicySpec

# An option, and those of which it needs one.
_NEEDS = {
    "camera_at": ("look_at",),
    "look_at": ("camera_at",),
    "roll": ("camera_at",),
    "reading": ("import_handeye",),
    "base_frame": ("import_handeye",),
    "import_camera_info": ("import_handeye", "camera_at"),
}


def run(options: argparse.Namespace) -> None:
    if options.print_board:
        if options.print_board.exists():
            raise InputError(f"{options.print_board} exists. Name a new file")
        Board().write_pdf(options.print_board)
        print(f"Print {options.print_board} at 100%, and glue it to something stiff.")
        return
    _check(options)
    spec = Checkpoint.read(options.checkpoint).spec
    earlier = Cell.read(options.out) if options.out.exists() else None
    workspace = _on_table(earlier or Cell.trained_for(spec), options.table_height).workspace
    if options.import_handeye or options.camera_at:
        cell = _given(spec, options, workspace, earlier)
    else:
        cell = _measure(spec, options, workspace)
    if earlier is not None:
        if rise := round((cell.table_height - earlier.table_height) * 1000):
            print(f"The table has moved by {rise:+d} mm, and the workspace with it.")
        cell = _on_table(earlier, cell.table_height).model_copy(update={"camera": cell.camera})
    cell = cell.model_copy(update={"robot": options.robot or cell.robot})
    cell.write(options.out)
    print(f"wrote {options.out}: robot {cell.robot}, table_height {cell.table_height:g} m")
    try:
        check_fits(cell, spec)
        print(f"{options.checkpoint} fits this cell")
    except InputError as error:
        print(f"{options.checkpoint} does not fit it: {error}")


def _check(options: argparse.Namespace) -> None:
    given = {name for name, value in vars(options).items() if value is not None}
    for name, needed in _NEEDS.items():
        if name in given and not given & {*needed}:
            raise InputError(f"--{name} needs --{' or --'.join(needed)}".replace("_", "-"))
    missing = []
    if options.robot is None and not options.out.exists():
        missing.append("--robot is needed: fr3 or panda, whose joint limits differ")
    if options.table_height is None:
        missing.append(
            "--table-height is needed, since depth can read a table a centimetre too low: 0 if "
            "the base is bolted to the table, or minus the thickness of its plate, in metres"
        )
    if missing:
        raise InputError(". ".join(missing))
    if options.out.exists() and not options.replace:
        raise InputError(f"{options.out} exists. --replace measures it anew and keeps its limits")
    if not options.out.parent.is_dir():
        raise InputError(f"the folder {options.out.parent} does not exist")


def _on_table(cell: Cell, height: float) -> Cell:
    """The same cell on a table of another height."""
    low, high = (
        (x, y, round(z + height - cell.table_height, 4))
        for x, y, z in (cell.workspace.low, cell.workspace.high)
    )
    workspace = Workspace(low=low, high=high)
    return cell.model_copy(update={"table_height": height, "workspace": workspace})


def _given(
    spec: PolicySpec, options: argparse.Namespace, workspace: Workspace, earlier: Cell | None
) -> Cell:
    lens = earlier.camera.intrinsics if earlier else D435I_COLOUR
    if options.import_camera_info:
        lens = read_camera_info(options.import_camera_info)
    camera = (_imported if options.import_handeye else _typed)(options, workspace)
    return measured_cell(spec, camera, lens, options.table_height)


def _imported(options: argparse.Namespace, workspace: Workspace) -> Pose:
    readings = readings_of(read_transforms(options.import_handeye), options.base_frame or "")
    reading = choose_reading(readings, workspace, options.reading)
    print(*account_of(reading, readings, workspace), sep="\n")
    return reading.camera


def _typed(options: argparse.Namespace, workspace: Workspace) -> Pose:
    try:
        camera = aimed(options.camera_at, options.look_at, options.roll or 0.0)
    except ValueError as error:
        raise InputError(str(error)) from None
    if cause := why_out_of_view(camera, workspace):
        raise InputError(f"the camera {cause}. The workspace is {workspace}")
    return camera


def _measure(spec: PolicySpec, options: argparse.Namespace, workspace: Workspace) -> Cell:
    from cggt_robot.client.graph_client import GraphClient
    from cggt_robot.client.observer import Observer

    with GraphClient(options.namespace) as client:
        observer = Observer(client, on_pause=print)
        observer.lens()
        print("The gripper must hold the board: `cggt-robot grip`. `--print-board PDF` makes one.")
        board = Board(options.square)
        return Procedure(
            spec, board, observer.sample, ask, print, options.table_height, workspace
        ).run()
