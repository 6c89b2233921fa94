"""Whether a checkpoint was trained for a cell."""

from __future__ import annotations

import numpy as np

from policy_core.errors import InputError
from policy_core.geometry import Pose
from policy_core.records import Vector
from policy_core.spec import PolicySpec

_BASE_SLACK = 0.015  # A calibrated D435 reads a real table up to 11 mm off.
_WORKSPACE_SLACK = 0.02


def check_fit(
    spec: PolicySpec,
    world: Pose,
    camera: Pose,
    table_height: float,
    workspace: tuple[Vector, Vector],
) -> None:
    """All in the base frame. `world` is robosuite's world."""
    tolerance = spec.tolerance
    trained = world @ spec.camera.optical_pose
    metres, degrees = camera.distance_to(trained)
    mend = "or train for this cell with `cggt train --cell FILE`"
    if metres > tolerance.camera_metres + 1e-4 or degrees > tolerance.camera_degrees + 0.01:
        raise InputError(
            f"the cell's camera is {metres * 1000:.0f} mm and {degrees:.1f} degrees from the "
            f"checkpoint's, which was trained for {tolerance.camera_metres * 1000:.0f} mm and "
            f"{tolerance.camera_degrees:.1f} degrees. "
            f"Move it with `cggt-robot calibrate`, {mend}"
        )
    lowest, highest = tolerance.base_above_table
    if not lowest - _BASE_SLACK <= -table_height <= highest + _BASE_SLACK:
        raise InputError(
            f"the base is {0 - table_height * 1000:.0f} mm above the table, "
            "and the checkpoint "
            f"was trained for {lowest * 1000:.0f} to {highest * 1000:.0f} mm. Move it, {mend}"
        )
    if spec.mounting is not None:
        _check_workspace(np.array(workspace), world.apply(spec.mounting.workspace))


def _check_workspace(box: np.ndarray, trained: np.ndarray) -> None:
    """A larger box leaves the policy all the room that it had in training. A smaller does not."""
    lost = np.array([box[0] - trained[0], trained[1] - box[1]])
    if lost.max() > _WORKSPACE_SLACK + 1e-4:
        sides = [
            f"{lost[end, axis] * 1000:.0f} mm at {('low', 'high')[end]} {'xyz'[axis]}"
            for end, axis in np.argwhere(lost > _WORKSPACE_SLACK)
        ]
        low, high = (trained.round(3) + 0.0).tolist()
        raise InputError(
            f"the cell's workspace is short of the checkpoint's by {' and '.join(sides)}. "
            f"If the arm has the room, set the workspace to low: {low}, high: {high}"
        )
