"""Objects that this hand cannot take in this cell, judged before the arm moves."""

from __future__ import annotations

import numpy as np

from policy_core.pick.alignment import Alignment
from policy_core.pick.beliefs import TargetBelief
from policy_core.pick.reach import Reach
from policy_core.pick.reasons import Doubt
from policy_core.pick.terms import GRASP_DEPTH, HEADINGS, LEAST_LIFT, TALLEST

_ROUND = 1.15  # The most that a round object's width seems to vary with the heading.
_ROUND_BIAS = 0.003  # Metres by which a round object near the hand's limit reads too narrow.
LEAST_ROOM = 0.35
"""The chance of room for the hand at which Pick sets off."""
_HEIGHT_SLACK = 0.01  # Metres of error in a top's height.
_FINGERTIP_CLEARANCE = 0.003  # Metres above what the object stands on.
_PALM_CLEARANCE = 0.009  # Metres above the object's top.
_LEAST_OVERLAP = 0.012  # Metres down from the top that the fingertips must reach.
_OVERLAP_SLACK = 0.006  # Metres, for a low object, in which they cannot reach that far.


def grasp_point(belief: TargetBelief, alignment: Alignment, reach: Reach) -> np.ndarray:
    """Where to take the grip site, as the arm has it."""
    point = belief.grasp(alignment.level) - alignment.offset
    # Short fingers bring the palm down on the object sooner.
    top = belief.top[2] - alignment.offset[2]
    point[2] = max(point[2], top + reach.hand.palm_z + _PALM_CLEARANCE)
    # The filter's floor keeps the fingertips off the cell's table, but not off a higher surface.
    lowest = alignment.table + belief.base + reach.hand.fingertip_reach + _FINGERTIP_CLEARANCE
    if lowest > reach.floor + _FINGERTIP_CLEARANCE:
        point[2] = max(point[2], lowest)
    return point


def of_object(belief: TargetBelief, alignment: Alignment, reach: Reach) -> Doubt | None:
    widths, hand = belief.scores(HEADINGS)[2], reach.hand
    width = widths.min()
    if width + _ROUND_BIAS * (widths.max() < _ROUND * width) > hand.widest_object:
        return Doubt.TOO_WIDE
    top = belief.top[2] - alignment.level
    if top > TALLEST + _HEIGHT_SLACK:
        return Doubt.TOO_TALL
    grip = max(grasp_point(belief, alignment, reach)[2], reach.floor)
    if grip + LEAST_LIFT > reach.ceiling:
        return Doubt.NO_HEADROOM
    overlap = alignment.table + top - (grip - hand.fingertip_reach)
    height = top - belief.base
    usual = min(height - _FINGERTIP_CLEARANCE, hand.fingertip_reach + GRASP_DEPTH)
    # The fingertips must pass the widest part of a round object.
    needed = max(_LEAST_OVERLAP, min(width, height) / 2)
    return None if overlap >= min(needed, usual - _OVERLAP_SLACK) else Doubt.TOO_LOW


def chance_of_room(belief: TargetBelief, elsewhere: np.ndarray | float = 1.0) -> float:
    """At the best heading that has a good grip. `elsewhere` is the room at each of `HEADINGS`
    at the place, since the hand does not turn while it carries."""
    firm, room, _ = belief.scores(HEADINGS)
    return float((room * elsewhere)[firm >= firm.max() / 4].max())
