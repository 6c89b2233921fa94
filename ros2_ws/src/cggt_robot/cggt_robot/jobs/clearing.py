"""Moves every object of a region into another, and says what is left and why."""

from __future__ import annotations

import numpy as np

from cggt_robot.jobs.looking import in_view, is_blind, share_unseen, views_of
from cggt_robot.jobs.picking import Picker
from cggt_robot.jobs.results import ClearResult, LeftObject, Outcome, PickResult
from cggt_robot.status.codes import Cause, Code, CodedError, StopError, cause_of
from cggt_robot.status.selections import SeenObject
from policy_core.geometry.region import Region
from policy_core.pick.config import PickConfig
from policy_core.pick.doubts import doubt_for
from policy_core.pick.request import HELD, Anything, Request

MOST_PICKS = 150
_ROUNDS = 3
_FAILURES_IN_A_ROW = 6  # Of different objects, after which the fault is likely the cell's.
_SAME_OBJECT = 0.03  # Metres that the middle of one may have been pushed by.


class Clearing:
    """An object that fails is passed over until the next round, by when its neighbours are gone."""

    def __init__(self, picker: Picker, region: Region, into: Region) -> None:
        self._picker, self._region, self._into = picker, region, into
        self._picks: list[PickResult] = []
        self._failures: list[tuple[Region, Cause]] = []
        self._left: list[LeftObject] = []

    def run(self) -> ClearResult:
        try:
            self._empty_hand()
            for number in range(_ROUNDS):
                before, self._failures, self._left = len(self._picks), [], []
                for view in views_of(self._region):
                    self._clear(view)
                has_changed = any(self._picks[before:]) or (number == 0 and self._failures)
                if not (self._left and has_changed):
                    break
            self._picker.backend.home()
        except CodedError as error:
            return ClearResult(tuple(self._picks), (), cause_of(error))
        unseen = share_unseen(self._region, self._picker.backend.cell.camera, self._into)
        return ClearResult(tuple(self._picks), tuple(self._left), unseen=unseen)

    def _clear(self, view: Anything) -> None:
        """Until Pick refuses all that it sees."""
        picker = self._picker
        while True:
            skipped = (self._into, *(where for where, _ in self._failures))
            target = Anything(within=view.within, outside=skipped)
            result = picker.pick(Request(target=target, place=self._into))
            if result.outcome is Outcome.REFUSED and picker.answer.doubt:
                break
            self._note(result)
        if is_blind(picker.answer):
            raise StopError(*picker.answer.doubt)
        wanted = Anything(within=view.within, outside=(self._into,))
        objects = in_view(picker.answer, wanted, [each.object for each in self._left])
        self._left += [LeftObject(each, self._why_left(each, result.cause)) for each in objects]

    def _note(self, result: PickResult) -> None:
        if result.outcome not in (Outcome.PLACED, Outcome.FAILED):
            raise StopError(*result.cause)
        self._picks.append(result)
        if not result:
            if is_blind(self._picker.answer):
                raise StopError(*result.cause)
            if result.object is not None:
                where = Region.around(result.object.position, _SAME_OBJECT)
                self._failures.append((where, result.cause))
            self._put_back_if_held()
        recent = self._picks[-_FAILURES_IN_A_ROW:]
        if len(recent) == _FAILURES_IN_A_ROW and not any(recent):
            raise StopError(*result.cause.prefixed(f"{len(recent)} picks in a row have failed"))
        if len(self._picks) >= MOST_PICKS:
            raise StopError(f"one job makes at most {MOST_PICKS} picks", Code.TIME_LIMIT)

    def _empty_hand(self) -> None:
        """Of what a job that was stopped has left in it."""
        if self._picker.backend.arm.holding:
            result = self._picker.pick(Request(target=HELD, place=self._into))
            if result.outcome in (Outcome.CANCELLED, Outcome.FAULT):
                raise StopError(*result.cause)
            self._picks += [result] * (result.outcome is not Outcome.REFUSED)
            self._put_back_if_held()

    def _put_back_if_held(self) -> None:
        if not self._picker.backend.arm.holding:
            return
        result = self._picker.put_back()
        # Fingers that were still closing may turn out to hold nothing.
        if result.is_holding or result.outcome in (Outcome.CANCELLED, Outcome.FAULT):
            raise StopError(*result.cause)

    def _why_left(self, item: SeenObject, refusal: Cause) -> Cause:
        for where, cause in reversed(self._failures):
            if where.outside(np.array(item.position)) <= 0:
                return cause
        if item.reason is None:
            return refusal
        config = PickConfig().in_cell(self._picker.backend.cell)
        return Cause(doubt_for(item.reason, config).sentence, Code.DOUBT, item.reason)
