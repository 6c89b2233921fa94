"""The actor behind a concept filter. It sees no bottleneck, so it learns without images."""

import torch
from torch import Tensor, nn

from policy_core.spec import PolicySpec

_OFFSET_METRES = (0.2, 0.04, 0.012)
_KNUCKLE = "knuckle"


class ConceptActor(nn.Module):
    def __init__(self, spec: PolicySpec) -> None:
        super().__init__()
        self._knuckle = spec.concepts.index(_KNUCKLE) if _KNUCKLE in spec.concepts else 0
        points, hidden = torch.zeros(1, len(spec.concepts), 3), spec.architecture.hidden
        inputs = self._relations(points).shape[1] + _gripper(torch.zeros(1, 2)).shape[1]
        inputs += points.numel() + spec.architecture.action_history * len(spec.free_actions)
        layers: list[nn.Module] = []
        for width in (inputs, hidden, hidden):
            layers += [nn.Linear(width, hidden), nn.SiLU()]
        self.layers = nn.Sequential(*layers, nn.Linear(hidden, len(spec.free_actions)))

    def forward(
        self, concepts: Tensor, standardised: Tensor, past_actions: Tensor, finger_gaps: Tensor
    ) -> Tensor:
        """Before the tanh. `finger_gaps` are now and one decision ago, and negative if unknown."""
        parts = (self._relations(concepts), _gripper(finger_gaps), standardised, past_actions)
        return self.layers(torch.cat([each.flatten(1) for each in parts], 1))

    def _relations(self, concepts: Tensor) -> Tensor:
        """Each pair's offset at three scales, and its heading from the table's and the hand's."""
        first, second = torch.triu_indices(concepts.shape[1], concepts.shape[1], 1)
        offsets = concepts[:, second] - concepts[:, first]
        sizes = torch.cat([offsets, offsets[..., :2].norm(dim=2, keepdim=True)], 2).flatten(1)
        x, y = _direction(offsets)
        cos, sin = _direction(concepts[:, self._knuckle, None] - concepts[:, :1])
        ahead, aside = x * cos + y * sin, y * cos - x * sin
        scaled = [1.5 * (sizes / metres).tanh() for metres in _OFFSET_METRES]
        return torch.cat([*scaled, x, y, ahead, aside, 2 * ahead * aside, ahead**2 - aside**2], 1)


def _direction(offsets: Tensor) -> tuple[Tensor, ...]:
    level = offsets[..., :2]
    return (level / (level.norm(dim=2, keepdim=True) + 0.005)).unbind(2)


def _gripper(gaps: Tensor) -> Tensor:
    """A pixel is 6 mm, so a picture hardly shows whether the fingers have stopped on an object."""
    gap, earlier = gaps.split(1, 1)
    is_known = (gaps.amin(1, keepdim=True) >= 0).float()
    return torch.cat([is_known, 50 * gap - 2, ((gap - earlier) / 0.004).tanh()], 1) * is_known
