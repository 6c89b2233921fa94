"""Steps a policy in a cell. The policy node and `cggt-robot replay` share them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from cggt_robot.names import LOOKING
from policy_core.camera import Intrinsics
from policy_core.cell import Cell, mounting_of
from policy_core.observation import RobotState
from policy_core.policy import Policy
from policy_core.preprocessing import Frame
from policy_core.views import PolicyOutput

NO_TARGET = "nothing is selected: click on a thing, or run `cggt-robot pick`"
_LOOKING_STEPS = 10
_OPEN_AND_STILL = np.array([0, 0, 0, 0, 0, 0, -1], "f4")


class Stepper:
    """For a checkpoint that knows its own task."""

    def __init__(self, policy: Policy, cell: Cell) -> None:
        self.policy, self.cell = policy, cell
        policy.use_cell(cell)
        self.world = cell.world_in_base(mounting_of(policy.spec))
        self._camera = self.world.inverse() @ cell.camera.pose if policy.spec.is_free else None

    def start(self) -> None:
        self.policy.reset()

    def step(
        self, rgb: np.ndarray, depth: np.ndarray, lens: Intrinsics, robot: RobotState | None = None
    ) -> PolicyOutput:
        """The concepts come back in the base frame."""
        out = self.policy.step(rgb, depth, lens, self._camera, robot)
        return replace(out, concepts={k: self.world.apply(v) for k, v in out.concepts.items()})


class PickStepper(Stepper):
    """Holds the operator's points, in the base frame. Until `start` it only looks."""

    def __init__(self, policy: Policy, cell: Cell) -> None:
        super().__init__(policy, cell)
        self.is_running, self._has_gripped = False, False
        self.select(None, None)

    def select(self, target: np.ndarray | None, place: np.ndarray | None) -> None:
        """A point that is refused leaves nothing selected, so that no older one is acted on."""
        self.target, self.place, self._steps = None, None, 0
        points = (None if p is None else self.world.inverse().apply(p) for p in (target, place))
        self.policy.reset(*points)
        self.target, self.place = target, place

    def start(self) -> None:
        self.select(self.target, self.place)
        self.is_running, self._has_gripped = True, False

    def end(self) -> None:
        """The points stay for another try, unless the thing may have been moved."""
        if self.is_running:
            self.is_running = False
            self.select(*((None, None) if self._has_gripped else (self.target, self.place)))

    def step(
        self, rgb: np.ndarray, depth: np.ndarray, lens: Intrinsics, robot: RobotState | None = None
    ) -> PolicyOutput:
        if self.target is None:
            return self._idle(depth.shape)
        out = super().step(rgb, depth, lens, robot)
        self._steps += 1
        doubt = self._outside_workspace(out) or out.doubt
        if self.is_running:
            self._has_gripped |= bool(out.action[-1] > 0)
            still = np.append(_OPEN_AND_STILL[:-1], out.action[-1])
            return replace(out, action=still if doubt else out.action, doubt=doubt)
        self.policy.overrule(_OPEN_AND_STILL)
        doubt = LOOKING if self._steps < _LOOKING_STEPS else doubt
        return replace(out, action=_OPEN_AND_STILL, doubt=doubt)

    def _outside_workspace(self, out: PolicyOutput) -> str | None:
        """The safety filter would keep the hand from getting there."""
        box = self.cell.workspace
        for name in () if self._has_gripped and self.is_running else ("target", "place"):
            point = out.concepts[name][:2]
            if np.abs(point - np.clip(point, box.low[:2], box.high[:2])).max() > 0.005:
                return f"the {name} is out of reach: it lies outside the cell's workspace"
        return None

    def _idle(self, shape: tuple[int, ...]) -> PolicyOutput:
        side = (self.policy.spec.image_size,) * 2
        frame = Frame(np.zeros((*side, 3), np.uint8), np.zeros(side, np.uint16))
        mask, nowhere = np.zeros(side, "f4"), np.zeros(shape, "f4")
        return PolicyOutput(_OPEN_AND_STILL, mask, {}, frame, NO_TARGET, paint=lambda _: nowhere)


def stepper_for(policy: Policy, cell: Cell) -> Stepper:
    return (PickStepper if policy.spec.takes_target else Stepper)(policy, cell)
