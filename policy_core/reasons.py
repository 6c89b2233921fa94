"""Why a policy's answer should not be acted on: a code for programs, and a sentence for people."""

import enum
from typing import NamedTuple


class Reason(enum.StrEnum):
    """The code of a doubt. Its value is its name in lower case."""

    # What was passed.
    NO_DEPTH = enum.auto()
    WRONG_DEPTH = enum.auto()
    WRONG_IMAGE = enum.auto()
    WRONG_INTRINSICS = enum.auto()
    WRONG_CAMERA_POSE = enum.auto()
    WRONG_ROBOT_STATE = enum.auto()
    WRONG_POINT = enum.auto()
    NO_TARGET = enum.auto()
    # The networks.
    NOT_FINITE = enum.auto()
    IMPLAUSIBLE_CONCEPT = enum.auto()
    # The scene, and the selection of an object in it.
    MISCALIBRATED = enum.auto()
    SELECTING = enum.auto()
    NO_OBJECT = enum.auto()
    UNSEEN = enum.auto()
    TOO_LITTLE_DEPTH = enum.auto()
    LOST = enum.auto()
    TABLE_EMPTY = enum.auto()
    FIXTURE = enum.auto()
    COVERED = enum.auto()
    NO_MATCH = enum.auto()
    AMBIGUOUS = enum.auto()
    NO_LANGUAGE_MODEL = enum.auto()
    NOT_HELD = enum.auto()
    # The grasp.
    TOO_WIDE = enum.auto()
    TOO_TALL = enum.auto()
    TOO_LOW = enum.auto()
    NO_HEADROOM = enum.auto()
    NO_ROOM = enum.auto()
    NO_GRASP = enum.auto()
    # The plan.
    NO_PATH = enum.auto()
    OUT_OF_REACH = enum.auto()
    OUTSIDE_WORKSPACE = enum.auto()
    PLACE_OUT_OF_REACH = enum.auto()
    PLACE_OUTSIDE_WORKSPACE = enum.auto()
    PLACE_BEYOND_LIMITS = enum.auto()
    PLACE_UNDER_TABLE = enum.auto()
    PLACE_IN_THE_AIR = enum.auto()
    PLACE_ON_EDGE = enum.auto()
    PLACE_OCCUPIED = enum.auto()
    PLACE_FULL = enum.auto()
    PLACE_NO_ROOM = enum.auto()
    PLACE_UNSEEN = enum.auto()
    # The motion.
    GAVE_UP = enum.auto()
    SLIPPED = enum.auto()
    DROPPED = enum.auto()
    PATH_BLOCKED = enum.auto()
    BLOCKED = enum.auto()
    NOT_RELEASED = enum.auto()
    TOO_MUCH_FORCE = enum.auto()
    TOO_HEAVY = enum.auto()
    # The result.
    NOT_LIFTED = enum.auto()
    WRONG_OBJECT = enum.auto()
    LIFT_UNSEEN = enum.auto()
    NOT_PLACED = enum.auto()
    PLACING_UNSEEN = enum.auto()


class Doubt(NamedTuple):
    reason: Reason
    sentence: str
