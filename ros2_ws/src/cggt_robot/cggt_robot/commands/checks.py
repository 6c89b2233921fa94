"""The doctor's checks. Each says what it found and, if that is bad, how to mend it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cggt_robot.arm import realtime
from cggt_robot.arm.driver import ArmError
from cggt_robot.calibration.table import check_height, fit_table
from cggt_robot.status.codes import Code
from cggt_robot.status.records import WatchdogHealth
from policy_core.errors import InputError
from policy_core.force import MOST_BIAS
from policy_core.geometry.camera import Intrinsics
from policy_core.io.cell import Cell

_HAND_KG = 0.73
_IN_DESK = "In Desk, under Settings, End-Effector, choose the Franka Hand with its defaults"
ROBOT_CHECKS = ("link", "firmware", "robot mode", "load", "end-effector frame")


class Finding(NamedTuple):
    name: str
    passed: bool | None
    """None if the check could not run."""
    found: str
    remedy: str = ""


def check_realtime() -> Iterator[Finding]:
    is_realtime = realtime.has_realtime_kernel()
    found = "PREEMPT_RT" if is_realtime else "not PREEMPT_RT"
    yield Finding("real-time kernel", is_realtime, found, realtime.KERNEL_REMEDY)
    allowed = realtime.may_use_realtime_priority()
    found = f"SCHED_FIFO {realtime.PRIORITY} is {'allowed' if allowed else 'not allowed'}"
    yield Finding("real-time priority", allowed, found, realtime.PRIORITY_REMEDY)


def check_thresholds(cell: Cell) -> Finding:
    """FCI cannot read thresholds back, so the arm node sets them from the cell file."""
    ours, reflex = cell.limits.max_force, cell.dynamics.reflex_force
    remedy = "In the cell file, keep reflex_force at most 50, and 3 or more above max_force"
    return Finding(
        "collision thresholds",
        ours + 3 <= reflex <= 50,
        f"hold at {ours:g} N, reflex at {reflex:g} N",
        remedy,
    )


def check_rate(frames_per_second: float) -> Finding:
    remedy = "Use a USB 3 port and cable. With camera:=external, turn auto-exposure priority off"
    return Finding(
        "rates", frames_per_second >= 25, f"{frames_per_second:.0f} frames a second", remedy
    )


def check_lens(cell: Cell, live: Intrinsics) -> Finding:
    stored = cell.camera.intrinsics
    live = live.resized(stored.width, stored.height)
    pixels = float(np.abs(live.matrix - stored.matrix).max())
    remedy = "This is not the camera that was calibrated. Run `cggt-robot calibrate`"
    return Finding("intrinsics", pixels < 5, f"{pixels:.1f} pixels from the cell file's", remedy)


def check_table(cell: Cell, depth: np.ndarray, lens: Intrinsics) -> Finding:
    """An imported or typed calibration has had no other check of its table."""
    if depth.shape != (lens.height, lens.width):
        return Finding("table", False, "depth is not aligned to colour", "Publish aligned depth")
    try:
        table = fit_table(depth, lens, cell.camera.pose, cell.workspace)
        check_height(table, cell.table_height)
    except InputError as error:
        remedy = "If the table or the camera has moved, run `cggt-robot calibrate --replace`"
        return Finding("table", False, str(error), remedy)
    rise = (table.height - cell.table_height) * 1000
    return Finding("table", True, f"{rise:+.0f} mm from the cell file's height")


def check_watchdog(health: WatchdogHealth) -> Finding:
    """Under a policy without a gripper concept it is off, which nothing in the cell can mend."""
    if not health.alarm:
        return Finding(
            "watchdog", None if health.gripper_error_mm is None else True, health.message
        )
    remedy = "Uncover the camera. If it has moved, run `cggt-robot calibrate`"
    needs_it = health.alarm.code in (Code.CAMERA_MOVED, Code.LENS_COVERED)  # The rest have one.
    return Finding("watchdog", False, health.message, remedy if needs_it else "")


def check_robot(address: str, cell: Cell) -> Iterator[Finding]:
    """Connects and reads. Nothing moves."""
    from cggt_robot.arm.franka import hand_mismatch, robot_mode
    from cggt_robot.arm.link import ModeError, WrongWheelError, connect, explained

    try:
        robot = connect(address, cell)
        with explained():
            state = robot.state
    except WrongWheelError as error:
        yield Finding("link", True, f"{address} answers")
        yield Finding("firmware", False, "does not match franky", str(error))
        return
    except ModeError as error:
        yield Finding("link", True, f"{address} answers")
        yield Finding("robot mode", False, "it takes no settings", str(error))
        return
    except ArmError as error:
        remedy = "Check the address, and that the cable goes to the control unit's own port"
        yield Finding("link", False, str(error), remedy)
        return
    yield Finding("link", True, f"{address} answers")
    yield Finding("firmware", True, "matches franky's libfranka")
    mode = robot_mode(state)
    found = mode.name.lower().replace("_", " ")
    yield Finding("robot mode", not mode.value, found, mode.value.sentence)
    force = float(np.linalg.norm(state.O_F_ext_hat_K[:3]))
    balanced = abs(state.m_total - _HAND_KG) < 0.5 and force < MOST_BIAS
    found = f"{state.m_total:.2f} kg declared, {force:.1f} N unexplained"
    yield Finding(
        "load",
        balanced,
        found,
        f"Let go of the arm. {_IN_DESK}, and add the mass of anything on it",
    )
    remedy = hand_mismatch(state, cell)
    yield Finding(
        "end-effector frame", not remedy, "differs" if remedy else "is the cell's", remedy
    )
