"""Each status that crosses ROS, as a typed record. Only here are they keys and text.

A field is a key of a DiagnosticStatus. A `Cause` is up to three: `NAME` has its sentence,
`NAME_code` its code, and `NAME_reason` a doubt's reason.
"""

from __future__ import annotations

import json
import re
from enum import StrEnum, auto
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from cggt_robot.status.codes import NO_CAUSE, Cause, Code, Mode
from policy_core.reasons import Reason
from policy_core.records import Vector

OK, WARN, ERROR = b"\x00", b"\x01", b"\x02"  # DiagnosticStatus's levels.
_OFF = "off: this policy does not say where it sees the gripper, so only the camera is checked"


def _parsed(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


PoseValues = Annotated[
    tuple[float, ...], BeforeValidator(_parsed), Field(min_length=7, max_length=7)
]
"""A position, and a quaternion as x, y, z, w."""


def values_of(status: Any) -> dict[str, str]:
    return {pair.key: pair.value for pair in status.values}


class Status(BaseModel):
    model_config = ConfigDict(frozen=True, populate_by_name=True)
    name: ClassVar[str]
    """Of the DiagnosticStatus."""

    def values(self) -> dict[str, str]:
        values: dict[str, str] = {}
        for name, field in type(self).model_fields.items():
            key, value = field.alias or name, getattr(self, name)
            if isinstance(value, Cause):
                values |= {key: value.sentence, f"{key}_code": str(value.code)}
                values |= {f"{key}_reason": str(value.reason)} if value.reason else {}
            elif value is not None:
                values[key] = json.dumps(value) if isinstance(value, tuple) else str(value)
        return values

    @classmethod
    def from_values(cls, values: dict[str, str]) -> Self | None:
        """None if they are malformed. A sentence without a code, as in an old bag, is `OTHER`."""
        fields: dict[str, Any] = {key: text for key, text in values.items() if text}
        for key in (key for key, field in cls.model_fields.items() if field.annotation is Cause):
            sentence, code = fields.get(key, ""), fields.get(f"{key}_code", Code.NONE)
            code = Code.OTHER if sentence and code == Code.NONE else code
            fields[key] = (sentence, code, fields.get(f"{key}_reason"))
        try:
            return cls.model_validate(fields)
        except ValidationError:
            return None

    @classmethod
    def find(cls, diagnostics: Any) -> Self | None:
        """In a DiagnosticArray, which may be another node's."""
        found = (values_of(each) for each in diagnostics.status if each.name == cls.name)
        return next(map(cls.from_values, found), None)


class CriticalStatus(Status):
    """One that a motion depends on. If it is malformed, it reads as a cause to stop."""

    headline: ClassVar[str]
    """The field whose sentence is the DiagnosticStatus's message."""
    level_with_cause: ClassVar[bytes] = OK

    @property
    def message(self) -> str:
        return getattr(self, self.headline).sentence

    @property
    def level(self) -> bytes:
        return self.level_with_cause if getattr(self, self.headline) else OK

    @classmethod
    def read(cls, diagnostics: Any) -> Self:
        if len(diagnostics.status) == 1:
            [status] = diagnostics.status
            found = cls.from_values(values_of(status) | {cls.headline: status.message})
            if found and (status.level == OK or getattr(found, cls.headline)):
                return found
        return cls.malformed(Cause(f"a malformed {cls.name} status", Code.MALFORMED_STATUS))

    @classmethod
    def malformed(cls, cause: Cause) -> Self:
        return cls.model_validate({cls.headline: cause})


class PolicyStatus(CriticalStatus):
    """On `cggt/verdict`, for each frame that the policy answers."""

    name, headline, level_with_cause = "policy", "doubt", WARN
    doubt: Cause = NO_CAUSE
    done: bool = False
    opening: float | None = Field(None, gt=0, le=0.08)
    """The gap that it wants between open fingers."""
    is_carrying: bool = False
    """It means to place what the fingers hold, so it may start while they hold it."""
    origin: PoseValues | None = None
    """The arm's `origin`, which it keeps for an arm node that is started again."""
    checkpoint: str | None = None
    """The arm's `checkpoint` that it has followed."""
    request: str | None = None
    is_running: bool | None = None
    """Pick's request as JSON, and whether it has been started. A replay follows both."""


class WatchdogStatus(CriticalStatus):
    """On `cggt/watchdog`, for each depth frame."""

    name, headline, level_with_cause = "watchdog", "alarm", ERROR
    alarm: Cause = NO_CAUSE
    """It ends an episode."""
    objection: Cause = NO_CAUSE
    """It only keeps one from starting."""
    room_below: bool = False
    """Whether the camera sees free space under the hand, down to the landing height."""
    obstacles: Annotated[tuple[Vector, ...], BeforeValidator(_parsed)] = ()
    """The tops of whatever stands tall in the workspace, other than the arm."""
    checkpoint: str | None = None
    """The arm's `checkpoint` that it has followed."""


class Progress(StrEnum):
    REFUSED = auto()
    MOVING = auto()
    ENDED = auto()


class Reply(CriticalStatus):
    """On `cggt/reply`, under the name of the request that it answers."""

    name, headline = "reply", "cause"
    progress: Progress
    mode: Mode | None = None
    """The one in which the motion ended."""
    cause: Cause = NO_CAUSE
    """Of that mode, or of the refusal."""

    def values(self) -> dict[str, str]:
        return super().values() | {"mode": str(self.mode or "")}

    @classmethod
    def malformed(cls, cause: Cause) -> Self:
        return cls(progress=Progress.REFUSED, cause=cause)


class FingerState(StrEnum):
    STILL = auto()
    MOVING = auto()
    FAILED = auto()


class ArmStatus(Status):
    """This and the rest are on `diagnostics`, where a malformed one counts as silence."""

    name = "cggt_arm"
    mode: Mode
    cause: Cause = NO_CAUSE
    lasting_cause: Cause = NO_CAUSE
    """What keeps `recover` from working."""
    waiting: Cause = NO_CAUSE
    """What keeps the robot from moving just now, and what to press. It clears by itself."""
    fingers: FingerState = FingerState.STILL
    holding: bool = False
    origin: PoseValues | None = None
    """Of the grip site, where what it holds was picked up."""
    since: float = 0.0
    """The last change of mode or command to the fingers, on the monotonic clock."""
    dry_run: bool = False
    calibrating: bool = False
    stops: int = 0
    """How often `stop` or `disarm` was called, by which a job hears of one between two motions."""
    device: str | None = None
    """The frame_id of the `cggt/teleop` messages that it last obeyed."""
    checkpoint: str | None = None
    """The one that it was changed to since its launch, which the policy and the watchdog follow."""

    @property
    def causes(self) -> list[Cause]:
        """The mode's, and what the robot waits for if that is something else."""
        is_same = self.waiting.code == self.cause.code
        return [each for each in (self.cause, NO_CAUSE if is_same else self.waiting) if each]

    @property
    def message(self) -> str:
        return ": ".join(filter(None, (self.mode, "; ".join(map(str, self.causes)))))

    @property
    def level(self) -> bytes:
        return ERROR if self.mode == Mode.FAULT else WARN if self.waiting else OK


class PolicyHealth(Status):
    name = "cggt_policy"
    checkpoint: str
    weights: str
    """The checkpoint's fingerprint."""
    task: str = ""
    lacks: str = ""
    rate: int | None = None
    """Steps in the last second, if there were any."""
    slowest_step_ms: float | None = None


class WatchdogHealth(Status):
    name = "cggt_watchdog"
    alarm: Cause = NO_CAUSE
    """Or else its objection."""
    gripper_error_mm: int | None = None
    """None under a policy without a gripper concept."""

    @property
    def message(self) -> str:
        return self.alarm.sentence or (_OFF if self.gripper_error_mm is None else "watching")


class ViewHealth(Status):
    name = "cggt_view"
    address: str
    control: bool
    pid: int = 0
    """By which one view is told from another on the same graph."""


def refusal_text(cause: Cause) -> str:
    """A Trigger's response has only one string, so the codes follow the sentence."""
    return f"{cause} [{' '.join(filter(None, (cause.code, cause.reason)))}]"


def read_refusal(text: str) -> Cause:
    codes = rf"\[({'|'.join(Code)})(?: ({'|'.join(Reason)}))?\]"
    if found := re.fullmatch(rf"(.*) {codes}", text, re.DOTALL):
        return Cause(found[1], Code(found[2]), Reason(found[3]) if found[3] else None)
    return Cause(text)
