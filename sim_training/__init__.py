"""robosuite tasks, the fast simulator, the methods and their evaluation: the `cggt` command.

Importing this picks OpenGL's back end, which MuJoCo reads once, quiets robosuite, and gives each
task a Gymnasium id.
"""

import ctypes.util
import importlib.util
import logging
import os
import pkgutil
from pathlib import Path
from typing import Any

# Loaded on first use, since most of them bring torch or robosuite.
_PUBLIC = {
    "envs.env": "TaskEnv",
    "evaluation.evaluator": "env_for play",
    "evaluation.runner": "summarise",
    "learning.descent": "Learner Step",
    "learning.episodes": "EpisodeSource Transition episode_of",
    "learning.forward_pass": "ForwardPass",
    "randomisation": "LOOKS Look find_look",
    "methods": "METHODS Method find_method",
    "methods.cggt": "Cggt",
    "methods.drqv2": "DrQV2",
    "collect.collector": "Collector",
    "runs.plan": "RunPlan",
    "runs.resolution": "resolve",
    "runs.trainer": "train",
    "settings": "Settings Update",
    "simulator.scene": "Scene",
    "simulator.things": "Things",
    "tasks": "TASKS Point Task find_task",
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names.split()}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{__name__}.{_HOMES[name]}:{name}")


def _opengl_backend() -> str:
    if Path("/dev/nvidiactl").exists() and ctypes.util.find_library("EGL"):
        return "egl"
    # The fast simulator draws without OpenGL, so a machine that has none can still train.
    return "osmesa" if ctypes.util.find_library("OSMesa") else "disable"


if "MUJOCO_GL" not in os.environ:
    os.environ["MUJOCO_GL"] = _opengl_backend()
logging.getLogger("robosuite_logs").addFilter(lambda record: record.levelno >= logging.ERROR)
if importlib.util.find_spec("gymnasium"):  # A robot's install has none.
    pkgutil.resolve_name(f"{__name__}.gym_ids:register")()
