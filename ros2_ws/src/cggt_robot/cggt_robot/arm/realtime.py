"""Whether this computer can run libfranka's 1 kHz control thread in real time.

libfranka's own test reads only /sys/kernel/realtime, which a mainline PREEMPT_RT kernel (6.12 on)
lacks. There 0.21.2 refuses to connect, and 0.9.2 tests an uninitialised value when a motion
starts. `require_realtime` therefore takes the place of RealtimeConfig.Enforce.
"""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from policy_core.errors import CggtError

PRIORITY = os.sched_get_priority_max(os.SCHED_FIFO)
"""What libfranka asks for."""
KERNEL_REMEDY = "Install and boot a PREEMPT_RT kernel"
PRIORITY_REMEDY = (
    f"Add 'YOUR_USER - rtprio {PRIORITY}' to /etc/security/limits.conf, and log in again"
)

_KERNEL_FLAG = Path("/sys/kernel/realtime")


def has_realtime_kernel() -> bool:
    """`uname -v` says so from Linux 5.4 on. Kernels with the real-time patches have the file."""
    return "PREEMPT_RT" in os.uname().version.split() or (
        _KERNEL_FLAG.exists() and _KERNEL_FLAG.read_text().strip() == "1"
    )


def may_use_realtime_priority() -> bool:
    """Tried on a spare thread, since rlimits, capabilities and cgroups all have a say."""
    with ThreadPoolExecutor(1) as spare:
        try:
            spare.submit(_try_priority).result()
        except OSError:
            return False
    return True


def require_realtime() -> None:
    """Raise CggtError, with every cause, unless the kernel and this process are fit."""
    causes = []
    if not has_realtime_kernel():
        causes.append(f"the kernel is not PREEMPT_RT. {KERNEL_REMEDY}")
    if not may_use_realtime_priority():
        causes.append(f"this process may not use SCHED_FIFO {PRIORITY}. {PRIORITY_REMEDY}")
    if causes:
        raise CggtError(f"the arm needs real-time scheduling, and {'. Also, '.join(causes)}")


def _try_priority() -> None:
    before = os.sched_getscheduler(0), os.sched_getparam(0)
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(PRIORITY))
    os.sched_setscheduler(0, *before)
