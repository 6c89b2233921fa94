"""Keeps real-time priority to franky's control thread, which inherits it from its creator."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from cggt_robot.arm.realtime import PRIORITY


@contextlib.contextmanager
def priority_restored() -> Iterator[None]:
    """libfranka raises the priority of whichever thread connects."""
    before = os.sched_getscheduler(0), os.sched_getparam(0)
    try:
        yield
    finally:
        os.sched_setscheduler(0, *before)


@contextlib.contextmanager
def realtime_priority() -> Iterator[None]:
    with priority_restored():
        # Where it is needed, `require_realtime` has already found it to be allowed.
        with contextlib.suppress(PermissionError):
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(PRIORITY))
        yield
