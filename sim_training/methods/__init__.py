"""The methods, one to a file. CGGT's Algorithm 1 is in `cggt`, on the backbone in `drqv2`."""

import functools

from policy_core.errors import choose
from sim_training.methods import ablations, cggt, drqv2, madi, maniwhere, sgqn, svea, teacher
from sim_training.methods.method import Method
from sim_training.plugins import load, with_plugins

__all__ = ["METHODS", "Method", "all_methods", "find_method"]

_OURS = [module.METHOD for module in (cggt, drqv2, svea, sgqn, madi, maniwhere)]
METHODS = {method.name: method for method in (*_OURS, *ablations.ABLATIONS, *ablations.PRUNINGS)}
"""Those that train any of the paper's tasks."""
_ABOVE = ("pick", "tracking", "recordings")


def _built_in() -> dict[str, Method]:
    """Those of the packages above this one are loaded by name."""
    lists = (load("methods", f"sim_training.{part}.methods:ALL") for part in _ABOVE)
    return METHODS | {each.name: each for methods in lists for each in methods}


@functools.cache
def all_methods() -> dict[str, Method]:
    """Ours, and those that other packages declare as entry points of the group `cggt.methods`."""
    return with_plugins(_built_in(), Method, "cggt.methods")


def find_method(name: str) -> Method:
    """By its name, in any letter case. Another package's broken method does not hinder ours."""
    ours = _built_in() | {teacher.METHOD.name: teacher.METHOD}
    methods = ours if name.strip().lower() in ours else all_methods()
    return methods[choose("method", name, methods)]
