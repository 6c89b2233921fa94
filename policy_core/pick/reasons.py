"""The sentences with which Pick doubts."""

from __future__ import annotations

import enum

from policy_core.hand_shape import FRANKA_HAND, Hand
from policy_core.pick.terms import ATTEMPTS, REACH, TALLEST


def _too_wide(hand: Hand) -> str:
    return f"the thing is too wide for the hand, which takes {hand.widest_object * 1000:.0f} mm"


class Doubt(enum.StrEnum):
    """Each is a sentence for the operator."""

    NOTHING = "there is nothing at the point: choose a point on the thing itself"
    UNSEEN = "the camera cannot see the point: it is hidden, or outside the picture"
    TOO_LITTLE_DEPTH = "the thing gives too little depth: it may be clear, shiny or black"
    TOO_WIDE = _too_wide(FRANKA_HAND)
    TOO_TALL = f"the object is too tall: its top must be within {TALLEST * 100:.0f} cm of the table"
    TOO_LOW = (
        "the object is too low for the fingers to hold: check the cell's table_height and "
        "table_clearance, which keep the hand above it"
    )
    NO_HEADROOM = "the cell's workspace is too low to lift the object: raise its top"
    NO_ROOM = "there is no room for the fingers and the hand: move its neighbours away"
    OUT_OF_REACH = f"the thing is out of reach, which is {REACH[0]} to {REACH[1]} m from the base"
    LOST = "the target is lost: it is no longer where it was"
    DISAGREEMENT = "the depth disagrees with the hand's pose or the table's: check the calibration"
    GAVE_UP = f"the grasp was missed or dropped {ATTEMPTS} times"

    PLACE_OUT_OF_REACH = (
        f"the place is out of reach, which is {REACH[0]} to {REACH[1]} m from the base"
    )
    PLACE_BEYOND_LIMITS = "the place is higher or lower than the cell's limits let the hand go"
    PLACE_UNDER_TABLE = "the place is under the table: choose a point on its top"
    PLACE_IN_THE_AIR = "the place is in the air: choose a point on a surface"
    PLACE_ON_EDGE = "the place is on a rim or an edge, where the object would fall"
    PLACE_OCCUPIED = "the place is occupied: the object would be inside or against another"
    PLACE_NO_ROOM = "there is no room at the place for the hand and its open fingers"
    PLACE_UNSEEN = (
        "the camera cannot see the place: it is hidden, outside the picture, or gives no depth"
    )

    SLIPPED = "the object has slipped in the fingers, which stay shut in case they still hold it"
    NOT_LIFTED = "the object was not lifted: the camera still sees it where it stood"
    BLOCKED = "the hand was stopped above the place, and still holds the object"
    NOT_RELEASED = "the fingers did not open at the place"
    NOT_PLACED = "the object was released, but does not stand at the place: it has fallen or moved"
    PLACING_UNSEEN = "the object was released, but the camera cannot see it at the place"

    def sentence(self, hand: Hand) -> str:
        return _too_wide(hand) if self is Doubt.TOO_WIDE else str(self)
