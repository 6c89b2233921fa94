"""Mistakes in the robot's state, found from where it puts the base and from the depth."""

from __future__ import annotations

import math

from policy_core.geometry.hand import FRANKA_HAND
from policy_core.geometry.pose import Pose, heading
from policy_core.reasons import Doubt, Reason
from policy_core.runtime.checks import mistakes
from policy_core.runtime.checks.call import Call, degrees_from_up
from policy_core.runtime.checks.evidence import (
    CLEAR_LEAD,
    LEAST_THROUGH,
    TABLE_SLACK,
    evidence_for,
    is_contradicted,
    is_shown,
    is_shown_only_with,
)
from policy_core.runtime.checks.mistakes import Correction

_BASE_HEIGHTS = (-0.06, 0.172)  # Metres above the table: 0 to 112 mm, and its height's error.
_FAR_FROM_TABLE = 0.5  # Metres above or below it, where no base stands.
_UPRIGHT, _CLEARLY_LEANING = 0.5, 10.0  # Degrees. Joints that match only roughly are between.
_EXACT = 0.003  # Metres within which a real arm's pose matches its joints.


def mistake_in_robot_state(call: Call) -> Doubt | None:
    """What the grip's pose and the joints show by themselves."""
    assert call.grip is not None
    if abs(call.finger_gap - FRANKA_HAND.opening / 2) > FRANKA_HAND.opening / 2 + 0.01:
        return _wrong(
            f"finger_gap is {call.finger_gap:.3f}. Pass the metres between the fingers, "
            f"from 0 to {call.hand.opening:g}"
        )
    if call.joints is None:
        return _in_grip_alone(call)
    if _stands_as_usual(call):
        return None
    upright = [each for each in mistakes.of_robot(call) if _stands_upright(each.call)]
    usual = [each for each in upright if _stands_as_usual(each.call)]
    is_leaning = call.base_tilt > 3 * _UPRIGHT
    if found := usual or upright * is_leaning:
        best = max(found, key=evidence_for)
        if best.call.robot_sighting.score > call.robot_sighting.score - CLEAR_LEAD:
            return best.doubt
    if call.base_tilt < _CLEARLY_LEANING and abs(_base_height(call)) < _FAR_FROM_TABLE:
        return None
    base_z = _base_height(call) + call.frame.table_z
    if call.base_tilt < _CLEARLY_LEANING and abs(base_z) < TABLE_SLACK:
        return _wrong(mistakes.in_other_frame("grip_pose", call))
    return _wrong(
        f"grip_pose and joints disagree: they put the robot's base at z = "
        f"{base_z:.2f}, tilted by {call.base_tilt:.0f} degrees. Pass the "
        f"grip site's pose in {call.frame.name}, and joints 1 to 7 of the same instant, in radians"
    )


def mistake_in_grip_frame(call: Call) -> Doubt | None:
    """Where the depth shows the robot, when its pose and its joints cannot tell."""
    if not is_contradicted(call):
        return None
    is_usual = _stands_as_usual(call)
    found = [
        each
        for each in mistakes.of_robot(call)
        if _moves_the_hand(each, call)
        and each.call.base_tilt < call.base_tilt + _UPRIGHT
        and (not is_usual or _stands_as_usual(each.call))
        and is_shown_only_with(each, call)
    ]
    return max(found, key=evidence_for).doubt if found else None


def mistake_in_joints(call: Call) -> Doubt | None:
    arm = call.arm_sighting
    if is_shown(call.hand_sighting) and arm.through >= max(LEAST_THROUGH + 1, arm.shown):
        return _wrong(
            "the depth shows the hand at grip_pose, but not the arm where joints put it. "
            "Pass joints 1 to 7 of the same instant as grip_pose"
        )
    return None


def _wrong(sentence: str) -> Doubt:
    return Doubt(Reason.WRONG_ROBOT_STATE, sentence)


def _in_grip_alone(call: Call) -> Doubt | None:
    def is_under_table(grip: Pose) -> bool:
        return grip.position[2] < call.frame.table_z - TABLE_SLACK

    def from_down(grip: Pose) -> float:
        return degrees_from_up(-grip.rotation[:, 2])

    assert call.grip is not None
    if not is_under_table(call.grip) and from_down(call.grip) < 60:
        return None
    for _, sentence, other in mistakes.of_robot(call):
        assert other.grip is not None
        if not is_under_table(other.grip) and from_down(other.grip) < 30:
            return None if is_shown(call.hand_sighting) else _wrong(sentence)
    return _wrong(mistakes.in_other_frame("grip_pose", call)) if is_under_table(call.grip) else None


def _base_height(call: Call) -> float:
    assert call.base is not None
    return float(call.base.position[2]) - call.frame.table_z


def _stands_upright(call: Call) -> bool:
    return call.base_tilt < _UPRIGHT and _BASE_HEIGHTS[0] < _base_height(call) < _BASE_HEIGHTS[1]


def _stands_as_usual(call: Call) -> bool:
    """Exactly at robosuite's place or at the origin, facing along x. That is no coincidence."""
    if call.base is None:
        return False
    aside = min(math.dist(call.base.position[:2], place) for place in (call.frame.base_xy, (0, 0)))
    turn = abs(math.degrees(heading(call.base.rotation[:, 0])))
    return aside < _EXACT and turn < _UPRIGHT and _stands_upright(call)


def _moves_the_hand(correction: Correction, call: Call) -> bool:
    """By enough for the depth to tell: 5 cm, or 30 degrees."""
    assert call.grip is not None and correction.call.grip is not None
    metres, degrees = call.grip.distance_to(correction.call.grip)
    return metres > 0.05 or degrees > 30
