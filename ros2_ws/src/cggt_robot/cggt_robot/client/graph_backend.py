"""A running graph, as the cell in which jobs work."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable

from std_msgs.msg import String

from cggt_robot import names
from cggt_robot.client.graph_client import GaveUpError, GraphClient
from cggt_robot.client.selector import Selector
from cggt_robot.messages import LATCHED
from cggt_robot.status.codes import Cause, Code, RefusedError
from cggt_robot.status.records import ArmStatus, Reply
from cggt_robot.status.selections import LOOKING, Answer
from policy_core.io.cell import Cell
from policy_core.pick.request import Request
from policy_core.reasons import Reason

_TRIES = 20  # To start, since the arm hears of a selection on a topic of its own.
_STALE = (Reason.SELECTING, Reason.NO_TARGET, Code.HOLDING)


class GraphBackend:
    """`patience` is the seconds for which a node's answer is awaited."""

    def __init__(self, client: GraphClient, patience: float = 10) -> None:
        self._client, self._selector, self._patience = client, Selector(client), patience
        client.watch(String, names.CELL, qos=LATCHED)

    @property
    def cell(self) -> Cell:
        client = self._client
        what = "the arm node (is the graph running?)"
        message = client.wait_for(what, lambda: client.latest.get(names.CELL), self._patience)
        return Cell.from_json(message.data, names.CELL)

    @property
    def arm(self) -> ArmStatus:
        return self._client.arm

    def select(self, request: Request) -> Answer:
        return self._selector.select(request, self._patience)

    def withdraw(self) -> None:
        self._selector.withdraw()

    def run(self, on_stage: Callable[[str], None]) -> tuple[Cause, Answer]:
        for _ in range(_TRIES):
            try:
                return self._run(on_stage)
            except RefusedError as error:
                if (error.reason or error.code) not in _STALE:
                    raise
        return self._run(on_stage)

    def home(self) -> None:
        self._client.home()

    def put_back(self) -> None:
        self._client.put_back()

    def _run(self, on_stage: Callable[[str], None]) -> tuple[Cause, Answer]:
        client, selector = self._client, self._selector
        answer, since, stage = selector.answer or Answer(), client.arm.since, LOOKING

        def follow() -> None:
            nonlocal answer, stage
            if (latest := selector.answer) is not None:
                if latest.stage != stage:
                    on_stage(latest.stage)
                answer, stage = latest, latest.stage

        with client.motion(names.START, self._patience) as request:

            def end() -> Reply | None:
                follow()
                if (reply := request.end()) is None:  # It plans for a while before it moves.
                    selector.refuse_if_superseded()
                return reply

            reply = client.wait_for("the pick's end", end, math.inf)

        def has_caught_up() -> bool:
            follow()
            is_told = reply.cause.code is not Code.DOUBT or bool(answer.doubt)
            return is_told and client.arm.since != since and not client.arm.mode.is_moving

        with contextlib.suppress(GaveUpError):
            client.wait_for("the reports", has_caught_up, 1)
        return reply.cause, answer
