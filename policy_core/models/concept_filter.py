"""A learned recursive filter of the concepts, which remembers what the hand hides.

One frame places a nut's handle to a centimetre, and worse once the fingers are round it.
"""

import torch
from torch import Tensor, nn

from policy_core.spec import PolicySpec

_WIDTH = 128
_CHANGE_METRES, _OFFSET_METRES = (0.008, 0.04), (0.03, 0.12)


class ConceptFilter(nn.Module):
    """Each concept is a weighted mean of three places: where this frame shows it, where it was,
    and where it would be had it moved with the first concept, which is the hand."""

    def __init__(self, spec: PolicySpec) -> None:
        super().__init__()
        points = torch.zeros(1, len(spec.concepts), 3)
        actions = spec.architecture.action_history * len(spec.free_actions)
        self.gains = nn.Sequential(
            nn.Linear(_features(points, points).shape[1] + actions, _WIDTH),
            nn.SiLU(),
            nn.Linear(_WIDTH, _WIDTH),
            nn.SiLU(),
            nn.Linear(_WIDTH, points.numel()),
        )

    def forward(self, measured: Tensor, earlier: Tensor, past_actions: Tensor) -> Tensor:
        """`earlier` is its last answer, (B, concepts, 3), or zeros at an episode's start."""
        earlier = torch.where(earlier.abs().sum((1, 2), keepdim=True) > 0, earlier, measured)
        inputs = torch.cat([_features(measured, earlier), past_actions.flatten(1)], 1)
        weights = self.gains(inputs).view_as(measured).softmax(2)
        places = torch.stack([measured, earlier, _carried(measured, earlier)], 2)
        return (weights[..., None] * places).sum(2)


def _carried(measured: Tensor, earlier: Tensor) -> Tensor:
    return earlier + measured[:, :1] - earlier[:, :1]


def _features(measured: Tensor, earlier: Tensor) -> Tensor:
    changes = torch.cat([measured - earlier, measured - _carried(measured, earlier)], 1)
    offsets = earlier[:, 1:] - earlier[:, :1]
    parts = [
        (torch.cat([vectors, vectors.norm(dim=2, keepdim=True)], 2) / metres).tanh().flatten(1)
        for vectors, scales in ((changes, _CHANGE_METRES), (offsets, _OFFSET_METRES))
        for metres in scales
    ]
    return torch.cat(parts, 1)
