"""Several bidirectional GRUs over the same sentences, stepped as one.

On a CPU this is some times quicker than as many `nn.GRU`s, and it spends nothing on padding.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional


class Grus(nn.Module):
    def __init__(self, count: int, width: int) -> None:
        """Each GRU maps `width` numbers to `width`, half from each direction."""
        super().__init__()
        self.count, self.hidden = count, width // 2
        gates, bound = 3 * self.hidden, self.hidden**-0.5

        def parameter(*shape: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))

        self.input_weight = parameter(2, count * gates, width)
        self.input_bias = parameter(2, count * gates, 1)
        self.hidden_weight = parameter(2 * count, gates, self.hidden)
        self.hidden_bias = parameter(2 * count, gates, 1)

    @torch.no_grad()
    def pass_words(self, index: int) -> None:
        """Sets one GRU to give each word back, squashed, and to remember little."""
        shape = (2, self.count, 3, self.hidden, -1)
        _, _, new = self.input_weight.view(shape)[:, index].unbind(1)
        _, keep, _ = self.input_bias.view(shape)[:, index].unbind(1)
        new.copy_(torch.eye(2 * self.hidden).view_as(new))
        keep.fill_(-2)

    def forward(self, words: Tensor, is_word: Tensor) -> tuple[Tensor, ...]:
        """`words` is (sentences, length, width), padded at the end. So is each result.

        To give each GRU words of its own, join them along the last axis.
        """
        sentences, length, _ = words.shape
        lengths, order = is_word.sum(1).sort(descending=True, stable=True)
        # Tokens in order of time, the longest sentences first, so each step's batch is a prefix.
        is_read = is_word[order].T
        time, rank = is_read.nonzero(as_tuple=True)
        places = order[rank] * length + torch.stack([time, lengths[rank] - 1 - time])
        tokens = functional.embedding(places, words.flatten(0, 1))
        state, states = words.new_zeros(2 * self.count, self.hidden, sentences), []
        for step in tokens.split([size for size in is_read.sum(1).tolist() if size], 1):
            state = self._advance(step.mT, state[..., : step.shape[1]])
            states.append(state)
        forwards, backwards = torch.cat(states, 2).view(2, -1, len(time)).mT.contiguous()
        index = torch.zeros(sentences * length, dtype=torch.long)
        index[places[0]] = torch.arange(len(time))
        backwards = functional.embedding(index[places[1]], backwards)
        return tuple(
            functional.embedding(index.view(sentences, length), torch.cat(halves, 1))
            for halves in zip(
                forwards.chunk(self.count, 1), backwards.chunk(self.count, 1), strict=True
            )
        )

    def _advance(self, tokens: Tensor, state: Tensor) -> Tensor:
        sizes = [2 * self.hidden, self.hidden]
        tokens = tokens.reshape(-1, self.input_weight.shape[2], tokens.shape[2])
        weight = self.input_weight.view(len(tokens), -1, tokens.shape[1])
        heard = torch.baddbmm(self.input_bias.view(len(tokens), -1, 1), weight, tokens)
        gates, new = heard.view(2 * self.count, 3 * self.hidden, -1).split(sizes, 1)
        own_gates, own = torch.baddbmm(self.hidden_bias, self.hidden_weight, state).split(sizes, 1)
        reset, keep = (gates + own_gates).sigmoid().chunk(2, 1)
        # tanh, through the sigmoid, which torch computes several times quicker.
        return torch.lerp(2 * (2 * torch.addcmul(new, reset, own)).sigmoid() - 1, state, keep)
