"""robosuite tasks, the fast simulator, the methods and their evaluation: the `cggt` command.

Importing this picks OpenGL's back end, which MuJoCo reads once, and quiets robosuite.
"""

import ctypes.util
import logging
import os
import sys
from pathlib import Path

from sim_training.moved import OldPaths


def _opengl_backend() -> str:
    if Path("/dev/nvidiactl").exists() and ctypes.util.find_library("EGL"):
        return "egl"
    # The fast simulator draws without OpenGL, so a machine that has none can still train.
    return "osmesa" if ctypes.util.find_library("OSMesa") else "disable"


if "MUJOCO_GL" not in os.environ:
    os.environ["MUJOCO_GL"] = _opengl_backend()
logging.getLogger("robosuite_logs").addFilter(lambda record: record.levelno >= logging.ERROR)
sys.meta_path.insert(0, OldPaths())
