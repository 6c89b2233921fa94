"""How a job ended. A result is true if the job did all that was asked."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

from cggt_robot.status.codes import NO_CAUSE, Cause, Code
from cggt_robot.status.selections import SeenObject
from policy_core.reasons import Reason


class Outcome(StrEnum):
    LIFTED = auto()
    PLACED = auto()
    PUT_BACK = auto()
    REFUSED = auto()
    """The hand went for no object."""
    FAILED = auto()
    """It tried, and did not succeed or cannot confirm that it did."""
    CANCELLED = auto()
    FAULT = auto()
    """Something is wrong with the cell, which needs a person."""


@dataclass(frozen=True)
class PickResult:
    outcome: Outcome
    cause: Cause
    is_holding: bool
    """Whether the fingers hold an object now."""
    object: SeenObject | None = None
    """The one that it was about, as it was last seen on the table."""

    @property
    def reason(self) -> Reason | Code:
        """The policy's code for its doubt, or else the arm's code."""
        return self.cause.reason or self.cause.code

    def __bool__(self) -> bool:
        return self.outcome in (Outcome.LIFTED, Outcome.PLACED, Outcome.PUT_BACK)

    def __str__(self) -> str:
        return self.cause.sentence if self else f"{self.outcome}: {self.cause}"


class LeftObject(NamedTuple):
    object: SeenObject
    cause: Cause


@dataclass(frozen=True)
class ClearResult:
    picks: tuple[PickResult, ...]
    """Each one that the hand set off for, in order."""
    left: tuple[LeftObject, ...]
    """What the camera still sees in the region. It is not known after an `interruption`."""
    interruption: Cause = NO_CAUSE
    """What ended the job early."""
    unseen: float = 0.0
    """The share of the region that is outside the camera's picture."""

    @property
    def of_unseen(self) -> Cause:
        sentence = (
            f"{max(self.unseen, 0.01):.0%} of the region is outside the camera's picture, and "
            "objects may be left there. Aim the camera at it, or give a smaller region or workspace"
        )
        return Cause(sentence, Code.WORKSPACE_UNSEEN) if self.unseen else NO_CAUSE

    @property
    def moved(self) -> int:
        """How many objects were seen to arrive."""
        return sum(each.outcome is Outcome.PLACED for each in self.picks)

    @property
    def dropped(self) -> tuple[PickResult, ...]:
        """Those in which the object fell on its way. It may lie where the camera cannot see."""
        return tuple(each for each in self.picks if each.reason is Reason.DROPPED)

    def __bool__(self) -> bool:
        return not (self.left or self.interruption or self.unseen or self.dropped)

    def __str__(self) -> str:
        failures = len(self.picks) - self.moved
        moved = f"{self.moved} moved" + f", {failures} failed tries" * bool(failures)
        lines = [
            f"  {each.object}: it fell on its way, and may lie anywhere" for each in self.dropped
        ]
        if self.interruption:
            return "\n".join([f"{moved}, and then it ended early: {self.interruption}", *lines])
        lines += [f"  {each.object}: {each.cause}" for each in self.left]
        lines += [f"  {self.of_unseen}"] * bool(self.unseen)
        return "\n".join([f"{moved}, {len(self.left)} left", *lines])
