"""A trained policy, stepped once per control step. Frame stack and action repeat live here."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from policy_core.camera import Intrinsics
from policy_core.checkpoint import Checkpoint
from policy_core.errors import CheckpointError
from policy_core.networks import PolicyNetworks
from policy_core.preprocessing import Frame, prepare

_Seen = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


@dataclass(frozen=True)
class PolicyOutput:
    action: np.ndarray
    """robosuite's full action vector, with frozen degrees of freedom at zero."""
    mask: np.ndarray
    """image_size x image_size, in [0, 1]. All ones unless `spec.has_mask`."""
    concepts: dict[str, np.ndarray]
    """Name -> xyz in metres, in robosuite's world frame. Empty if `spec.concepts` is."""
    frame: Frame
    """The input, as mapped to the training camera."""


class Policy:
    def __init__(self, networks: PolicyNetworks, training: dict[str, Any] | None = None) -> None:
        self.networks = networks
        self.spec = networks.spec
        self.training = training or {}
        self._intrinsics = self.spec.camera.intrinsics(self.spec.image_size)
        self._device = networks.concept_mean.device
        self.reset()

    @staticmethod
    def load(checkpoint: str | Path, device: str = "cpu") -> Policy:
        stored = Checkpoint.read(checkpoint)
        networks = PolicyNetworks(stored.spec)
        try:
            networks.load_state_dict({k: torch.from_numpy(v) for k, v in stored.weights.items()})
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()[:200]
            raise CheckpointError(f"{checkpoint}: weights do not fit the spec: {cause}") from None
        return Policy(networks.to(device).eval(), stored.training)

    def reset(self) -> None:
        """Forget the last episode."""
        sizes = self.spec.architecture
        self._steps = 0
        self._stack: list[_Seen] = []
        # Row 0 is the action being held, and the rest came before it, newest first.
        self._actions = np.zeros((sizes.action_history + 1, len(self.spec.free_actions)), "f4")

    @property
    def decides_next(self) -> bool:
        """Whether the next frame chooses an action. Otherwise the last action is held."""
        return self._steps % self.spec.architecture.action_repeat == 0

    def step(
        self, rgb: np.ndarray, depth: np.ndarray, intrinsics: Intrinsics | ArrayLike | None = None
    ) -> PolicyOutput:
        """Answer one frame: upright uint8 HxWx3, and HxW metres with 0 or NaN for no reading.

        With `intrinsics`, a frame of any size is mapped to the training camera.
        """
        frame = prepare(rgb, depth, self._intrinsics, intrinsics)
        with torch.inference_mode():
            colour = torch.from_numpy(frame.rgb).to(self._device) / 255
            depth_mm = torch.from_numpy(frame.depth_mm.astype(np.float32)).to(self._device)
            mask = self.networks.mask(colour, depth_mm)
            seen, frames = (colour, depth_mm, mask), self.spec.architecture.frames
            stack = [*self._stack[1:], seen] if self._stack else [seen] * frames
            features, keypoints = self.networks.look(
                *(torch.stack(x)[None] for x in zip(*stack, strict=True))
            )
            bottleneck = self.networks.bottleneck(features)
            concepts = self.networks.concepts(bottleneck, keypoints)[0].cpu().numpy()
            if self.decides_next:
                self._stack = stack
                self._actions = np.roll(self._actions, 1, axis=0)
                past = torch.from_numpy(self._actions[None, 1:]).to(self._device)
                self._actions[0] = (
                    self.networks.decide(bottleneck, past, keypoints)[0].tanh().cpu().numpy()
                )
        named = dict(zip(self.spec.concepts, concepts, strict=True))
        return PolicyOutput(self.hold(), mask.cpu().numpy(), named, frame)

    def hold(self) -> np.ndarray:
        """Pass a control step without a frame, and return the action being held."""
        self._steps += 1
        action = np.zeros(self.spec.action_size, np.float32)
        action[list(self.spec.free_actions)] = self._actions[0]
        return action

    def overrule(self, free_action: np.ndarray) -> None:
        """Hold and remember this action in place of the one just chosen, as exploration does."""
        self._actions[0] = free_action
