"""What the depth says for or against a call, and for a correction of it."""

from __future__ import annotations

import math

import numpy as np

from policy_core.runtime.checks.call import Call, Sighting
from policy_core.runtime.checks.mistakes import Correction

TABLE_SLACK = 0.1  # Metres: 40 mm in the table's height, and 55 mm from calibration and depth.
LEVEL = 2.5  # Degrees: 1 for the calibration, and the rest for the fit.
_LEAST_SHOWN, LEAST_THROUGH = 8, 3  # Points of the robot, of which the hand has 22.
CLEAR_LEAD = 9  # In a sighting's score: three points that are shown, and not seen through.
_LEAST_ON, _LEAST_STRAY = 40, 15  # Points of the depth, of which the hand gives 100 to 700.


def table_tilt(call: Call) -> float:
    """Degrees, of the most level plane at the table's height."""
    near = (each for each in call.surfaces if abs(each.height - call.frame.table_z) < TABLE_SLACK)
    return min((each.tilt for each in near), default=math.inf)


def table_share(call: Call) -> float:
    """Of the readings, on level planes at the table's height."""
    level = (each for each in call.surfaces if each.tilt < LEVEL)
    return sum(each.share for each in level if abs(each.height - call.frame.table_z) < TABLE_SLACK)


def is_shown(sighting: Sighting) -> bool:
    return sighting.shown >= _LEAST_SHOWN and sighting.through <= sighting.shown / 8


def _has_strays(call: Call) -> bool:
    return call.hand_match.stray >= max(_LEAST_STRAY, call.hand_match.on / 10)


def is_contradicted(call: Call) -> bool:
    """Whether the depth sees through the robot, or shows something in the air round the hand."""
    return call.robot_sighting.through >= LEAST_THROUGH or _has_strays(call)


def is_shown_only_with(correction: Correction, call: Call) -> bool:
    """Whether the depth contradicts the call, and clearly shows the robot once it is corrected."""
    given, other = call.robot_sighting, correction.call.robot_sighting
    if not is_shown(other) or other.through >= LEAST_THROUGH:
        return False
    # The corrected hand must explain much of what the given one does, with next to no strays.
    match = correction.call.hand_match
    if match.on < max(_LEAST_ON, 0.4 * call.hand_match.on) or match.stray > match.on / 12:
        return False
    if _has_strays(call) and match.stray <= call.hand_match.stray / 4:
        return other.score >= given.score  # Strays may be a tall object under the hand.
    return given.through >= LEAST_THROUGH and other.score >= given.score + CLEAR_LEAD


def evidence_for(correction: Correction) -> float:
    """For it, from the depth. A stray point counts for more, since any blob has points on it."""
    match = correction.call.hand_match
    return correction.call.robot_sighting.score + (match.on - 5 * match.stray) / 20


def is_on_depth(call: Call, point: np.ndarray) -> bool:
    """Whether a point of the optical frame is within a calibration's error of what is seen."""
    return bool(abs(call.beyond(point)) < 0.03)
