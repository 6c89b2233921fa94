"""Equation 8. The actor is told sizes and gives speeds, so it acts alike in every direction."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

from policy_core.pick.terms import ACTOR_INPUT_SIZE
from policy_core.safety import METRES_PER_ACTION


class Motion(NamedTuple):
    action: Tensor
    """The first six of robosuite's seven values."""


class Actor(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        inputs = self.features(torch.zeros(1, ACTOR_INPUT_SIZE)).shape[1]
        layers = [nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, hidden), nn.SiLU()]
        self.layers = nn.Sequential(*layers, nn.Linear(hidden, 3))

    @staticmethod
    def features(inputs: Tensor) -> Tensor:
        """Each size at a coarse scale and at finer ones."""
        aside, turn = inputs[:, 3:6].norm(dim=1), inputs[:, 6:9].norm(dim=1)
        sizes = torch.cat([torch.stack([aside, turn / 15], 1), inputs[:, 9:]], 1)
        return torch.cat([(sizes / metres).tanh() * 2 for metres in (0.06, 0.015, 0.004)], 1)

    def forward(self, inputs: Tensor) -> Motion:
        """Rows of `ActorInput.packed`."""
        onwards, back, spin = self.layers(self.features(inputs)).tanh().split(1, 1)
        direction, aside, turn, lead = inputs[:, :3], inputs[:, 3:6], inputs[:, 6:9], inputs[:, 11:]
        move = 1.1 * onwards * direction * lead / METRES_PER_ACTION
        move = move + back * aside / (aside.norm(dim=1, keepdim=True) + 0.015)
        return Motion(torch.cat([move, spin * turn / (turn.norm(dim=1, keepdim=True) + 0.3)], 1))
