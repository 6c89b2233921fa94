"""Points at a thing from a program, as a click in RViz would."""

from __future__ import annotations

import time

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped
from numpy.typing import ArrayLike

from cggt_robot import messages, names
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.status.monitor import values_of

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

    def select(self, target: ArrayLike, place: ArrayLike | None, seconds: float = 10) -> str | None:
        """Points in the base frame. Returns the policy's doubt, once it has had a look."""
        client, stamped = self._client, messages.header(time.time_ns())
        reader = f"a reader of {names.PLACE_POINT} (is the graph running, with checkpoint:=Pick?)"
        client.wait_for(reader, self._publishers[names.PLACE_POINT].get_subscription_count, seconds)
        points = {names.PLACE_POINT: _NOWHERE if place is None else place}
        points[names.CLICKED_POINT], sent = target, -_RESEND_SECONDS

        def verdict() -> list[str] | None:
            nonlocal sent
            status = (
                client.latest[names.POLICY_STATUS].status[0]
                if names.POLICY_STATUS in client.latest
                else None
            )
            heard = values_of(status) if status else {}
            if status and all(heard.get(t) == messages.stamp_text(stamped) for t in points):
                return None if status.message == names.LOOKING else [status.message]
            if time.monotonic() - sent > _RESEND_SECONDS:  # A new publisher's first may be lost.
                sent = time.monotonic()
                for topic, point in points.items():
                    self._publishers[topic].publish(messages.point_stamped(point, stamped))
            return None

        return client.wait_for("the policy to look at the point", verdict, seconds)[0] or None
