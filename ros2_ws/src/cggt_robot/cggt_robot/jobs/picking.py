"""One pick, from wherever the arm is, and the three ways on from a stop."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from cggt_robot.jobs.backend import Backend
from cggt_robot.jobs.looking import named
from cggt_robot.jobs.results import Outcome, PickResult
from cggt_robot.status.codes import (
    WHILE_HOLDING,
    Cause,
    Code,
    CodedError,
    FaultError,
    Mode,
    RefusedError,
    cause_of,
)
from cggt_robot.status.selections import LOOKING, Answer
from policy_core.pick.request import HELD, Held, Request
from policy_core.reasons import Reason

_DONE = {Code.LIFTED: Outcome.LIFTED, Code.PLACED: Outcome.PLACED}
_CANCELS = (Code.STOP_REQUESTED, Code.REQUESTER_GONE, Code.TAKEN_OVER)
_PUT_BACK = Cause("put back", Code.PLACED)


class Picker:
    """`on_stage` hears each stage as it begins."""

    def __init__(self, backend: Backend, on_stage: Callable[[str], None] = lambda _: None) -> None:
        self.backend, self._on_stage = backend, on_stage
        self.answer = Answer()
        """The policy's last."""

    def pick(self, request: Request) -> PickResult:
        """With the target `HELD`, it places what the fingers hold."""
        self.answer, stages = Answer(), {LOOKING}

        def on_stage(stage: str) -> None:
            stages.add(stage)
            self._on_stage(stage)

        try:
            self.make_ready(is_held=isinstance(request.target, Held))
            self._on_stage(LOOKING)
            self.answer = self.backend.select(request)
            if self.answer.doubt:
                return self._result(Outcome.REFUSED, named(self.answer))
            first = self.answer.selected
            cause, self.answer = self.backend.run(on_stage)
        except CodedError as error:
            return self.ended_by(error)
        if cause.code is Code.DOUBT and stages | {self.answer.stage} <= {LOOKING, ""}:
            return self._result(Outcome.REFUSED, cause)
        result = self._result(_DONE.get(cause.code, Outcome.FAILED), cause)
        # A try that has failed may be followed by a look that finds nothing.
        return replace(result, object=result.object or first)

    def put_back(self) -> PickResult:
        try:
            self._on_stage("putting back")
            self.backend.put_back()
        except CodedError as error:
            return self.ended_by(error)
        return self._result(Outcome.PUT_BACK, _PUT_BACK)

    def resume(self) -> PickResult:
        """Go on with the pick that was stopped. A lift that was not confirmed is made again."""
        try:
            request = self.backend.select(Request()).interrupted
            if request is None:
                raise RefusedError("there is no stopped pick to go on with", Code.NOTHING_TO_RESUME)
        except CodedError as error:
            return self.ended_by(error)
        if not self.backend.arm.holding:
            return self.pick(request)
        if request.place is not None:
            result = self.pick(Request(target=HELD, place=request.place))
            if result.reason is not Reason.NOT_HELD:
                return result
        return self.put_back() and self.pick(request)

    def make_ready(self, *, is_held: bool = False) -> None:
        """After a place, the hand is clear of everything, and the next pick starts from there."""
        arm = self.backend.arm
        if arm.mode is Mode.FAULT:
            raise FaultError(*arm.cause.prefixed("the arm needs `cggt-robot recover`"))
        if arm.mode.is_moving:
            raise RefusedError(f"the arm is {arm.mode}", Code.BUSY)
        if is_held and not arm.holding:
            raise RefusedError("the hand holds nothing", Code.NOT_HOLDING)
        if arm.holding and not is_held:
            raise RefusedError(f"the hand holds an object. {WHILE_HOLDING}", Code.HOLDING)
        if not (is_held or arm.mode is Mode.READY or arm.cause.code is Code.PLACED):
            self._on_stage("homing")
            self.backend.home()

    def ended_by(self, error: CodedError) -> PickResult:
        is_fault = isinstance(error, FaultError) or error.code is Code.NODE_SILENT
        outcome = Outcome.REFUSED if isinstance(error, RefusedError) else Outcome.FAILED
        return self._result(Outcome.FAULT if is_fault else outcome, cause_of(error))

    def _result(self, outcome: Outcome, cause: Cause) -> PickResult:
        arm = self.backend.arm
        if cause.code in _CANCELS:
            outcome = Outcome.CANCELLED
        elif arm.mode is Mode.FAULT:
            outcome = Outcome.FAULT
        return PickResult(outcome, cause, arm.holding, self.answer.selected)
