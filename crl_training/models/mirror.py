"""Turns a board so that the agent is in one eighth of it, and a lesson serves all eight."""

from __future__ import annotations

import torch
from torch import Tensor

from crl_training.games.base import DIRECTIONS

_MOVES = torch.tensor(list(DIRECTIONS.values()))


def mirrored(cells: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """Cells (steps, things, 2), the agent's first, as turned; and what each direction becomes."""
    flips = 2 * cells[:, :1] >= side
    cells, moves = torch.where(flips, side - 1 - cells, cells), torch.where(flips, -_MOVES, _MOVES)
    swaps = cells[:, :1, :1] > cells[:, :1, 1:]
    cells, moves = (torch.where(swaps, each.flip(2), each) for each in (cells, moves))
    return cells, (moves[:, :, None] == _MOVES).all(3).byte().argmax(2)
