"""The arm's modes, and the code of each outcome, stop, fault and refusal. See docs/ros.md."""

from __future__ import annotations

from enum import StrEnum, auto
from typing import NamedTuple

from policy_core.errors import CggtError
from policy_core.reasons import Reason
from policy_core.safety import UnsafeError


class Mode(StrEnum):
    DISARMED = "disarmed"
    HOMING = "homing"
    READY = "ready"
    RUNNING = "running"
    TELEOPERATED = "teleoperated"
    PUTTING_BACK = "putting back"
    BACKING_OUT = "backing out"
    STOPPED = "stopped"
    FAULT = "fault"

    @property
    def is_moving(self) -> bool:
        return self.follows_actions or self in (Mode.HOMING, Mode.PUTTING_BACK, Mode.BACKING_OUT)

    @property
    def follows_actions(self) -> bool:
        """A policy's, or a person's."""
        return self in (Mode.RUNNING, Mode.TELEOPERATED)


class Code(StrEnum):
    """Its value is its name in lower case."""

    NONE = auto()
    OTHER = auto()
    # Outcomes.
    LIFTED = auto()
    PLACED = auto()
    UNCONFIRMED = auto()
    HOME_WITH_OBJECT = auto()
    RECOVERED = auto()
    # Stops, with nothing wrong in the cell.
    STOP_REQUESTED = auto()
    REQUESTER_GONE = auto()
    TAKEN_OVER = auto()
    BUTTON_RELEASED = auto()
    TELEOP_SILENT = auto()
    SHUTTING_DOWN = auto()
    TIME_LIMIT = auto()
    DOUBT = auto()
    TOO_HEAVY = auto()
    SLIPPED = auto()
    ORIGIN_OCCUPIED = auto()
    WAY_BLOCKED = auto()
    NO_SUPPORT = auto()
    # The robot.
    TOO_MUCH_FORCE = auto()
    NO_FORCE_ESTIMATE = auto()
    OSCILLATION = auto()
    MOTION_TIMEOUT = auto()
    HAND_FAILED = auto()
    WRONG_END_EFFECTOR = auto()
    LINK_LOST = auto()
    ARM_SILENT = auto()
    BAD_ARM_STATE = auto()
    ROBOT_ERROR = auto()
    REFLEX = auto()
    USER_STOP = auto()
    GUIDING = auto()
    RECOVERING = auto()
    LOCKED = auto()
    # The other nodes.
    NOT_EXCLUSIVE = auto()
    NODE_SILENT = auto()
    STALE_FRAME = auto()
    CLOCK_MISMATCH = auto()
    BAD_ACTION = auto()
    MALFORMED_STATUS = auto()
    # The watchdog.
    CAMERA_FROZEN = auto()
    LENS_COVERED = auto()
    CAMERA_MOVED = auto()
    WRONG_DEPTH_UNIT = auto()
    WORKSPACE_UNSEEN = auto()
    CONCEPT_MISMATCH = auto()
    WRONG_TABLE_HEIGHT = auto()
    # Refusals. Any cause that lasts is one too.
    BUSY = auto()
    IN_FAULT = auto()
    NO_FAULT = auto()
    NOT_HOME = auto()
    TOO_FAR_FROM_HOME = auto()
    HOLDING = auto()
    NOT_HOLDING = auto()
    ORIGIN_UNKNOWN = auto()
    DRY_RUN = auto()
    UNKNOWN_REQUEST = auto()
    WRONG_CHECKPOINT = auto()
    NOTHING_TO_RESUME = auto()


class Cause(NamedTuple):
    """A sentence for people, and a code for programs."""

    sentence: str
    code: Code = Code.OTHER
    reason: Reason | None = None
    """With `Code.DOUBT`, the policy's own code."""

    def __bool__(self) -> bool:
        return self.code != Code.NONE

    def __str__(self) -> str:
        return self.sentence

    def prefixed(self, words: str) -> Cause:
        return self._replace(sentence=f"{words}: {self}")


NO_CAUSE = Cause("", Code.NONE)
STOP_REQUESTED = Cause("stopped on request", Code.STOP_REQUESTED)
TAKEN_OVER = Cause("a person has taken over", Code.TAKEN_OVER)
BUTTON_RELEASED = Cause("the dead-man button was released", Code.BUTTON_RELEASED)
TELEOP_SILENT = Cause(
    "the person's device fell silent. Release its dead-man button, and press it again",
    Code.TELEOP_SILENT,
)
RECOVERED = Cause("recovered", Code.RECOVERED)
HOME_WITH_OBJECT = Cause("the hand is above home, and still holds an object", Code.HOME_WITH_OBJECT)
WHILE_HOLDING = "Run `cggt-robot put-back`, or take the object and run `cggt-robot release`"


class CodedError(CggtError):
    code = Code.OTHER
    """Of an error that is raised without one."""

    def __init__(
        self, sentence: str, code: Code | None = None, reason: Reason | None = None
    ) -> None:
        super().__init__(sentence)
        self.code, self.reason = code or self.code, reason


class RefusedError(CodedError):
    """A request that the arm's state does not allow."""


class StopError(CodedError):
    """The motion cannot go on, though nothing is wrong with the cell. The arm holds."""


class FaultError(CodedError):
    """Something is wrong with the cell. The arm holds until it is told to recover."""


def cause_of(error: CggtError) -> Cause:
    if isinstance(error, CodedError):
        return Cause(str(error), error.code, error.reason)
    # Once an action has been checked, the safety filter objects only to a force.
    return Cause(str(error), Code.TOO_MUCH_FORCE if isinstance(error, UnsafeError) else Code.OTHER)
