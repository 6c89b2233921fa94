"""`cggt-robot calibrate`."""

from __future__ import annotations

import argparse

from cggt_robot.calibration.board import Board
from cggt_robot.calibration.imports import read_camera_info, read_easy_handeye
from cggt_robot.calibration.procedure import Procedure, measured_cell
from cggt_robot.commands.terminal import ask
from policy_core.camera import D435I_COLOUR
from policy_core.cell import Cell
from policy_core.checkpoint import Checkpoint
from policy_core.errors import InputError
from policy_core.spec import PolicySpec


def run(options: argparse.Namespace) -> None:
    if options.print_board:
        if options.print_board.exists():
            raise InputError(f"{options.print_board} exists. Name a new file")
        Board().write_pdf(options.print_board)
        print(f"Print {options.print_board} at 100%, and glue it to something stiff.")
        return
    spec = Checkpoint.read(options.checkpoint).spec
    if options.out.exists() and not options.replace:
        raise InputError(f"{options.out} exists. --replace measures it anew and keeps its limits")
    if not options.out.parent.is_dir():
        raise InputError(f"the folder {options.out.parent} does not exist")
    earlier = Cell.read(options.out) if options.out.exists() else None
    cell = _import(spec, options) if options.import_handeye else _measure(spec, options)
    if earlier is not None:
        cell = earlier.model_copy(update={"camera": cell.camera, "table_height": cell.table_height})
    cell.model_copy(update={"robot": options.robot or cell.robot}).write(options.out)
    print(f"wrote {options.out}")
    try:
        cell.check_fits(spec)
        print(f"{options.checkpoint} fits this cell")
    except InputError as error:
        print(f"{options.checkpoint} does not fit it: {error}")


def _import(spec: PolicySpec, options: argparse.Namespace) -> Cell:
    if options.table_height is None:
        raise InputError(
            "--import-handeye needs --table-height: 0 if the base is bolted to the table"
        )
    lens = (
        read_camera_info(options.import_camera_info) if options.import_camera_info else D435I_COLOUR
    )
    return measured_cell(
        spec, read_easy_handeye(options.import_handeye), lens, options.table_height
    )


def _measure(spec: PolicySpec, options: argparse.Namespace) -> Cell:
    if options.import_camera_info or options.table_height is not None:
        raise InputError("--import-camera-info and --table-height go with --import-handeye")
    from cggt_robot.client import GraphClient
    from cggt_robot.observer import Observer

    with GraphClient(options.namespace) as client:
        observer = Observer(client)
        observer.look()
        print("Close the gripper on the board's edge. `--print-board FILE.pdf` makes the board.")
        return Procedure(spec, Board(options.square), observer.look, ask, print).run()
