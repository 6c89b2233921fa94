"""Twin critics, on the encoder's features or on the simulator's state."""

import torch
from torch import Tensor, nn

from policy_core.models.networks import initialise, mlp, projector
from policy_core.spec import PolicySpec


class TwinCritic(nn.Module):
    def __init__(self, spec: PolicySpec, state_size: int | None) -> None:
        super().__init__()
        sizes = spec.architecture
        self.trunk = projector(sizes) if state_size is None else nn.Identity()
        inputs = (state_size or sizes.bottleneck) + len(spec.free_actions)
        self.heads = nn.ModuleList(mlp(inputs, 1, sizes) for _ in range(2))
        self.apply(initialise)

    def forward(self, inputs: Tensor, action: Tensor) -> Tensor:
        """Both values, shaped (2, B)."""
        joined = torch.cat([self.trunk(inputs), action], 1)
        return torch.stack([head(joined).squeeze(1) for head in self.heads])
