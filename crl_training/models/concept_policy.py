"""A policy over the list of entities. It sees concepts and cells, and no name or word."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from crl_training.games.base import DIRECTIONS
from crl_training.models.base import ACTIONS, mlp
from crl_training.tracking import Frames

_SIDE = 10  # Of the largest board.
_SPAN = 2 * _SIDE - 1
_IN_HAND = _SPAN**2  # One more place than there are offsets from the agent.
_REACHES = (0, 1, 2)


def _nearness(offsets: Tensor) -> Tensor:
    distance = offsets.abs().sum(-1, keepdim=True)
    return torch.cat([-distance, *((distance <= reach).float() for reach in _REACHES)], -1)


def _table(rows: int, width: int) -> nn.Parameter:
    return nn.Parameter(0.1 * torch.randn(rows, width))


class ConceptPolicy(nn.Module):
    """Two paths add up. In one, each entity draws or repels the agent, alike in all directions,
    which is quick to learn. The other is a plain network on the whole scene."""

    place_features: Tensor
    nearing: Tensor

    def __init__(self, concept_size: int, width: int) -> None:
        super().__init__()
        offsets = torch.cartesian_prod(*[torch.arange(1.0 - _SIDE, _SIDE)] * 2)
        offsets = torch.cat([offsets, torch.zeros(1, 2)])
        now, moves = _nearness(offsets), torch.tensor(list(DIRECTIONS.values()))
        features = torch.cat([offsets.sign(), offsets / 4, now[:, :1] / 4, now[:, 1:]], 1)
        nearing = _nearness(offsets[:, None] - moves) - now[:, None]
        self.register_buffer("place_features", features, persistent=False)
        self.register_buffer("nearing", nearing, persistent=False)
        self.concept = nn.Linear(concept_size, width)
        self.in_hand = nn.Linear(concept_size + 1, width)
        self.pull = nn.Linear(width, now.shape[1])
        self.gain, self.shift = (nn.Linear(features.shape[1], width) for _ in range(2))
        self.gains, self.shifts = (_table(len(offsets), width) for _ in range(2))
        self.cells = _table(_SIDE**2, 2 * width)
        self.entity, self.scene = nn.Linear(width, width), nn.Linear(width + ACTIONS, 2 * width)
        self.head = mlp(2 * width, width, ACTIONS + 1)

    def forward(self, concepts: Tensor, cells: Tensor, frames: Frames) -> tuple[Tensor, Tensor]:
        """Logits, in the order of `DIRECTIONS`, and the value. The agent's cell is first."""
        agent = cells[:, 0]
        offset = cells[:, 1:] - agent[:, None] + _SIDE - 1
        place = torch.where(frames.held, _IN_HAND, offset[..., 0] * _SPAN + offset[..., 1])
        in_hand = torch.cat(
            [(frames.held[..., None] * concepts).sum(1), frames.carried[:, None] > 0], 1
        )
        meaning = (self.concept(concepts) + self.in_hand(in_hand)[:, None]).relu_()

        pulls = self.pull(meaning) * frames.visible[:, 0, :, None]
        drawn = (self.nearing[place].transpose(1, 2).flatten(2) * pulls.flatten(1)[:, None]).sum(2)

        gain = embedding(place, 1 + self.gains + self.gain(self.place_features))
        shift = embedding(place, self.shifts + self.shift(self.place_features))
        each = self.entity(torch.addcmul(shift, meaning, gain).relu_()).relu()
        scene = (each * (frames.visible[:, 0] | frames.held)[..., None].float()).sum(1)
        own_cell = embedding(agent[:, 0] * _SIDE + agent[:, 1], self.cells)
        out = self.head((self.scene(torch.cat([scene, drawn], 1)) + own_cell).relu_())
        return drawn + out[:, :ACTIONS], out[:, ACTIONS]
