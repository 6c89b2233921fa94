"""Names the machine beside every figure."""

import os
import platform
import re
from pathlib import Path

import torch


def describe_hardware(device: torch.device | None = None) -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    cpu = f"{cores} core{'s' * (cores > 1)} of {named[1] if named else platform.machine()}"
    return (
        f"{cpu}, {torch.cuda.get_device_name(device)}" if device and device.type == "cuda" else cpu
    )


def core_seconds(pid: int) -> float:
    """The processor time that a process has used, on all its threads."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> int:
    """The most memory that a process has held, or 0 if it has ended."""
    peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(peak[1]) >> 10 if peak else 0
