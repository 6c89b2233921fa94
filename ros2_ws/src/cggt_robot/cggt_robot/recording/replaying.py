"""Steps a checkpoint through a bag's frames, as the policy node would have."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from cggt_robot.policy.steppers import Stepper, TargetStepper
from policy_core.geometry.pose import Pose
from policy_core.pick.request import Anything, Request
from policy_core.reasons import Reason
from policy_core.recordings.arm import RecordedArm
from policy_core.recordings.camera import CameraFrame
from policy_core.recordings.imagined_cell import RAISED_ARM
from policy_core.recordings.selections import Selected, Selections
from policy_core.runtime.observation import RobotState
from policy_core.runtime.output import FoundObject, PolicyOutput
from policy_core.runtime.policy import Policy

Seen = tuple[CameraFrame, RobotState | None]
PLANNING_FRAMES = 10  # By the last of these, a selection has its grasp or its doubt.


def with_arm(frames: Iterator[CameraFrame], arm: RecordedArm | None) -> Iterator[Seen]:
    """Without a recorded arm, one stands raised."""
    for frame in frames:
        if robot := arm.at(frame.stamp_ns) if arm else RAISED_ARM:
            yield frame, robot


def answers(
    stepper: Stepper | Policy, seen: Iterator[Seen], selections: Selections | None
) -> Iterator[tuple[CameraFrame, PolicyOutput]]:
    last: Selected | None = None
    for frame, robot in seen:
        if selections and (now := selections.at(frame.stamp_ns)) is not last:
            assert isinstance(stepper, TargetStepper)
            _follow(stepper, now, last)
            last = now
        yield frame, stepper.step(frame.rgb, frame.depth, frame.lens, robot=robot)


def _follow(stepper: TargetStepper, now: Selected, last: Selected | None) -> None:
    if stepper.is_running:
        stepper.end()
    if last is None or last.is_running or now.request != last.request:
        stepper.select(now.request)
    if now.is_running:
        stepper.start()


def objects_and_grasps(
    stepper: TargetStepper, seen: Sequence[Seen]
) -> list[tuple[FoundObject, Pose | None, str]]:
    """Each object of these frames, and the grasp or the doubt that a click on it gets."""

    def planned(request: Request) -> PolicyOutput:
        stepper.select(request)
        some = itertools.islice(itertools.cycle(seen), PLANNING_FRAMES)
        return [out for _, out in answers(stepper, some, None)][-1]

    found = []
    for item in planned(Request(target=Anything())).objects:
        out = planned(Request.of(item.point))
        if out.reason is not Reason.NO_OBJECT:  # It was a speck, which a closer look dispels.
            found.append((item, None if out.doubt else out.grasp, out.doubt or ""))
    return found
