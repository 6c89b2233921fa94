"""Whether a checkpoint was trained for a cell."""

from __future__ import annotations

import numpy as np

from policy_core.errors import InputError
from policy_core.geometry import Pose
from policy_core.records import Vector
from policy_core.spec import PolicySpec

_BASE_SLACK = 0.015  # A calibrated D435 reads a real table up to 11 mm off.
_WORKSPACE_SLACK = 0.02
_FREE_METRES = (0.35, 1.5)
_LEAST_FREE_DEGREES = 14
_MEND = "or train for this cell with `cggt train --cell FILE`"


def check_fit(
    spec: PolicySpec,
    world: Pose,
    camera: Pose,
    table_height: float,
    workspace: tuple[Vector, Vector],
) -> None:
    """All in the base frame. `world` is robosuite's world."""
    if spec.is_free:
        middle = np.append(np.mean(workspace, axis=0)[:2], table_height)
        _check_free_camera(camera.position - middle)
    else:
        _check_fixed_camera(spec, camera.distance_to(world @ spec.camera.optical_pose))
    if spec.takes_target:  # It goes by the table and the target, wherever the base and the box are.
        return
    lowest, highest = spec.tolerance.base_above_table
    if not lowest - _BASE_SLACK <= -table_height <= highest + _BASE_SLACK:
        raise InputError(
            f"the base is {0 - table_height * 1000:.0f} mm above the table, "
            "and the checkpoint "
            f"was trained for {lowest * 1000:.0f} to {highest * 1000:.0f} mm. Move it, {_MEND}"
        )
    if spec.mounting is not None:
        _check_workspace(np.array(workspace), world.apply(spec.mounting.workspace))


def _check_fixed_camera(spec: PolicySpec, distance: tuple[float, float]) -> None:
    (metres, degrees), trained = distance, spec.tolerance
    if not trained.allows_camera(metres, degrees):
        raise InputError(
            f"the cell's camera is {metres * 1000:.0f} mm and {degrees:.1f} degrees from the "
            f"checkpoint's, which was trained for {trained.camera_metres * 1000:.0f} mm and "
            f"{trained.camera_degrees:.1f} degrees. Move it with `cggt-robot calibrate`, {_MEND}"
        )


def _check_free_camera(offset: np.ndarray) -> None:
    """`offset` is from the middle of the workspace's floor."""
    metres = float(np.linalg.norm(offset))
    degrees = np.degrees(np.arctan2(offset[2], np.hypot(*offset[:2])))
    if not _FREE_METRES[0] <= metres <= _FREE_METRES[1] or degrees < _LEAST_FREE_DEGREES:
        raise InputError(
            f"the cell's camera is {metres:.2f} m from the middle of the workspace and "
            f"{degrees:.0f} degrees above it. Stand it 0.5 to 1.3 m away, and 20 degrees up or more"
        )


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
