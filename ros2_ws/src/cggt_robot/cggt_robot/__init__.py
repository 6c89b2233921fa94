"""The robot's side of cggt: ROS 2 nodes, and `Robot`, a client of their graph."""

import pkgutil
from typing import Any

_LAZY = {"Robot": "cggt_robot.client.robot:Robot", "Outcome": "cggt_robot.jobs.results:Outcome"}
__all__ = list(_LAZY)


def __getattr__(name: str) -> Any:
    """Late, since the launch files' planner imports this package without ROS."""
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(_LAZY[name])
