"""Selects an object from a program, as a click in RViz would."""

from __future__ import annotations

import time

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped
from numpy.typing import ArrayLike

from cggt_robot import messages, names
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.status.codes import Cause
from cggt_robot.status.records import PolicyStatus
from policy_core.reasons import Reason

_NOWHERE = (float("nan"),) * 3
_RESEND_SECONDS = 1.0


class Selector:
    def __init__(self, client: GraphClient) -> None:
        self._client = client
        self._publishers = {
            topic: client.node.create_publisher(PointStamped, topic, 5)
            for topic in (names.PLACE_POINT, names.CLICKED_POINT)
        }
        client.watch(DiagnosticArray, names.POLICY_STATUS)

    def withdraw(self) -> None:
        """Leave nothing selected."""
        self.select(_NOWHERE, None)

    def select(self, target: ArrayLike, place: ArrayLike | None, seconds: float = 10) -> Cause:
        """Points in the base frame. Returns the policy's doubt, once it has seen enough frames."""
        client, stamped = self._client, messages.header(time.time_ns())
        reader = f"a reader of {names.PLACE_POINT} (is the graph running, with checkpoint:=Pick?)"
        client.wait_for(reader, self._publishers[names.PLACE_POINT].get_subscription_count, seconds)
        points = {names.PLACE_POINT: _NOWHERE if place is None else place}
        points[names.CLICKED_POINT], sent = target, -_RESEND_SECONDS

        def answer() -> PolicyStatus | None:
            nonlocal sent
            message, own = client.latest.get(names.POLICY_STATUS), messages.stamp_text(stamped)
            status = PolicyStatus.read(message) if message else PolicyStatus()
            if status.target_stamp == status.place_stamp == own:
                return None if status.doubt.reason == Reason.SELECTING else status
            if time.monotonic() - sent > _RESEND_SECONDS:  # A new publisher's first may be lost.
                sent = time.monotonic()
                for topic, point in points.items():
                    self._publishers[topic].publish(messages.point_stamped(point, stamped))
            return None

        return client.wait_for("the policy to look at the point", answer, seconds).doubt
