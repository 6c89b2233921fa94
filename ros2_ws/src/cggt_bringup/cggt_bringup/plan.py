"""Asks a package's `launch_plan` command which nodes to start. Nothing here needs `launch`."""

from __future__ import annotations

import json
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ament_index_python.packages import (
    PackageNotFoundError,
    get_package_prefix,
    get_package_share_directory,
)

Arguments = dict[str, tuple[Any, str]]
"""Name -> default and description. The default's type is the argument's."""

SHARED: Arguments = {
    "checkpoint": ("Lift", "A checkpoint file, a run folder, or a task with a shipped checkpoint"),
    "namespace": ("", "Moves every topic and service, and TF"),
    "parameters": ("", "A ROS parameter file, like config/parameters.yaml"),
    "rviz": (True, "Start RViz"),
    "view": (False, "Start the live view, for a browser on this machine"),
    "view_control": (False, "Let the view select, home, start, recover and disarm"),
    "view_port": (8080, "The view's port"),
    "faults": ("faults", "The folder for the 30 s before each fault, or none"),
    "teleop": ("none", "The device with which a person takes over: gamepad, spacemouse or none"),
    "tf": (True, "Start robot_state_publisher, which RViz needs"),
    "open_network": (False, "Let any machine that reaches this one see the graph and move the arm"),
}
_LAUNCHS_OWN = (
    *("launch-prefix", "launch-prefix-filter", "emulate_tty"),
    *("sigterm_timeout", "sigkill_timeout", "ros_namespace"),
)
_WITHOUT = {
    "rviz2": "rviz:=false",
    "joy": "teleop:=none",
    "spacenav": "teleop:=none",
    "robot_state_publisher": "tf:=false",
    "realsense2_camera": "camera:=pyrealsense2",
}


class PlanError(Exception):
    """Launch prints it as one line, starts nothing, and ends with status 1."""


def is_typed(launch_file: Path, command_line: Sequence[str]) -> bool:
    """Whether `ros2 launch` was given this file, and not one that includes it."""
    words = list(command_line)
    return any(
        words[at : at + 2] == ["cggt_bringup", launch_file.name]
        or (word.endswith(".py") and Path(word).resolve() == launch_file.resolve())
        for at, word in enumerate(words)
    )


def ask_for_plan(
    package: str, arguments: Arguments, configurations: Mapping[str, str], out: str, *, typed: bool
) -> dict[str, Any]:
    """An including file shares its own configurations, so only `typed` ones must all be ours."""
    request = {
        "defaults": {name: default for name, (default, _) in arguments.items()},
        "given": {
            name: text
            for name, text in configurations.items()
            if name in arguments or (typed and name not in _LAUNCHS_OWN)
        },
        "outer_namespace": configurations.get("ros_namespace", ""),
        "share": get_package_share_directory("cggt_bringup"),
        "out": out,
    }
    # colcon gave it the Python that ran the build, as it did the nodes.
    command = Path(get_package_prefix(package), "lib", package, "launch_plan")
    try:
        done = subprocess.run([command], input=json.dumps(request), capture_output=True, text=True)
    except FileNotFoundError:
        raise PlanError(f"{command} or its Python is missing. Run: make workspace") from None
    if done.returncode in (-signal.SIGINT, 128 + signal.SIGINT):
        raise PlanError("interrupted")
    if done.returncode:
        last = done.stderr.strip().rpartition("\n")[2]
        if last.startswith("error: "):
            raise PlanError(last.removeprefix("error: "))
        raise PlanError(f"{command} failed ({last}). Build with `make workspace`, not colcon alone")
    plan = json.loads(done.stdout)
    for name in (node["package"] for node in plan["nodes"] if node["package"] in _WITHOUT):
        try:
            get_package_prefix(name)
        except PackageNotFoundError:
            raise PlanError(
                f"{name} is not installed. Install ros-jazzy-{name.replace('_', '-')}, "
                f"or launch with {_WITHOUT[name]}"
            ) from None
    return plan


def prefix(executable: str, configurations: Mapping[str, str]) -> str:
    """Launch leaves its nodes running on SIGTERM, so the kernel is asked to end them with it."""
    is_chosen = re.match(configurations.get("launch-prefix-filter", ""), executable)
    users = configurations.get("launch-prefix", "") if is_chosen else ""
    return f"setpriv --pdeathsig TERM {users}"
