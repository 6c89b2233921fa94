"""A trained policy, stepped once per control step. Frame stack and action repeat live here."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from policy_core.call_checks import CallChecks
from policy_core.camera import Intrinsics
from policy_core.cell import Cell
from policy_core.checkpoint import Checkpoint, locate
from policy_core.engine import Engine, Sensed
from policy_core.errors import CheckpointError
from policy_core.frame_checks import frame_doubt
from policy_core.geometry import Pose
from policy_core.grounding import Grounding
from policy_core.hand_shape import FRANKA_HAND, Hand
from policy_core.observation import Observation, RobotState, numbers
from policy_core.onnx_engine import OnnxEngine, is_onnx
from policy_core.parts import build_networks, build_view
from policy_core.views import PolicyOutput

_ACTIONS_PER_ARM = 7  # Six move the hand, and the last drives its gripper if it has one.
_NOT_FINITE = "the networks answered with NaN or infinity: the checkpoint may be damaged"


class Policy:
    """Networks behind their view. `reset` begins an episode, and `step` answers each frame.

    `training` is the checkpoint's record. Networks without one are still being trained: their
    caller is the simulator, so its calls are not doubted, and it explores through a view's doubts.
    """

    def __init__(self, networks: Engine, training: dict[str, Any] | None = None) -> None:
        self.networks: Any = networks
        self.spec = networks.spec
        self.training, self._is_learning = training or {}, training is None
        self.view, self._hand = build_view(self.spec), FRANKA_HAND
        reaches = self.training.get("reaches")
        self._grounding = Grounding(self.spec, reaches) if reaches else None
        has_grippers = self.spec.action_size % _ACTIONS_PER_ARM == 0
        is_last = np.array(self.spec.free_actions) % _ACTIONS_PER_ARM == _ACTIONS_PER_ARM - 1
        self._is_gripper = is_last & has_grippers
        self.reset()

    @staticmethod
    def load(checkpoint: str | Path, device: str = "cpu") -> Policy:
        if is_onnx(path := locate(checkpoint)):
            engine = OnnxEngine(path, device)
            return Policy(engine, engine.training or {})
        import torch

        stored = Checkpoint.read(checkpoint)
        if stored.spec.view == "state":
            raise CheckpointError(
                f"{checkpoint} is a learned teacher, which reads the simulator's state and no "
                "camera. Give its student's run, which is the folder above"
            )
        networks = build_networks(stored.spec)
        try:
            networks.load_state_dict({k: torch.from_numpy(v) for k, v in stored.weights.items()})
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()[:200]
            raise CheckpointError(f"{checkpoint}: weights do not fit the spec: {cause}") from None
        return Policy(networks.to(device).eval(), stored.training or {})

    def use_cell(self, cell: Cell) -> None:
        """Take this cell's hand and limits in place of the defaults, from the next `reset`."""
        self.view.use_cell(cell)
        self._hand = Hand.of(cell.fingers)

    def reset(self, target: ArrayLike | None = None, place: ArrayLike | None = None) -> None:
        """Forget the last episode. The two points are for a checkpoint that is told its goal."""
        point = None if target is None else numbers("target", target, (3,))
        self.view.reset(point, None if place is None else numbers("place", place, (3,)))
        self._checks = CallChecks(self.spec, self._hand, point)
        if self._grounding is not None:
            self._grounding.reset()
        sizes = self.spec.architecture
        self._steps = 0
        self._last: PolicyOutput | None = None
        self._stack: list[Sensed] = []
        # Row 0 is the action being held, and the rest came before it, newest first.
        self._actions = np.zeros((sizes.action_history + 1, len(self.spec.free_actions)), "f4")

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
        the colour optical frame's, in robosuite's world.
        """
        return self.answer(Observation.of(rgb, depth, intrinsics, camera_pose, robot))

    def answer(self, observation: Observation) -> PolicyOutput:
        """`step`, for a frame that has been checked."""
        if not (self.decides_next or self.view.answers_held_steps or self._last is None):
            return replace(self._last, action=self.hold())
        decides, frame = self.decides_next, self.view.frame(observation)
        seen, frames = self.networks.take_in(frame), self.spec.architecture.frames
        stack = [*self._stack[1:], seen] if self._stack else [seen] * frames
        answer = self.networks.run(stack, self._actions[:-1])
        is_finite = all(np.isfinite(each).all() for each in answer.values())
        if not is_finite:
            answer = {
                name: np.nan_to_num(each, posinf=0, neginf=0) for name, each in answer.items()
            }
        mask, positions, chosen = (answer.pop(name) for name in ("mask", "concepts", "action"))
        concepts = dict(zip(self.spec.concepts, positions, strict=True))
        action = self._in_full(chosen if decides else self._actions[0])
        output = PolicyOutput(action, mask, concepts, frame)
        output = self.view.to_world(output, answer)
        is_finite &= all(np.isfinite(each).all() for each in output.concepts.values())
        adrift = self._grounding and self._grounding.doubt(positions, mask, frame.depth_mm, decides)
        mistake = None
        if not self._is_learning:
            self._checks.see(observation)
            output = replace(output, action=self._checks.allowed(output.action, observation))
            mistake = self._checks.mistake or self._frame_doubt(observation)
        self._last = replace(
            output, doubt=mistake or (None if is_finite else _NOT_FINITE) or adrift or output.doubt
        )
        if decides:
            self._stack = stack
            self._actions = np.vstack([self._actions[0], self._actions[:-1]])
        if decides or self._is_holding_still:
            self.overrule(output.action[list(self.spec.free_actions)])
        self._last = replace(self._last, action=self.hold())
        return self._last

    def _frame_doubt(self, observation: Observation) -> str | None:
        camera = self.spec.camera
        lens = observation.intrinsics or camera.intrinsics(len(observation.depth))
        return frame_doubt(observation.depth, lens, observation.camera_pose or camera.optical_pose)

    @property
    def _is_holding_still(self) -> bool:
        return bool(self._last and self._last.doubt) and not self._is_learning

    def _in_full(self, free_action: np.ndarray) -> np.ndarray:
        action = np.zeros(self.spec.action_size, np.float32)
        action[list(self.spec.free_actions)] = free_action
        return action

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
        self.view.acted(free_action)
