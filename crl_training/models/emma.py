"""EMMA (Hanjie et al. 2021): each symbol asks BERT's sentences, and is drawn as the answer."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from crl_training.models.base import ACTIONS, Agent, Decision, Episodes, weigh
from crl_training.models.bert import FrozenBert
from crl_training.settings import Settings
from crl_training.text import PAD, Corpus
from crl_training.tracking import HISTORY, Frames

_WIDTH, _MAPS, _HIDDEN, _SIDE = 256, 64, 128, 10


def _head(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    layers = nn.Linear(inputs, hidden), nn.LeakyReLU(), nn.Linear(hidden, hidden), nn.LeakyReLU()
    return nn.Sequential(*layers, nn.Linear(hidden, outputs))


class Emma(Agent):
    def __init__(self, words: int, settings: Settings) -> None:
        super().__init__()
        width, self._maps, hidden = (settings.scaled(size) for size in (_WIDTH, _MAPS, _HIDDEN))
        self._bert = FrozenBert(settings.bert)
        bert_size = self._bert.width
        self.symbols = nn.Embedding(words, width, padding_idx=PAD)
        self.symbols.weight.data *= settings.word_scale
        self.avatars = nn.Parameter(settings.word_scale * torch.randn(2, width))
        self.token_scores = nn.Linear(bert_size, 2)
        self.key, self.value = nn.Linear(bert_size, width), nn.Linear(bert_size, width)
        # The 2x2 convolution. The board is nearly empty, so it is applied thing by thing.
        self.kernel = nn.Linear(width, HISTORY * 4 * self._maps, bias=False)
        self.kernel_bias = nn.Parameter(torch.zeros(self._maps))
        flat = (_SIDE - 1) ** 2 * self._maps
        self.actor, self.critic = _head(flat, hidden, ACTIONS), _head(flat, hidden, 1)

    def prepare(self, corpus: Corpus) -> None:
        self._bert.prepare(corpus)

    def read(self, episodes: Episodes) -> Tensor:
        """What each entity adds to the maps around it."""
        distinct, text = episodes.text.unique(return_inverse=True)
        features, is_token = self._bert.read(episodes.corpus, distinct)
        pooled = weigh(self.token_scores(features).mT, is_token[:, None]) @ features
        keys = embedding(text, self.key(pooled[:, 0]))
        values = embedding(text, self.value(pooled[:, 1]))
        queries = self.symbols(episodes.corpus.names[episodes.names]).sum(2)
        attention = (queries @ keys.mT * keys.shape[2] ** -0.5).softmax(2)
        return self.kernel(attention @ values / text.shape[1])

    def decide(self, reading: Tensor, frames: Frames) -> Decision:
        avatar = embedding((frames.carried[:, None] > 0).long(), self.kernel(self.avatars))
        things = torch.cat([avatar, reading.index_select(0, frames.episode)], 1) / 2
        count, side = len(things), _SIDE + 1
        shown = torch.cat([torch.ones(count, HISTORY, 1), frames.visible], 2).mT
        marks = things.unflatten(2, (HISTORY, 4, self._maps)) * shown[..., None, None]
        x, y = frames.cells.transpose(1, 2).unbind(3)
        corners = (torch.arange(count)[:, None, None] * side + y) * side + x
        places = corners[..., None] + torch.tensor([0, 1, side, side + 1])
        maps = torch.zeros(count * side**2, self._maps).index_add(
            0, places.ravel(), marks.flatten(0, 3)
        )
        maps = maps.view(count, side, side, -1)[:, 1:-1, 1:-1] + self.kernel_bias
        flat = nn.functional.leaky_relu(maps).flatten(1)
        return Decision(self.actor(flat), self.critic(flat)[:, 0], {})
