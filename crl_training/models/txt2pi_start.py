"""txt2pi's first weights for `--start matching`. They hold nothing of any game's rules."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from crl_training.models.matching_start import set_apart

_FAINT, _STRONG = 0.3, 3
_LSTM_BIASES = (0, 0.5, 0, 1)  # The input, forget, cell and output gates.
_EARLY_LAYERS = 2


@torch.no_grad()
def echo_words(words: Tensor, readers: Sequence[nn.LSTM]) -> None:
    """A reader's state shows its word and the last few, so the goal attends to its own words."""
    hidden, width = readers[0].hidden_size, words.shape[1]
    set_apart(words, width**0.5)
    echo = nn.init.orthogonal_(torch.empty(hidden, width), max(1, hidden / width) ** 0.5)
    for reader in readers:
        weight, _, bias, hidden_bias = reader.parameters()
        weight.mul_(_FAINT).chunk(4)[2].copy_(echo)
        bias.copy_(torch.tensor(_LSTM_BIASES).repeat_interleave(hidden))
        hidden_bias.zero_()


@torch.no_grad()
def look_at_own_cell(layer: nn.Module, depth: int) -> None:
    """What a cell holds, times what the text says, outweighs the cell's neighbours."""
    board, board_bias, text, text_bias = layer.parameters()
    centre = board.mul_(_FAINT)[:, :, 1, 1]
    held, offsets = centre[:, :-2], centre[:, -2:]
    held.normal_(std=0.5 * held.shape[1] ** -0.5)
    offsets.normal_(std=0.05 if depth < _EARLY_LAYERS else 0.3)
    _, scale, shift = text.chunk(3)
    scale *= _STRONG
    shift *= _FAINT
    board_bias.zero_()
    text_bias.zero_()
