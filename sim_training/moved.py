"""Keeps every import of the first release working. Nothing in cggt itself uses these paths."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import pkgutil
from collections.abc import Callable
from types import ModuleType
from typing import Any

MOVED = {
    "baselines": "methods",
    "declaration": "simulator.task",
    "evaluation": "evaluation.protocols",
    "fast_recipe": "settings.recipes",
    "inspection": "evaluation",
    "learning.backbone": "methods.drqv2",
    "learning.backbone:Backbone": "methods.drqv2:DrQV2",
    "learning.backbone:Loss": "learning.descent:Loss",
    "learning.batches:View": "learning.batches:Frames",
    "learning.collector": "runs.collector",
    "learning.collector_process": "runs.collector_process",
    "learning.curves": "runs.curves",
    "learning.encoded:Encoded": "learning.forward_pass:ForwardPass",
    "learning.encoded": "learning.forward_pass",
    "learning.exploration": "runs.exploration",
    "learning.learner": "methods.drqv2",
    "learning.learner:Encoded": "learning.forward_pass:ForwardPass",
    "learning.learner:Learner": "methods.cggt:Cggt",
    "learning.older_runs": "runs.older_runs",
    "learning.plan": "runs.plan",
    "learning.plan:Plan": "runs.plan:RunPlan",
    "learning.run_folder": "runs.run_folder",
    "learning.second_view": "runs.second_view",
    "learning.timing": "runs.timing",
    "learning.trainer": "runs.trainer",
    "learning.warm_start": "runs.warm_start",
    "pruning": "tasks.pruning",
    "report": "studies.report",
    "settings:Learning": "runs.older_runs:ReleasedUpdate",
    "settings:departures": "runs.resolution:departures",
    "settings:resolve": "runs.resolution:resolve",
    "simulator.env": "env",
    "sweeps": "studies.sweeps",
    "teachers": "tasks",
    "teachers.cubes": "tasks.stack",
    "teachers.cubes:lift": "tasks.lift:lift",
    "teachers:Teacher": "simulator.task:Teacher",
    "teachers:assemble_nut": "tasks.nuts:assemble_nut",
    "teachers:lift": "tasks.lift:lift",
    "teachers:lift_pot": "tasks.two_arms:lift_pot",
    "teachers:open_door": "tasks.door:open_door",
    "teachers:peg_in_hole": "tasks.two_arms:peg_in_hole",
    "teachers:pick_place": "tasks.bins:pick_place",
    "teachers:stack": "tasks.stack:stack",
}
"""Old place to new, as `module` or `module:name`. A package takes its modules with it."""

_ROOT = "sim_training."
_STILL_THERE = ("evaluation",)


def _new_module(old: str) -> str | None:
    package, _, rest = old.partition(".")
    if old not in MOVED and package in MOVED and package not in _STILL_THERE:
        return f"{MOVED[package]}.{rest}"
    return MOVED.get(old)


def moved_from(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for a module, which finds the names that have left it."""
    old = module.removeprefix(_ROOT)
    new = _new_module(old)

    def find(name: str) -> Any:
        if f"{old}:{name}" in MOVED:
            return pkgutil.resolve_name(_ROOT + MOVED[f"{old}:{name}"])
        if new and name == "__all__":
            renamed = [key.partition(":")[2] for key in MOVED if key.startswith(f"{old}:")]
            return [n for n in dir(importlib.import_module(_ROOT + new)) if n[0] != "_"] + renamed
        # Importing a module of a package first asks the package for it, which must not load much.
        is_module = old in _STILL_THERE and importlib.util.find_spec(f"{module}.{name}")
        if new and not name.startswith("__") and not is_module:
            return getattr(importlib.import_module(_ROOT + new), name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


class OldPaths(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Makes a stand-in for each module that has moved."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> importlib.machinery.ModuleSpec | None:
        old = name.removeprefix(_ROOT)
        new = name.startswith(_ROOT) and old not in _STILL_THERE and _new_module(old)
        if not new or not importlib.util.find_spec(_ROOT + new):
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package="." not in old)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = moved_from(module.__name__)
