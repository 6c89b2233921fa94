"""Publishes Pick's objects and plan for the live view and RViz, while either is listening."""

from __future__ import annotations

import math
import time

import cv2
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from cggt_robot import names
from cggt_robot.nodes.base import CggtNode
from cggt_robot.status.selections import Answer, Contour, Preview
from cggt_robot.viz import markers
from cggt_robot.viz.plan_lines import plan_lines
from policy_core.pick.request import Request
from policy_core.runtime.output import FoundObject, PolicyOutput

_REPEAT_SECONDS = 0.5
_TOLERANCE = 1.2  # Pixels, between a contour and its mask.


class Previews:
    def __init__(self, node: CggtNode) -> None:
        self._previews = node.create_publisher(String, names.PREVIEW, 1)
        self._markers = node.create_publisher(MarkerArray, names.GRASP, 1)
        self._sent: tuple[Answer | None, float] = (None, -math.inf)
        self._contours: dict[bytes, Contour] = {}

    @property
    def is_wanted(self) -> bool:
        return any(each.get_subscription_count() for each in (self._previews, self._markers))

    def show(self, answer: Answer, request: Request, out: PolicyOutput) -> None:
        sent, sent_at = self._sent
        if not self.is_wanted or (answer is sent and time.monotonic() < sent_at + _REPEAT_SECONDS):
            return
        self._sent = (answer, time.monotonic())
        preview = Preview(
            **dict(answer),
            request=request,
            contours=self._trace((*out.objects, *out.fixtures)),
            grasp=out.grasp and (*out.grasp.position, *out.grasp.xyzw),
            opening=out.opening or 0.0,
            path=out.path.round(4).tolist(),
        )
        self._previews.publish(String(data=preview.model_dump_json()))
        if self._markers.get_subscription_count():
            self._markers.publish(markers.plan_markers(plan_lines(preview)))

    def _trace(self, objects: tuple[FoundObject, ...]) -> dict[int, Contour]:
        """Each is traced once, since painting its mask takes a millisecond or two."""
        known, keys = self._contours, [each.position.tobytes() for each in objects]
        self._contours = {
            key: known[key] if key in known else _contour(each)
            for key, each in zip(keys, objects, strict=True)
        }
        return {each.id: self._contours[key] for key, each in zip(keys, objects, strict=True)}


def _contour(found: FoundObject) -> Contour:
    parts = cv2.findContours(found.mask.astype("u1"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if not parts:
        return ()
    corners = cv2.approxPolyDP(max(parts, key=len), _TOLERANCE, closed=True)[:, 0]
    return tuple((int(x), int(y)) for x, y in corners)
