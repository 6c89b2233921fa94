"""Whether a checkpoint was trained for a cell."""

from __future__ import annotations

import numpy as np

from policy_core.errors import InputError
from policy_core.io.cell import Cell, mounting_of
from policy_core.spec import PolicySpec

_BASE_SLACK = 0.015  # A calibrated D435 reads a real table up to 11 mm off.
_WORKSPACE_SLACK = 0.02
_FREE_METRES = (0.35, 1.5)
_LEAST_FREE_DEGREES = 14
_MEND = "or train for this cell with `cggt train --cell FILE`"


def check_mounting(spec: PolicySpec, cell: Cell) -> None:
    """The base's height above the table, and the workspace."""
    mounting, table_height, box = mounting_of(spec), cell.table_height, cell.workspace
    lowest, highest = spec.tolerance.base_above_table
    if not lowest - _BASE_SLACK <= -table_height <= highest + _BASE_SLACK:
        raise InputError(
            f"the base is {0 - table_height * 1000:.0f} mm above the table, "
            "and the checkpoint "
            f"was trained for {lowest * 1000:.0f} to {highest * 1000:.0f} mm. Move it, {_MEND}"
        )
    trained = mounting.world_in_base(table_height).apply(mounting.workspace)
    _check_workspace(np.array([box.low, box.high]), trained)


def check_fixed_camera(spec: PolicySpec, cell: Cell) -> None:
    camera = cell.world_in_base(mounting_of(spec)) @ spec.camera.optical_pose
    (metres, degrees), trained = cell.camera.pose.distance_to(camera), spec.tolerance
    if not trained.allows_camera(metres, degrees):
        raise InputError(
            f"the cell's camera is {metres * 1000:.0f} mm and {degrees:.1f} degrees from the "
            f"checkpoint's, which was trained for {trained.camera_metres * 1000:.0f} mm and "
            f"{trained.camera_degrees:.1f} degrees. Move it with `cggt-robot calibrate`, {_MEND}"
        )


def check_free_camera(cell: Cell) -> None:
    middle = np.mean([cell.workspace.low, cell.workspace.high], axis=0)
    offset = cell.camera.pose.position - np.append(middle[:2], cell.table_height)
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
