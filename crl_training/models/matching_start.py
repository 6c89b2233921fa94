"""First weights under which a name already attends to the sentences that hold it.

The layers stay the paper's. From random weights, reward says nothing until attention and the
comparison of its answers are right at once, and most runs go on guessing.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from crl_training.models.concept_encoder import ConceptEncoder, Level

_HE_GAIN = 6**0.5  # Over torch's own start, so that a concept stands out from its noise.
_CONTEXT_GAIN = 2  # A context begins as a mean of several entities.
_FAINT, _STRONG = 0.25, 3


@torch.no_grad()
def start_matching(encoder: ConceptEncoder) -> None:
    words = encoder.words.weight[1:]
    set_apart(words, words.norm(dim=1).mean())
    for depth, level in enumerate(encoder.levels):
        encoder.grus.pass_words(2 * depth)
        for pool in (level.key_pool, level.value_pool):
            pool.score.weight.zero_()
        _ask_for_names(level, words.shape[1])
        first, last = _linears(level.bottleneck)
        first.weight *= _HE_GAIN
        last.weight[: last.out_features // 2] *= _HE_GAIN


def set_apart(words: Tensor, length: Tensor | float) -> None:
    """Makes word vectors as near to orthogonal as their number allows, and of one length."""
    nn.init.orthogonal_(words)
    words *= length / words.norm(dim=1, keepdim=True)


def _linears(network: nn.Sequential) -> list[nn.Linear]:
    return [layer for layer in network if isinstance(layer, nn.Linear)]


def _ask_for_names(level: Level, width: int) -> None:
    """The query is the entity's name and, after level 1, the names of those that it attends to."""
    first, last = _linears(level.ask)
    both_signs = torch.cat([torch.eye(width), -torch.eye(width)])  # relu(x) - relu(-x) is x.
    first.weight[:, :width] = both_signs
    last.weight.copy_(both_signs.T)
    first.bias.zero_()
    last.bias.zero_()
    if level.among_entities is None:
        return
    first.weight[:, width:] *= _FAINT
    first.weight[:, -width:] = _CONTEXT_GAIN * both_signs
    asks, keys, values = level.among_entities.weight.chunk(3)
    values[:, :width] = torch.eye(width)
    # All entities ask much the same, and are told apart by their concepts more than their names.
    level.among_entities.bias[:width].normal_()
    asks[:, :width] *= _FAINT
    keys[:, :width] *= _FAINT
    keys[:, width:] *= _STRONG
