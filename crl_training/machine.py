"""The one core that everything runs on."""

import contextlib
import ctypes
import platform
import re
from pathlib import Path

import torch


def use_one_core() -> None:
    """The networks are too small for threads to pay, and the other cores can run other seeds."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    # Keep freed memory, which glibc would hand back and fault in again at each update.
    with contextlib.suppress(AttributeError):
        for option, size in {-1: 2**29, -3: 2**25}.items():  # M_TRIM_ and M_MMAP_THRESHOLD
            ctypes.CDLL(None).mallopt(option, size)


def describe_core() -> str:
    info = Path("/proc/cpuinfo")
    named = info.exists() and re.search(r"model name\s*: (.*)", info.read_text())
    return f"one core of {named[1] if named else platform.machine()}"
