"""The lines and colours that RViz and the live view both draw. Lines are (N, 2, 3) arrays."""

from __future__ import annotations

import itertools

import numpy as np
from numpy.typing import ArrayLike

from cggt_robot.status.codes import Mode
from policy_core.io.cell_camera import CellCamera

WORKSPACE_COLOUR, CAMERA_COLOUR = (51, 204, 102), (120, 130, 150)
CONCEPT_COLOURS = ((255, 170, 0), (0, 140, 255), (230, 60, 200), (250, 250, 80))
MODE_COLOURS = {
    Mode.DISARMED: (85, 92, 104),
    Mode.HOMING: (150, 95, 0),
    Mode.READY: (20, 115, 60),
    Mode.RUNNING: (20, 85, 170),
    Mode.TELEOPERATED: (110, 50, 160),
    Mode.PUTTING_BACK: (150, 95, 0),
    Mode.BACKING_OUT: (150, 95, 0),
    Mode.STOPPED: (85, 92, 104),
    Mode.FAULT: (150, 20, 20),
}
"""Each is dark enough for white letters."""
_FRUSTUM_DEPTH = 0.15


def box(low: ArrayLike, high: ArrayLike) -> np.ndarray:
    corners = np.array(list(itertools.product(*np.transpose([low, high]))))
    pairs = itertools.combinations(corners, 2)
    return np.array([pair for pair in pairs if (pair[0] != pair[1]).sum() == 1])


def frustum(camera: CellCamera) -> np.ndarray:
    corners = camera.intrinsics.rays()[[0, 0, -1, -1], [0, -1, -1, 0]] * _FRUSTUM_DEPTH
    ends = np.concatenate([np.zeros((4, 3)), np.roll(corners, 1, 0)])
    return camera.pose.apply(np.stack([np.tile(corners, (2, 1)), ends], 1))
