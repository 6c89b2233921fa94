"""Pick's networks: perception that gives concepts, and an actor that is told them."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from policy_core.geometry.virtual_camera import SIDE
from policy_core.models.networks import Answer, Networks
from policy_core.pick.top_down.perception import Perception
from policy_core.pick.top_down.terms import ActorInput, PickFrame
from policy_core.spec import PolicySpec


class Actor(nn.Module):
    """Equation 8. It is told sizes and gives speeds, so it acts alike in every direction."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        inputs = self.features(torch.zeros(1, len(ActorInput._fields))).shape[1]
        layers = [nn.Linear(inputs, hidden), nn.SiLU()]
        for _ in range(2):
            layers += [nn.Linear(hidden, hidden), nn.SiLU()]
        self.layers = nn.Sequential(*layers, nn.Linear(hidden, 5))

    @staticmethod
    def features(inputs: Tensor) -> Tensor:
        """Each size at a coarse scale and at finer ones."""
        aside, tilt = (inputs[:, pair].norm(dim=1) for pair in (slice(2), slice(3, 5)))
        sizes = torch.stack([aside, inputs[:, 2], inputs[:, 5].abs() / 20, tilt / 20], 1)
        scaled = [(sizes / metres).tanh() * 2 for metres in (0.15, 0.04, 0.012)]
        heights, gap = inputs[:, 6:8] * 12 - 1.5, inputs[:, 8:9]
        opening = [gap * 30 - 1.5, (gap * 200 - 14).tanh()]
        return torch.cat([*scaled, heights, *opening, inputs[:, 9:] * 2 - 1], 1)

    def forward(self, inputs: Tensor) -> Tensor:
        """robosuite's seven values."""
        onwards, up, level, turn, grip = self.layers(self.features(inputs)).tanh().split(1, 1)
        aside, lean, yaw = inputs[:, :2], inputs[:, 3:5], inputs[:, 5:6]
        onwards = onwards * aside / (aside.norm(dim=1, keepdim=True) + 0.01)
        level = level * lean / (lean.norm(dim=1, keepdim=True) + 0.4)
        return torch.cat([onwards, up, level, turn * yaw / (yaw.abs() + 0.4), grip], 1)


class PickNetworks(Networks):
    """They answer in the virtual camera's frame."""

    perceiver: type[Perception] = Perception

    def __init__(self, spec: PolicySpec) -> None:
        super().__init__(spec)
        self.perception = self.perceiver(spec.architecture.bottleneck)
        self.actor = Actor(spec.architecture.hidden)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def frame_shapes(self) -> dict[str, tuple[int, ...]]:
        return {
            "depth_mm": (SIDE, SIDE),
            "geometry": (16,),
            "actor_input": (len(ActorInput._fields),),
        }

    def sense(self, frame: PickFrame) -> dict[str, Tensor]:
        arrays = {name: getattr(frame, name) for name in self.frame_shapes}
        return {k: torch.from_numpy(v.astype("f4")).to(self.device) for k, v in arrays.items()}

    def forward(
        self, depth_mm: Tensor, geometry: Tensor, actor_input: Tensor, past_actions: Tensor
    ) -> Answer:
        """Masks, then concepts. The actor's input holds those of the frames before."""
        cloud = self.perception.cloud(depth_mm[:, -1], geometry[:, -1])
        logits, sight = self.perception.masker(cloud)
        masks = logits.sigmoid()
        target = self.perception.target(cloud, masks[:, :1])
        hand_offset, hand_log_std = self.perception.hand(cloud, masks[:, 1:])
        further = {
            "sight": sight.softmax(1),
            "top": target.top,
            "base": target.base,
            "top_std": target.log_std.exp(),
            "headings": self.perception.headings(cloud, masks, target),
            "hand_offset": hand_offset,
            "hand_std": hand_log_std.exp(),
        }
        concepts = target.top[:, None].expand(-1, len(self.spec.concepts), -1)
        return Answer(masks[:, 0], concepts, self.actor(actor_input[:, -1]), further)
