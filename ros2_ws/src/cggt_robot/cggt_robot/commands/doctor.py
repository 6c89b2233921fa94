"""`cggt-robot doctor`. Beside a running graph it reads the topics; otherwise, the devices."""

from __future__ import annotations

import argparse
import contextlib
import time
from collections.abc import Iterator

import numpy as np

from cggt_robot.camera.realsense import RealSense
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.client.observer import Observer
from cggt_robot.commands import checks
from cggt_robot.commands.checks import Finding
from cggt_robot.status.codes import Mode
from cggt_robot.status.records import OK, ArmStatus, WatchdogHealth
from policy_core.errors import CggtError
from policy_core.geometry.camera import Intrinsics
from policy_core.io.cell import Cell
from policy_core.io.checkpoint import Checkpoint
from policy_core.runtime.parts import check_fits

_DISCOVERY_SECONDS = 4


def run(options: argparse.Namespace) -> int:
    failed = False
    with GraphClient(options.namespace) as client:
        for name, passed, found, remedy in _examine(options, client):
            print(f"{ {True: 'ok', False: 'FAIL', None: 'skip'}[passed]:5}{name}: {found}")
            if not passed and remedy:
                print(f"     {remedy}.")
            failed |= passed is False
    return int(failed)


def _examine(options: argparse.Namespace, client: GraphClient) -> Iterator[Finding]:
    yield from checks.check_realtime()
    with contextlib.suppress(CggtError):
        client.report(ArmStatus, _DISCOVERY_SECONDS)
    lens, arm = None, client.status.latest(ArmStatus)
    try:
        lens, rate, depth = _camera_by_topic(client) if arm else _camera_by_usb(options.serial)
        yield Finding("camera", True, f"{lens.width}x{lens.height}")
        yield checks.check_rate(rate)
    except CggtError as error:
        yield Finding(
            "camera", False, str(error), "Plug it into USB 3, and close other programs that use it"
        )
    try:
        cell = Cell.read(options.cell)
    except CggtError as error:
        yield Finding(
            "calibration",
            False,
            str(error),
            "Run `cggt-robot calibrate`. The other checks need its file",
        )
        return
    yield Finding("calibration", True, str(options.cell))
    if lens is not None:
        yield checks.check_lens(cell, lens)
        yield checks.check_table(cell, depth, lens)
    try:
        check_fits(cell, Checkpoint.read(options.checkpoint).spec)
        yield Finding("checkpoint", True, f"{options.checkpoint} fits the cell")
    except CggtError as error:
        yield Finding("checkpoint", False, str(error))
    yield checks.check_thresholds(cell)
    yield from _examine_arm(options.robot_ip, cell, client)


def _examine_arm(address: str | None, cell: Cell, client: GraphClient) -> Iterator[Finding]:
    if arm := client.status.latest(ArmStatus):
        remedy = "Run `cggt-robot recover`" if arm.mode == Mode.FAULT else ""
        yield Finding("arm", arm.level == OK, arm.message, remedy)
        with contextlib.suppress(CggtError):  # A graph that is calibrating has none.
            yield checks.check_watchdog(client.report(WatchdogHealth, _DISCOVERY_SECONDS))
    if arm or not address:
        why = "a robot takes one client: stop the launch" if arm else "give --robot-ip"
        yield Finding(", ".join(checks.ROBOT_CHECKS), None, why)
    else:
        yield from checks.check_robot(address, cell)


def _camera_by_topic(client: GraphClient) -> tuple[Intrinsics, float, np.ndarray]:
    observer = Observer(client)
    return observer.lens(), observer.frame_rate(), observer.depth()


def _camera_by_usb(serial: str) -> tuple[Intrinsics, float, np.ndarray]:
    with contextlib.closing(RealSense(serial)) as camera:
        lens, began = camera.read().intrinsics, time.monotonic()
        for _ in range(60):
            frame = camera.read()
        return lens, 60 / (time.monotonic() - began), frame.depth_mm / 1000
