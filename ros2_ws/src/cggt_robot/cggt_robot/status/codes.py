"""The arm's modes, and the causes of a stop that callers act on."""

from __future__ import annotations

import enum

from policy_core.errors import CggtError

LIFTED = "lifted"
"""The policy is done, and the fingers hold an object that they have raised."""
PLACED = "placed"
"""The policy is done, and the fingers have let go of an object on a support."""
HOME_WITH_OBJECT = "the hand is above home, and still holds an object"
WHILE_HOLDING = "Run `cggt-robot put-back`, or take the object and run `cggt-robot release`"


class Mode(enum.StrEnum):
    DISARMED = "disarmed"
    HOMING = "homing"
    READY = "ready"
    RUNNING = "running"
    PUTTING_BACK = "putting back"
    BACKING_OUT = "backing out"
    STOPPED = "stopped"
    FAULT = "fault"

    @property
    def is_moving(self) -> bool:
        return self in (Mode.HOMING, Mode.RUNNING, Mode.PUTTING_BACK, Mode.BACKING_OUT)


class RefusedError(CggtError):
    """A request that the arm's state does not allow."""


class StopError(CggtError):
    """The motion cannot go on, though nothing is wrong with the cell. The arm holds."""
