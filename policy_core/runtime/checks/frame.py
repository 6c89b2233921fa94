"""Mistakes in the way that frames are passed, found from where the table should be."""

from __future__ import annotations

import numpy as np

from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.reasons import Doubt, Reason

_SAMPLES = 20
"""Down the picture."""
_ABOVE_TABLE, _SLACK = 0.01, 0.03  # Metres. Some tasks' surfaces are 2 cm above the usual table.
_TABLE_HEIGHTS = np.arange(0.6, 1.01, 0.02)  # Metres over a floor, from a desk to a high bench.
_LEAST_READ = 0.02
_LEAST_BUFFER = 0.93  # MuJoCo's buffer reads this at 15 cm, and a scene is never so flat.
_CLEARLY_THERE, _NOT_THERE = 0.22, 0.05
WRONG_SCALES = (4, 10, 0.25, 0.1, 0.01, 0.001, 1 / 0.3048)
UPSIDE_DOWN = "the frame seems upside down, as robosuite gives it. Pass rgb[::-1] and depth[::-1]"


def wrong_scale(factor: float) -> str:
    return f"the depth seems {factor:.3g} times what it should be: check that it is in metres"


def frame_doubt(depth: np.ndarray, lens: Intrinsics, camera: Pose, table_z: float) -> Doubt | None:
    """The table, and any floor that shows, should be level."""
    table = table_z + _ABOVE_TABLE
    stride = max(1, lens.height // _SAMPLES)
    read = np.nan_to_num(depth[::stride, ::stride], posinf=0, neginf=0)
    valid = read[read > 0]
    if len(valid) < _LEAST_READ * read.size:
        sentence = "the depth has almost no readings: the lens may be covered, or its stream empty"
        return Doubt(Reason.NO_DEPTH, sentence)
    if valid.min() > _LEAST_BUFFER and valid.max() <= 1 and np.median(valid) > 0.97:
        return Doubt(
            Reason.WRONG_DEPTH,
            "the depth lies just under 1, like OpenGL's buffer. Give metres, "
            "as robosuite's get_real_depth_map does",
        )
    rises = lens.rays(stride) @ camera.rotation[2]

    def heights_of(depths: np.ndarray) -> np.ndarray:
        return (camera.position[2] + rises * depths)[depths > 0]

    def share_at(height: float, heights: np.ndarray) -> float:
        return np.count_nonzero(np.abs(heights - height) < _SLACK) / len(valid)

    def level_share(heights: np.ndarray, errors: tuple[float, ...] = (0,)) -> float:
        floor = max(share_at(table_z - below, heights) for below in _TABLE_HEIGHTS)
        return max(share_at(table + error, heights) for error in errors) + floor

    given = heights_of(read)
    # A poor calibration raises or lowers the table by about that much.
    as_given = level_share(given, (-_SLACK, 0, _SLACK))
    flipped = np.nan_to_num(depth[::-1][::stride, ::stride], posinf=0, neginf=0)
    if level_share(heights_of(flipped)) > max(_CLEARLY_THERE, 2 * as_given):
        return Doubt(Reason.WRONG_IMAGE, UPSIDE_DOWN)
    if share_at(table, given) < _NOT_THERE:
        scaled = [level_share(heights_of(read / factor)) for factor in WRONG_SCALES]
        if max(scaled) > max(_CLEARLY_THERE, 2 * as_given):
            return Doubt(Reason.WRONG_DEPTH, wrong_scale(WRONG_SCALES[np.argmax(scaled)]))
    return None
