"""Mistakes in the camera's pose, its intrinsics and its depth, found from the table."""

from __future__ import annotations

import numpy as np

from policy_core.geometry.pose import Pose
from policy_core.reasons import Doubt, Reason
from policy_core.runtime.checks import mistakes
from policy_core.runtime.checks.call import Call
from policy_core.runtime.checks.evidence import (
    LEAST_THROUGH,
    LEVEL,
    evidence_for,
    is_contradicted,
    is_on_depth,
    is_shown,
    is_shown_only_with,
    table_share,
    table_tilt,
)
from policy_core.spec import PolicySpec

_CLEARLY_TILTED = 6.0  # Degrees. Less is named only with its cause.
_CLEAR_TABLE = 0.25  # Of the readings. A patch of a bent surface has fewer.
_MIDDLE_BASE_HEIGHT = 0.056  # Metres above the table, for a call without joints.
_STEEPEST_TABLE = 45.0  # Degrees. A steeper plane is taken for a wall.


def mistake_in_fixed_camera(call: Call, spec: PolicySpec) -> Doubt | None:
    """Its pose is the checkpoint's, so only the intrinsics are in question."""
    tilted = _CLEARLY_TILTED + spec.tolerance.camera_degrees
    if min((s.tilt for s in call.surfaces), default=0) < tilted:
        return None
    best = min(mistakes.of_intrinsics(call), key=lambda each: table_tilt(each.call))
    if table_tilt(best.call) > LEVEL + spec.tolerance.camera_degrees:
        return None
    sentence = f"{best.sentence}. If they are right, the camera has been turned"
    return Doubt(best.reason, sentence)


def mistake_in_camera(call: Call, target: np.ndarray | None) -> Doubt | None:
    tilt, robot = table_tilt(call), call.robot_sighting
    # Ranges bend the table into a bowl, of which one patch may be level.
    as_ranges = mistakes.of_ranges(call)
    is_bent = sum(each.share for each in call.surfaces if each.tilt < LEVEL) < _CLEAR_TABLE
    if is_bent and table_share(as_ranges.call) > max(_CLEAR_TABLE, 2 * table_share(call)):
        return as_ranges.doubt
    if tilt < LEVEL and not is_contradicted(call):
        return None
    base = call.base or Pose(
        np.array([*call.frame.base_xy, call.frame.table_z + _MIDDLE_BASE_HEIGHT])
    )
    corrections = (
        *mistakes.of_intrinsics(call),
        *mistakes.of_camera(call, base),
        *mistakes.of_image(call),
        *((*mistakes.of_scale(call), as_ranges) if tilt >= LEVEL else ()),
    )
    level = [each for each in corrections if table_tilt(each.call) < LEVEL]
    # A glossy or a crowded table may give no plane. Then the robot can vouch for the camera, and
    # so can a target that lies on the depth above a level floor.
    # Points in the air by the hand may be other objects, so they count only beside a table.
    is_confirmed = is_shown(robot) and (tilt > _STEEPEST_TABLE or not is_contradicted(call))
    if target is not None and any(each.tilt < LEVEL for each in call.surfaces):
        is_confirmed |= is_on_depth(call, call.camera.inverse().apply(target))
    if tilt < LEVEL or (is_confirmed and tilt > _STEEPEST_TABLE):
        level = [each for each in level if is_shown_only_with(each, call)]
    else:
        level = [
            each
            for each in level
            if table_tilt(each.call) < tilt / 2
            and each.call.robot_sighting.through <= max(robot.through, LEAST_THROUGH - 1)
        ]
    if level:
        return max(level, key=lambda each: evidence_for(each) - table_tilt(each.call)).doubt
    if tilt < _CLEARLY_TILTED or is_confirmed or not call.surfaces:
        return None
    largest = min(call.surfaces, key=lambda each: (each.tilt > _STEEPEST_TABLE, -each.share))
    return Doubt(
        Reason.WRONG_CAMERA_POSE,
        f"the depth shows no level table at z = {call.frame.table_z:g}: its main surface is at "
        f"z = {largest.height:.2f}, and tilted by {largest.tilt:.0f} degrees. Pass the colour "
        f"optical frame's pose in {call.frame.name}, that camera's intrinsics, and depth in metres",
    )


def mistake_in_target(call: Call, target: np.ndarray | None) -> Doubt | None:
    if target is None:
        return None
    # The sampled points are a few centimetres apart, so 10 cm from all of them is off any surface.
    is_in_the_air = np.linalg.norm(call.points - target, axis=1).min() > 0.1
    is_hidden = call.beyond(call.camera.inverse().apply(target)) < 0
    if is_in_the_air and not is_hidden and is_on_depth(call, target):
        sentence = f"target seems to be in the camera's frame. Pass it in {call.frame.name}"
        return Doubt(Reason.WRONG_POINT, sentence)
    return None
