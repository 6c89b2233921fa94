"""Gives Pick a request from a program, and hears its answers."""

from __future__ import annotations

import contextlib
import math
import time
import uuid

from rclpy.qos import QoSProfile
from std_msgs.msg import String

from cggt_robot import names
from cggt_robot.client.graph_client import GaveUpError, GraphClient
from cggt_robot.status.codes import Code, FaultError, RefusedError
from cggt_robot.status.monitor import SILENCE
from cggt_robot.status.records import PolicyHealth
from cggt_robot.status.selections import ENDED, Answer, Selection
from policy_core.errors import CggtError
from policy_core.pick.request import Request
from policy_core.reasons import Reason

_RESEND_SECONDS = 0.2
_PLAN_SECONDS = 600.0  # The first words download their model.


class Selector:
    def __init__(self, client: GraphClient) -> None:
        self._client, self._id = client, ""
        self.answer: Answer | None = None
        """The latest to the last request."""
        self.is_superseded = False
        """Since that answer, a click or another program has selected something else."""
        self._publisher = client.node.create_publisher(String, names.SELECTION, 5)
        client.watch(String, names.ANSWER, self._on_answer, QoSProfile(depth=10))

    def select(self, request: Request, seconds: float = 10) -> Answer:
        """Once the policy has a plan or a refusal. It must take the request within `seconds`."""
        client, sent = self._client, -math.inf
        self._id = uuid.uuid4().hex
        self.answer, self.is_superseded = None, False
        message = String(data=Selection(id=self._id, request=request).model_dump_json())

        def taken() -> Answer | None:
            nonlocal sent
            if time.monotonic() - sent > _RESEND_SECONDS:  # A new publisher's first may be lost.
                sent = time.monotonic()
                self._publisher.publish(message)
            return self.answer

        def settled() -> Answer | None:
            if not client.status.latest(PolicyHealth, seconds + SILENCE):
                raise FaultError("the policy node has fallen silent", Code.NODE_SILENT)
            self.refuse_if_superseded()
            answer = self.answer
            return None if answer is None or answer.doubt.reason is Reason.SELECTING else answer

        client.report(PolicyHealth, seconds)
        try:
            client.wait_for("Pick", self._publisher.get_subscription_count, seconds)
        except GaveUpError:
            raise RefusedError(
                "the graph is not running Pick. Run `cggt-robot use Pick`",
                Code.WRONG_CHECKPOINT,
            ) from None
        client.wait_for("the policy to take the request", taken, seconds)
        return client.wait_for("the policy's plan", settled, _PLAN_SECONDS)

    def refuse_if_superseded(self) -> None:
        if self.is_superseded:
            raise RefusedError("a click or another program has changed the selection", Code.BUSY)

    def withdraw(self) -> None:
        """Leave nothing selected, or a later `start` would act on the last request."""
        if self._id and not self.is_superseded:
            with contextlib.suppress(CggtError):
                self.select(Request(), 1)
        self._id = ""

    def _on_answer(self, message: String) -> None:
        if (answer := Answer.model_validate_json(message.data)).id == self._id != "":
            self.answer = answer
        elif self.answer is not None and answer.id != ENDED:
            self.is_superseded = True
