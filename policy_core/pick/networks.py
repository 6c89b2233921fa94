"""Pick's networks: perception that gives concepts, and an actor that is told them."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from policy_core.gaze import SIDE
from policy_core.networks import Answer, Networks
from policy_core.pick.perception import Perception
from policy_core.pick.terms import GazeFrame, Situation
from policy_core.spec import PolicySpec


class Actor(nn.Module):
    """Equation 8. It is told sizes and gives speeds, so it acts alike in every direction."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        inputs = self.features(torch.zeros(1, len(Situation._fields))).shape[1]
        layers = [nn.Linear(inputs, hidden), nn.SiLU()]
        for _ in range(2):
            layers += [nn.Linear(hidden, hidden), nn.SiLU()]
        self.layers = nn.Sequential(*layers, nn.Linear(hidden, 5))

    @staticmethod
    def features(situations: Tensor) -> Tensor:
        """Each size at a coarse scale and at finer ones."""
        aside, tilt = (situations[:, pair].norm(dim=1) for pair in (slice(2), slice(3, 5)))
        sizes = torch.stack([aside, situations[:, 2], situations[:, 5].abs() / 20, tilt / 20], 1)
        scaled = [(sizes / metres).tanh() * 2 for metres in (0.15, 0.04, 0.012)]
        heights, gap = situations[:, 6:8] * 12 - 1.5, situations[:, 8:9]
        opening = [gap * 30 - 1.5, (gap * 200 - 14).tanh()]
        return torch.cat([*scaled, heights, *opening, situations[:, 9:] * 2 - 1], 1)

    def forward(self, situations: Tensor) -> Tensor:
        """robosuite's seven values."""
        onwards, up, level, turn, grip = self.layers(self.features(situations)).tanh().split(1, 1)
        aside, lean, yaw = situations[:, :2], situations[:, 3:5], situations[:, 5:6]
        onwards = onwards * aside / (aside.norm(dim=1, keepdim=True) + 0.01)
        level = level * lean / (lean.norm(dim=1, keepdim=True) + 0.4)
        return torch.cat([onwards, up, level, turn * yaw / (yaw.abs() + 0.4), grip], 1)


class PickNetworks(Networks):
    """They work in the gaze's frame. The view turns what they see into the world's concepts."""

    perceiver: type[Perception] = Perception

    def __init__(self, spec: PolicySpec) -> None:
        super().__init__(spec)
        self.perception = self.perceiver(spec.architecture.bottleneck)
        self.actor = Actor(spec.architecture.hidden)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def frame_shapes(self) -> dict[str, tuple[int, ...]]:
        return {"depth_mm": (SIDE, SIDE), "geometry": (16,), "situation": (len(Situation._fields),)}

    def sense(self, frame: GazeFrame) -> dict[str, Tensor]:
        arrays = {name: getattr(frame, name) for name in self.frame_shapes}
        return {k: torch.from_numpy(v.astype("f4")).to(self.device) for k, v in arrays.items()}

    def forward(
        self, depth_mm: Tensor, geometry: Tensor, situation: Tensor, past_actions: Tensor
    ) -> Answer:
        """Masks, then concepts. The actor's situation holds those of the frames before."""
        cloud = self.perception.cloud(depth_mm[:, -1], geometry[:, -1])
        logits, sight = self.perception.masker(cloud)
        masks = logits.sigmoid()
        target = self.perception.target(cloud, masks[:, :1])
        hand_offset, hand_log_spread = self.perception.hand(cloud, masks[:, 1:])
        further = {
            "sight": sight.softmax(1),
            "top": target.top,
            "base": target.base,
            "top_spread": target.log_spread.exp(),
            "headings": self.perception.headings(cloud, masks, target),
            "hand_offset": hand_offset,
            "hand_spread": hand_log_spread.exp(),
        }
        concepts = target.top[:, None].expand(-1, len(self.spec.concepts), -1)
        return Answer(masks[:, 0], concepts, self.actor(situation[:, -1]), further)
