"""Steps a policy in a cell. The policy node and `cggt-robot replay` share them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from policy_core.geometry.camera import Intrinsics
from policy_core.io.cell import Cell
from policy_core.reasons import Doubt, Reason
from policy_core.runtime.observation import RobotState
from policy_core.runtime.output import PolicyOutput
from policy_core.runtime.policy import Policy
from policy_core.runtime.preprocessing import Frame

_NO_TARGET = "nothing is selected: click on an object, or run `cggt-robot pick`"
_SELECTING = Doubt(Reason.SELECTING, "it is still looking at the object")
_OPEN_AND_STILL = np.array([0, 0, 0, 0, 0, 0, -1], "f4")


class Stepper:
    """For a checkpoint that knows its own task."""

    def __init__(self, policy: Policy, cell: Cell) -> None:
        self.policy, self.cell = policy, cell
        policy.use_base_frame(cell)
        self._camera = cell.camera.pose if "camera_pose" in policy.needs else None

    def start(self) -> None:
        self.policy.reset()

    def step(
        self, rgb: np.ndarray, depth: np.ndarray, lens: Intrinsics, robot: RobotState | None = None
    ) -> PolicyOutput:
        return self.policy.step(rgb, depth, lens, self._camera, robot)


class TargetStepper(Stepper):
    """Holds the operator's points, in the base frame. Until `start` it only selects."""

    def __init__(self, policy: Policy, cell: Cell) -> None:
        super().__init__(policy, cell)
        self.is_running, self._has_gripped = False, False
        self.select(None, None)

    def select(self, target: np.ndarray | None, place: np.ndarray | None) -> None:
        """A point that is refused leaves nothing selected, so that no older one is acted on."""
        self.target, self.place = None, None
        self.policy.reset(target, place)
        self.target, self.place = target, place

    def start(self) -> None:
        self.select(self.target, self.place)
        self.is_running, self._has_gripped = True, False

    def end(self) -> None:
        """The points stay for another try, unless the object may have been moved."""
        if self.is_running:
            self.is_running = False
            self.select(*((None, None) if self._has_gripped else (self.target, self.place)))

    def step(
        self, rgb: np.ndarray, depth: np.ndarray, lens: Intrinsics, robot: RobotState | None = None
    ) -> PolicyOutput:
        if self.target is None:
            return self._idle(depth.shape)
        out = super().step(rgb, depth, lens, robot)
        if self.is_running:
            self._has_gripped |= bool(out.action[-1] > 0)
            return out
        self.policy.overrule(_OPEN_AND_STILL)
        doubt = _SELECTING if out.is_planning else None
        return replace(out, action=_OPEN_AND_STILL).doubted(doubt)

    def _idle(self, shape: tuple[int, ...]) -> PolicyOutput:
        side = (self.policy.spec.image_size,) * 2
        frame = Frame(np.zeros((*side, 3), np.uint8), np.zeros(side, np.uint16))
        mask, nowhere = np.zeros(side, "f4"), np.zeros(shape, "f4")
        return PolicyOutput(
            _OPEN_AND_STILL, mask, {}, frame, _NO_TARGET, Reason.NO_TARGET, paint=lambda _: nowhere
        )


def stepper_for(policy: Policy, cell: Cell) -> Stepper:
    return (TargetStepper if "target" in policy.needs else Stepper)(policy, cell)
