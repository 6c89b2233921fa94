"""Carries clicks and programs' requests to a policy that needs a target, and answers them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped
from pydantic import ValidationError
from rclpy.qos import QoSProfile
from std_msgs.msg import String

from cggt_robot import messages, names
from cggt_robot.nodes.base import CggtNode
from cggt_robot.nodes.previews import Previews
from cggt_robot.policy.steppers import TargetStepper
from cggt_robot.status.codes import Cause
from cggt_robot.status.records import ArmStatus
from cggt_robot.status.selections import ENDED, Answer, SeenObject, Selection
from policy_core.errors import InputError
from policy_core.geometry.pose import Pose
from policy_core.pick.request import Request
from policy_core.reasons import Doubt, Reason
from policy_core.runtime.output import PolicyOutput


class Selections:
    def __init__(self, node: CggtNode, stepper: TargetStepper, previews: Previews) -> None:
        self._node, self._stepper = node, stepper
        self._frames = {names.BASE_FRAME: Pose(), names.OPTICAL_FRAME: stepper.cell.camera.pose}
        self._refusals: dict[str, Doubt] = {}
        self._id = ""
        self.origin: tuple[float, ...] | None = None
        """The last that the arm reported, for as long as it holds that object."""
        self._answered: object = None
        self._answer, self._previews, self._is_holding = Answer(), previews, False
        self._answers = node.create_publisher(String, names.ANSWER, 10)
        self._listen(names.CLICKED_POINT, lambda point: Request.of(point, stepper.request.place))
        self._listen(names.PLACE_POINT, lambda point: Request.of(stepper.request.target, point))
        node.listen(String, names.SELECTION, self._on_selection, QoSProfile(depth=5))

    @property
    def refusal(self) -> Doubt | None:
        """Why a point was not taken. It stands until that topic's next point, so that a target
        is never picked without the place that was meant for it."""
        return next(iter(self._refusals.values()), None)

    def status_fields(self) -> dict[str, Any]:
        """Its part of a `PolicyStatus`."""
        request, is_running = self._stepper.request.model_dump_json(), self._stepper.is_running
        return {"origin": self.origin, "request": request, "is_running": is_running}

    def ended(self) -> None:
        self._id = ENDED

    def hear(self, arm: ArmStatus) -> None:
        self.origin = arm.origin or (self.origin if arm.holding else None)
        if not (self._stepper.is_running or arm.holding):
            self._stepper.let_go()
        self._is_holding = arm.holding

    def answer(self, out: PolicyOutput, doubt: Cause) -> None:
        positions = [each.position.tobytes() for each in (*out.objects, *out.fixtures)]
        if (key := (self._id, doubt, out.stage, positions)) != self._answered:
            self._answered = key
            self._answer = answer = Answer(
                id=self._id,
                doubt=doubt,
                stage=out.stage,
                objects=tuple(map(SeenObject.of, out.objects)),
                fixtures=tuple(map(SeenObject.of, out.fixtures)),
                interrupted=self._stepper.interrupted,
            )
            self._answers.publish(String(data=answer.model_dump_json()))
        self._previews.show(self._answer, self._stepper.request, out)
        self._stepper.survey.is_wanted = self._previews.is_wanted and not self._is_holding

    def _listen(self, topic: str, request_with: Callable[[np.ndarray | None], Request]) -> None:
        def receive(message: PointStamped) -> None:
            if self._stepper.is_running:
                self._node.get_logger().warning(f"{topic} is ignored while the arm is running")
                return
            self._id = ""
            self._refusals.pop(topic, None)
            self._refusals.pop(names.SELECTION, None)
            self._select(topic, lambda: request_with(self._in_base(message)))

        self._node.listen(PointStamped, topic, receive, QoSProfile(depth=5))

    def _on_selection(self, message: String) -> None:
        """Its sender repeats it until it is answered, and may have missed the first answer."""
        try:
            selection = Selection.model_validate_json(message.data)
        except ValidationError as error:
            raise InputError(f"not a selection: {error.errors()[0]['msg']}") from None
        self._answered = None
        if not (self._stepper.is_running or selection.id == self._id):
            self._id, self._refusals = selection.id, {}
            self._select(names.SELECTION, lambda: selection.request)

    def _select(self, topic: str, request: Callable[[], Request]) -> None:
        try:
            self._stepper.select(request())
        except InputError as error:
            self._stepper.select(Request())
            source = "" if topic == names.SELECTION else f"{topic}: "
            self._refusals[topic] = Doubt(Reason.WRONG_POINT, f"{source}{error}")

    def _in_base(self, message: PointStamped) -> np.ndarray | None:
        """NaN withdraws a point."""
        point, frame = messages.xyz(message.point), message.header.frame_id
        if np.isnan(point).all():
            return None
        if frame not in self._frames:
            known = " or ".join(self._frames)
            raise InputError(f"the frame '{frame}' is not {known}. Set RViz's fixed frame to base")
        return self._frames[frame].apply(point)
