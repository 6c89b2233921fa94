"""The action `cggt/pick`, and the typed status and objects. It is a thin front to `Robot`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from cggt_interfaces.action import Pick
from cggt_interfaces.msg import Object, Objects, Status
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Vector3
from rclpy import task
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import QoSProfile
from std_srvs.srv import Trigger

from cggt_robot import messages, names
from cggt_robot.client.robot import Robot
from cggt_robot.jobs.results import Outcome, PickResult
from cggt_robot.messages import LATCHED
from cggt_robot.nodes.base import CggtNode, run_node
from cggt_robot.nodes.frames import Frames
from cggt_robot.status.codes import Cause, Code, cause_of
from cggt_robot.status.records import OK, ArmStatus, refusal_text
from cggt_robot.status.selections import SeenObject
from policy_core.errors import CggtError, InputError
from policy_core.reasons import Reason

_POLL_SECONDS = 0.02


class JobsNode(CggtNode):
    """One job runs at a time, on a thread of its own, so that a cancel is always heard."""

    def __init__(self) -> None:
        super().__init__("cggt_jobs")
        self._camera, self._frames = self.load_cell()[1].camera.pose, Frames(self)
        self._robot = Robot(self.get_namespace(), on_stage=self._on_stage)
        self._worker = ThreadPoolExecutor(1)
        self._job: tuple[Future[Any], task.Future] | None = None
        self._goal: ServerGoalHandle | None = None
        self._readers: set[bytes] = set()
        self._is_taken = self._is_holding = False
        self._status = self.create_publisher(Status, names.STATUS, LATCHED)
        self._objects = self.create_publisher(Objects, names.OBJECTS, LATCHED)
        group = ReentrantCallbackGroup()
        self._server = ActionServer(
            self,
            Pick,
            names.PICK,
            self._execute,
            callback_group=group,
            goal_callback=self._admit,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        self.create_service(Trigger, names.LOOK, self._look, callback_group=group)
        self.listen(DiagnosticArray, names.DIAGNOSTICS, self._on_report, QoSProfile(depth=20))
        self.every(_POLL_SECONDS, self._poll)
        self.every(1.0, lambda: self.report(OK, "busy" if self._is_taken else "idle"))

    def close(self) -> None:
        self._robot.cancel()
        self._worker.shutdown()
        self._robot.close()

    def _admit(self, _: Pick.Goal) -> GoalResponse:
        was_taken, self._is_taken = self._is_taken, True
        return GoalResponse.REJECT if was_taken else GoalResponse.ACCEPT

    async def _execute(self, goal: ServerGoalHandle) -> Pick.Result:
        self._goal, self._readers = goal, self._feedback_readers()
        try:
            result = await self._on_worker(self._job_for(goal.request))
        except CggtError as error:
            cause = cause_of(error)
            if isinstance(error, InputError):
                cause = Cause(str(error), Code.DOUBT, Reason.WRONG_POINT)
            outcome = Outcome.FAULT if cause.code is Code.NODE_SILENT else Outcome.REFUSED
            result = PickResult(outcome, cause, self._is_holding)
        finally:
            self._goal, self._is_taken = None, False
        if result:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        return Pick.Result(
            outcome=getattr(Pick.Result, result.outcome.name),
            reason=str(result.reason),
            message=result.cause.sentence,
            holding=result.is_holding,
        )

    def _job_for(self, goal: Pick.Goal) -> Callable[[], PickResult]:
        target = goal.words or self._frames.in_base(goal.target, self._camera)
        if goal.mode == goal.LIFT:
            return lambda: self._robot.pick(target)
        if goal.mode == goal.PLACE_INTO:
            into = goal.place_words or self._frames.in_base(goal.place, self._camera)
            return lambda: self._robot.pick(target, into=into)
        if goal.mode != goal.PLACE_AT:
            raise InputError(f"mode must be LIFT, PLACE_AT or PLACE_INTO, not {goal.mode}")
        place = self._frames.in_base(goal.place, self._camera)
        return lambda: self._robot.pick(target, place)

    async def _look(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._is_taken:
            return Trigger.Response(message=refusal_text(Cause("a job is running", Code.BUSY)))
        self._is_taken = True
        try:
            objects = list(map(_message_of, await self._on_worker(self._robot.objects)))
        except CggtError as error:
            return Trigger.Response(message=refusal_text(cause_of(error)))
        finally:
            self._is_taken = False
        self._objects.publish(Objects(header=messages.header(self.now_ns()), objects=objects))
        return Trigger.Response(success=True, message=str(len(objects)))

    async def _on_worker(self, job: Callable[[], Any]) -> Any:
        work, has_ended = self._worker.submit(job), task.Future()
        self._job = work, has_ended
        await has_ended
        return work.result()

    def _poll(self) -> None:
        goal = self._goal
        if goal and (goal.is_cancel_requested or self._readers - self._feedback_readers()):
            self._robot.cancel()
        if self._job is not None and self._job[0].done():
            self._job[1].set_result(None)
            self._job = None

    def _feedback_readers(self) -> set[bytes]:
        """A goal does not name its client, so the loss of any that was there stops it."""
        topic = self.resolve_topic_name(f"{names.PICK}/_action/feedback")
        return {bytes(each.endpoint_gid) for each in self.get_subscriptions_info_by_topic(topic)}

    def _on_stage(self, stage: str) -> None:
        if (goal := self._goal) is not None:
            goal.publish_feedback(Pick.Feedback(stage=stage))

    def _on_report(self, message: DiagnosticArray) -> None:
        if arm := ArmStatus.find(message):
            self._is_holding = arm.holding
            status = Status(header=message.header, mode=str(arm.mode), holding=arm.holding)
            status.reason, status.message = str(arm.cause.reason or arm.cause.code), arm.message
            self._status.publish(status)


def _message_of(seen: SeenObject) -> Object:
    width, length, height = seen.size
    return Object(
        id=seen.id,
        position=messages.point(np.array(seen.position)),
        size=Vector3(x=width, y=length, z=height),
        point=messages.point(np.array(seen.point)),
        pickable=bool(seen.is_pickable),
        reason=str(seen.reason or ""),
    )


def main() -> int:
    return run_node(JobsNode)


if __name__ == "__main__":
    sys.exit(main())
