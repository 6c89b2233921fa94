"""robosuite behind a Gymnasium env. Importing this picks OpenGL's back end and quiets robosuite."""

import ctypes.util
import logging
import os
from pathlib import Path


def _opengl_backend() -> str:
    if Path("/dev/nvidiactl").exists() and ctypes.util.find_library("EGL"):
        return "egl"
    # The fast simulator draws without OpenGL, so a machine that has none can still train.
    return "osmesa" if ctypes.util.find_library("OSMesa") else "disable"


if "MUJOCO_GL" not in os.environ:
    os.environ["MUJOCO_GL"] = _opengl_backend()
logging.getLogger("robosuite_logs").addFilter(lambda record: record.levelno >= logging.ERROR)

import mujoco  # noqa: E402, F401  It reads MUJOCO_GL, which robosuite's import may overwrite.
