"""Steps a policy in a cell. The policy node and `cggt-robot replay` share them."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from cggt_robot.policy.survey import OPEN_AND_STILL, Survey
from policy_core.errors import InputError
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.pick.policy import PickPolicy
from policy_core.pick.request import Held, Request
from policy_core.reasons import Doubt, Reason
from policy_core.runtime.observation import RobotState
from policy_core.runtime.output import PolicyOutput
from policy_core.runtime.policy import Policy
from policy_core.runtime.preprocessing import Frame

_NO_TARGET = "nothing is selected: click on an object, or run `cggt-robot pick`"
_SELECTING = Doubt(Reason.SELECTING, "it is still looking at the object")
_FURTHEST = 2.0  # Metres. The policy checks a point's height.
_UNMOVED = (0.01, 3.0)  # Metres and degrees.
_FRESH_STEPS = 60  # After a selection, within which a start keeps its plan.


class Stepper:
    """For a checkpoint that knows its own task."""

    def __init__(self, policy: Policy, cell: Cell) -> None:
        self.policy, self.cell = policy, cell
        policy.use_base_frame(cell)
        policy.end()
        self.is_running = False
        self._camera = cell.camera.pose if "camera_pose" in policy.needs else None

    @property
    def is_carrying(self) -> bool:
        """Whether it is to go on with an object that the fingers hold."""
        return False

    def start(self) -> None:
        self.policy.reset()
        self.is_running = True

    def end(self) -> None:
        self.policy.end()
        self.is_running = False

    def step(
        self, rgb: np.ndarray, depth: np.ndarray, lens: Intrinsics, robot: RobotState | None = None
    ) -> PolicyOutput:
        return self.policy.step(rgb, depth, lens, self._camera, robot)


class TargetStepper(Stepper):
    """Holds a request, in the base frame. Until `start` it only selects."""

    policy: PickPolicy

    def __init__(self, policy: PickPolicy, cell: Cell) -> None:
        super().__init__(policy, cell)
        policy.turn_from(policy.home(policy.spec, cell))
        self._has_gripped = False
        self.interrupted: Request | None = None
        """The last one that was started, unless it is done or its object may be elsewhere."""
        self.survey = Survey(policy)
        self._first_grip: Pose | None = None
        self.select(Request())

    @property
    def is_carrying(self) -> bool:
        return isinstance(self.request.target, Held)

    def select(self, request: Request) -> None:
        """One that is refused leaves nothing selected, so that no older one is acted on."""
        self.request, self._first_grip, self._is_plan_fresh = Request(), None, False
        for point in (request.target_point, request.place_point):
            if point is not None and np.abs(point).max() > _FURTHEST:
                raise InputError(f"{point.round(3).tolist()} is not on the table. Give metres")
        self.policy.reset(request.target, request.place)
        self.request = request
        self.survey.restart()

    def start(self) -> None:
        if not self._is_plan_fresh:
            self.select(self.request)
        self.is_running, self._has_gripped = True, self.is_carrying
        first = (self.is_carrying and self.interrupted) or self.request
        self.interrupted = Request(target=first.target, place=self.request.place)

    def end(self) -> None:
        """The request stays for another try, unless the object may have been moved."""
        self.is_running = False
        self.select(Request() if self._has_gripped else self.request)

    def let_go(self) -> None:
        """The arm is at rest, and holds nothing."""
        self.policy.load = None
        if self._has_gripped:
            self.interrupted = None

    def step(
        self, rgb: np.ndarray, depth: np.ndarray, lens: Intrinsics, robot: RobotState | None = None
    ) -> PolicyOutput:
        if self.request.target is None:
            self.survey.step(partial(super().step, rgb, depth, lens, robot))
            return self.survey.shown_in(self._idle(depth.shape))
        out = super().step(rgb, depth, lens, robot)
        if self.is_running:
            self._has_gripped |= bool(out.action[-1] > 0)
            self.survey.outdate(out.fixtures)
            self.interrupted = None if out.is_done else self.interrupted
            return out
        still = -OPEN_AND_STILL if self.is_carrying else OPEN_AND_STILL
        self.policy.overrule(still)
        if not (out.objects or out.fixtures) and out.is_planning:  # A view goes on showing them.
            out = self.survey.shown_in(out)
        self._is_plan_fresh = self._has_stood_still(robot) and _is_setting_off(out)
        return replace(out, action=still).doubted(_SELECTING if out.is_planning else None)

    def _has_stood_still(self, robot: RobotState | None) -> bool:
        """Since the selection, which is recent. A plan begins at the hand's pose."""
        assert robot is not None
        if self._first_grip is None:
            self._first_grip, self._steps_still = robot.grip_pose, 0.0
        is_there = np.less(self._first_grip.distance_to(robot.grip_pose), _UNMOVED).all()
        self._steps_still += 1 if is_there else math.inf
        return self._steps_still < _FRESH_STEPS

    def _idle(self, shape: tuple[int, ...]) -> PolicyOutput:
        side = (self.policy.spec.image_size,) * 2
        frame = Frame(np.zeros((*side, 3), np.uint8), np.zeros(side, np.uint16))
        mask, nowhere = np.zeros(side, "f4"), np.zeros(shape, "f4")
        return PolicyOutput(
            OPEN_AND_STILL, mask, {}, frame, _NO_TARGET, Reason.NO_TARGET, paint=lambda _: nowhere
        )


def _is_setting_off(out: PolicyOutput) -> bool:
    return not out.doubt and out.stage in ("looking", "reaching", "carrying")


def stepper_for(policy: Policy, cell: Cell) -> Stepper:
    return TargetStepper(policy, cell) if isinstance(policy, PickPolicy) else Stepper(policy, cell)
