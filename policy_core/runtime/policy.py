"""A trained policy, stepped once per control step. Frame stack and action repeat live here."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from policy_core.errors import InputError
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.hand import FRANKA_HAND
from policy_core.geometry.pose import Pose
from policy_core.geometry.world import TABLE_Z, CallerFrame
from policy_core.io.cell import Cell, mounting_of
from policy_core.reasons import Doubt, Reason
from policy_core.runtime.checks.episode import CallChecks
from policy_core.runtime.engine import Engine, Sensed
from policy_core.runtime.observation import Observation, RobotState, numbers
from policy_core.runtime.output import PolicyOutput
from policy_core.safety import ARM_ACTIONS
from policy_core.spec import PolicySpec

_NOT_FINITE = Doubt(
    Reason.NOT_FINITE, "the networks answered with NaN or infinity: the checkpoint may be damaged"
)


class Policy(ABC):
    """`reset` begins an episode, and `step` answers each frame.

    Callers give and get poses in robosuite's world, or after `use_base_frame` in the base frame.
    Subclasses only ever see the base frame.

    `training` is the checkpoint's record. Networks without one are still being trained: their
    caller is the simulator, so its calls are not doubted, and it explores through other doubts.
    """

    needs: ClassVar[tuple[str, ...]] = ()
    """The arguments of `reset` and `step` that it cannot do without, beside the images."""
    needs_filled_depth: ClassVar[bool] = True
    """Whether it was trained on depth whose holes the camera's filters had filled."""
    measures_table: ClassVar[bool] = False
    """Whether it adapts to a table that is higher or lower than the cell says."""
    episode_seconds: ClassVar[float] = 25.0
    """After which an arm should end its episode."""
    answers_held_steps: ClassVar[bool] = True
    """Otherwise a step that only holds an action repeats the last answer, and costs nothing."""

    def __init__(self, networks: Engine, training: dict[str, Any] | None = None) -> None:
        self.networks: Any = networks
        self.spec, mounting = networks.spec, networks.spec.mounting
        self.training, self._is_learning = training or {}, training is None
        has_grippers = self.spec.action_size % ARM_ACTIONS == 0
        is_last = np.array(self.spec.free_actions) % ARM_ACTIONS == ARM_ACTIONS - 1
        self._is_gripper, self._hand = is_last & has_grippers, FRANKA_HAND
        # Until a cell says otherwise, the base is bolted to the table.
        self._world = mounting.world_in_base(0) if mounting else Pose(np.array([0, 0, -TABLE_Z]))
        self._caller = CallerFrame.world(self._world)
        self.reset()

    @staticmethod
    @abstractmethod
    def check_cell(spec: PolicySpec, cell: Cell) -> None:
        """Refuse a cell that this checkpoint was not trained for."""

    @staticmethod
    def home(spec: PolicySpec, cell: Cell) -> Pose:
        """The grip site's pose, in the base frame, from which an episode starts."""
        return cell.world_in_base(mounting_of(spec)) @ mounting_of(spec).home

    def use_cell(self, cell: Cell) -> None:
        """Take this cell's hand and limits in place of the defaults, and forget the episode."""
        self._hand = cell.fingers.hand
        self._world = cell.world_in_base(mounting_of(self.spec))
        self._caller = CallerFrame.world(self._world)
        self.reset()

    def use_base_frame(self, cell: Cell) -> None:
        """`use_cell`, for a caller whose points and poses are all in that cell's base frame."""
        self.use_cell(cell)
        self._caller = CallerFrame.base(cell.table_height)
        self.reset()

    def plan_in_background(self) -> None:  # noqa: B027
        """Let slow work go on beside `step`, which then no longer repeats exactly."""

    def reset(self, target: ArrayLike | None = None, place: ArrayLike | None = None) -> None:
        """Forget the last episode. The two points are for a checkpoint that is told its goal."""
        sizes, in_base = self.spec.architecture, self._caller.in_base
        self._steps, self._is_finite = 0, True
        self._last: PolicyOutput | None = None
        self._stack: list[Sensed] = []
        # Row 0 is the action being held, and the rest came before it, newest first.
        self._actions = np.zeros((sizes.action_history + 1, len(self.spec.free_actions)), "f4")
        points = (
            None if point is None else in_base.apply(numbers(name, point, (3,)))
            for name, point in {"target": target, "place": place}.items()
        )
        self._checks = self._begin(*points)

    def end(self) -> None:  # noqa: B027
        """Until the next `reset`, no arm follows the answers, so none can stall or be done."""

    @property
    def reads_robot(self) -> bool:
        """Whether a robot's state is of use to it. It may do without one that it does not need."""
        return "robot" in self.needs

    @property
    def decides_next(self) -> bool:
        """Whether the next frame chooses an action. Otherwise the last action is held."""
        return self._steps % self.spec.architecture.action_repeat == 0

    def step(
        self,
        rgb: np.ndarray,
        depth: np.ndarray,
        intrinsics: Intrinsics | ArrayLike | None = None,
        camera_pose: Pose | ArrayLike | None = None,
        robot: RobotState | None = None,
    ) -> PolicyOutput:
        """Answer one frame: upright uint8 HxWx3, and HxW metres with 0 or NaN for no reading.

        With `intrinsics`, a frame of any size is mapped to the training camera. `camera_pose` is
        the colour optical frame's.
        """
        return self.answer(Observation.of(rgb, depth, intrinsics, camera_pose, robot))

    def answer(self, observation: Observation) -> PolicyOutput:
        """`step`, for a frame that has been checked."""
        decides = self.decides_next
        if not (decides or self.answers_held_steps or self._last is None):
            return replace(self._last, action=self.hold())
        if missing := [name for name in self.needs if getattr(observation, name, 0) is None]:
            raise InputError(
                f"this checkpoint needs these arguments of step: {' and '.join(missing)}"
            )
        output = self._respond(observation.carried_by(self._caller.in_base))
        output = output.carried_by(self._caller.in_base.inverse())
        is_finite = self._is_finite and all(np.isfinite(v).all() for v in output.concepts.values())
        output = output.doubted(None if is_finite else _NOT_FINITE)
        action = output.action
        if not self._is_learning:
            self._checks.see(observation)
            action = self._checks.allowed(action, observation)
            output = output.doubted(self._checks.doubt(observation))
        self._last = output
        if decides:
            self._actions = np.vstack([self._actions[0], self._actions[:-1]])
        if decides or self._is_holding_still:
            self.overrule(action[list(self.spec.free_actions)])
        self._last = replace(output, action=self.hold())
        return self._last

    def hold(self) -> np.ndarray:
        """Pass a control step without a frame, and return the action being held."""
        self._steps += 1
        return self._in_full(self._actions[0])

    def overrule(self, free_action: np.ndarray) -> None:
        """Hold and remember this action in place of the one just chosen, as exploration does.

        After a doubt the arms stay still instead, and each gripper keeps its last command. Before
        its first, that is 0, which leaves the fingers as they are.
        """
        if self._is_holding_still:
            free_action = np.where(self._is_gripper, self._actions[0], 0)
        self._actions[0] = free_action
        self._acted(free_action)

    @abstractmethod
    def _begin(self, target: np.ndarray | None, place: np.ndarray | None) -> CallChecks:
        """Begin an episode, and return the checks that its calls must pass."""

    @abstractmethod
    def _respond(self, observation: Observation) -> PolicyOutput:
        """Answer a frame that has all that it `needs`."""

    def _acted(self, free_action: np.ndarray) -> None:  # noqa: B027
        """Hear which values of the free actions were taken at a decision."""

    def _infer(self, frame: Any, **told: np.ndarray) -> dict[str, np.ndarray]:
        """Run the networks on the frame stack. Their `action` comes back as robosuite's."""
        seen, frames = self.networks.take_in(frame), self.spec.architecture.frames
        stack = [*self._stack[1:], seen] if self._stack else [seen] * frames
        self._is_finite = True
        answer = self._finite(self.networks.run(stack, past_actions=self._actions[:-1], **told))
        if self.decides_next:
            self._stack = stack
        return answer | {"action": self._in_full(answer["action"])}

    def _call(self, part: str, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """Run one of the networks on a batch. Once it answers with NaN, the episode is doubted."""
        return self._finite(self.networks.call(part, **inputs))

    def _run_alone(self, frame: Any) -> dict[str, np.ndarray]:
        """Likewise all of them, on a frame that is no part of the stack."""
        stack = [self.networks.take_in(frame)]
        return self._finite(self.networks.run(stack, past_actions=self._actions[:-1]))

    def _finite(self, answer: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        if all(np.isfinite(each).all() for each in answer.values()):
            return answer
        self._is_finite = False
        return {name: np.nan_to_num(each, posinf=0, neginf=0) for name, each in answer.items()}

    @property
    def _is_holding_still(self) -> bool:
        return bool(self._last and self._last.doubt) and not self._is_learning

    def _in_full(self, free_action: np.ndarray) -> np.ndarray:
        action = np.zeros(self.spec.action_size, np.float32)
        action[list(self.spec.free_actions)] = free_action
        return action
