"""Whether a checkpoint was trained for a cell."""

from __future__ import annotations

from policy_core.errors import InputError
from policy_core.geometry import Pose
from policy_core.records import Vector
from policy_core.spec import PolicySpec

_BASE_SLACK = 0.01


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
