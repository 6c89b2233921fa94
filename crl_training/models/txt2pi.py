"""txt2pi (Zhong et al. 2020): five layers in which the board and the text modulate each other."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d

from crl_training.models.base import ACTIONS, Agent, Decision, Episodes, Pool, weigh
from crl_training.models.txt2pi_start import echo_words, look_at_own_cell
from crl_training.settings import Settings
from crl_training.text import PAD
from crl_training.tracking import Frames

_WORD_SIZE, _INVENTORY_SIZE = 30, 10
_CHANNELS, _READER_SIZE, _LAST_SIZE = (16, 32, 64, 64, 64), 100, 400
_WIDEST_SPREAD = 3  # Of attention's scores. Well past it, a softmax no longer learns.


class BothWays(nn.Module):
    """A bidirectional reader that never reads padding first. Packing is slow on a CPU."""

    def __init__(self, kind: type[nn.LSTM] | type[nn.GRU], hidden: int) -> None:
        super().__init__()
        self.forwards, self.backwards = (kind(_WORD_SIZE, hidden, batch_first=True) for _ in "fb")

    def forward(self, words: Tensor, is_word: Tensor) -> Tensor:
        rows = torch.arange(len(words))[:, None]
        mirror = (is_word.sum(1, keepdim=True) - 1 - torch.arange(words.shape[1])) % words.shape[1]
        return torch.cat(
            [self.forwards(words)[0], self.backwards(words[rows, mirror])[0][rows, mirror]], 2
        )


class Modulation(nn.Module):
    def __init__(self, inputs: int, channels: int, text_size: int) -> None:
        super().__init__()
        self.board = nn.Conv2d(inputs, 3 * channels, 3, padding=1)
        self.text = nn.Linear(text_size, 3 * channels)

    def forward(self, board: Tensor, text: Tensor) -> Tensor:
        seen, cell_scale, cell_shift = self.board(board).chunk(3, 1)
        read, scale, shift = self.text(text)[..., None, None].chunk(3, 1)
        return ((1 + scale) * seen + shift).relu() + ((1 + cell_scale) * read + cell_shift).relu()


class Reading(NamedTuple):
    side: int
    entities: Tensor
    inventories: Tensor
    """By name."""
    goal_document: Tensor
    document: Tensor
    is_word: Tensor


def _attend(query: Tensor, tokens: Tensor, is_word: Tensor) -> tuple[Tensor, Tensor]:
    """The answer, and each token's score."""
    scores = query[:, None] @ tokens.mT
    return (weigh(scores, is_word[:, None]) @ tokens)[:, 0], scores[:, 0]


def saturation(scores: Tensor, is_word: Tensor) -> Tensor:
    """The square of how far the words' scores spread past `_WIDEST_SPREAD`, as a mean."""
    shares = is_word / is_word.sum(-1, keepdim=True)
    centred = scores - (shares * scores).sum(-1, keepdim=True)
    variance = (shares * centred.square()).sum(-1)
    return (variance.clamp(min=_WIDEST_SPREAD**2).sqrt() - _WIDEST_SPREAD).square().mean()


def _largest(maps: Tensor) -> Tensor:
    return max_pool2d(maps, maps.shape[2:]).flatten(1)


class Txt2pi(Agent):
    def __init__(self, words: int, settings: Settings) -> None:
        super().__init__()
        *channels, reader, last = (
            settings.scaled(n) for n in (*_CHANNELS, _READER_SIZE, _LAST_SIZE)
        )
        if settings.channels:
            channels = [settings.channels] * len(channels)
        self._sees_walls = settings.board == "walled"
        self.words = nn.Embedding(words, _WORD_SIZE, padding_idx=PAD)
        self.you, self.wall, self.empty = (nn.Parameter(torch.randn(_WORD_SIZE)) for _ in range(3))
        self.inventory = BothWays(nn.GRU, _INVENTORY_SIZE)
        self.inventory_pool = Pool(2 * _INVENTORY_SIZE)
        self.goal_reader, self.board_reader = BothWays(nn.LSTM, reader), BothWays(nn.LSTM, reader)
        self.goal_pool = Pool(2 * reader)
        inputs, text_size = [_WORD_SIZE, *channels[:-1]], 4 * reader + 2 * _INVENTORY_SIZE
        self.queries = nn.ModuleList(nn.Linear(size, 2 * reader) for size in inputs)
        self.layers = nn.ModuleList(
            Modulation(i + 2, o, text_size) for i, o in zip(inputs, channels, strict=True)
        )
        self.head = nn.Sequential(
            nn.Linear(channels[-1], last), nn.Tanh(), nn.Linear(last, ACTIONS + 1)
        )
        if settings.start == "matching":
            self._start_matching()

    @torch.no_grad()
    def _start_matching(self) -> None:
        echo_words(self.words.weight[1:], [m for m in self.modules() if isinstance(m, nn.LSTM)])
        for depth, layer in enumerate(self.layers):
            look_at_own_cell(layer, depth)
        weight, bias = self.head[-1].parameters()
        weight.mul_(0.1)
        for blank in (self.wall, self.empty, bias):
            blank.zero_()

    def read(self, episodes: Episodes) -> Reading:
        corpus = episodes.corpus
        sentences = corpus.sentences[episodes.text]
        goal, document = sentences[:, 0], sentences[:, 1:].flatten(1)
        document = document.gather(1, (document == PAD).argsort(dim=1, stable=True))
        document = document[:, : int((document != PAD).sum(1).max())]
        words, is_word, names = self.words(document), document != PAD, self.words(corpus.names)
        wanted = self.goal_pool(self.goal_reader(self.words(goal), goal != PAD), goal != PAD)
        return Reading(
            corpus.side,
            names.sum(1)[episodes.names],
            self.inventory_pool(self.inventory(names, corpus.names != PAD), corpus.names != PAD),
            _attend(wanted, self.goal_reader(words, is_word), is_word)[0],
            self.board_reader(words, is_word),
            is_word,
        )

    def decide(self, reading: Reading, frames: Frames) -> Decision:
        maps, offsets = self._draw(reading, frames)
        goal_document, document, is_word = (
            part.index_select(0, frames.episode) for part in reading[3:]
        )
        known = torch.cat([reading.inventories[frames.carried], goal_document], 1)
        outputs, scores = [maps], []
        for ask, layer in zip(self.queries, self.layers, strict=True):
            answer, score = _attend(ask(_largest(outputs[-1])), document, is_word)
            maps = outputs[-1] + outputs[-2] if layer is self.layers[-1] else outputs[-1]
            outputs.append(layer(torch.cat([maps, offsets], 1), torch.cat([answer, known], 1)))
            scores.append(score)
        out = self.head(_largest(outputs[-1]))
        losses = {"saturation": saturation(torch.stack(scores), is_word)} if self.training else {}
        return Decision(out[:, :ACTIONS], out[:, ACTIONS], losses)

    def _draw(self, reading: Reading, frames: Frames) -> tuple[Tensor, Tensor]:
        """The board, and each cell's offset from the agent."""
        side, count = reading.side, len(frames.episode)
        board = self.wall.repeat(count, side, side, 1)
        board[:, 1:-1, 1:-1] = self.empty
        step, entity = frames.visible[:, 0].nonzero(as_tuple=True)
        x, y = frames.cells[step, 0, 1 + entity].T
        board[step, y, x] = reading.entities[frames.episode[step], entity]
        agent = frames.cells[:, 0, 0]
        board[torch.arange(count), agent[:, 1], agent[:, 0]] = self.you
        cells = torch.stack(torch.meshgrid(*[torch.arange(float(side))] * 2, indexing="xy"), 2)
        offsets = cells - agent[:, None, None]
        if self._sees_walls:
            offsets = offsets / side
        else:
            board, offsets = board[:, 1:-1, 1:-1], offsets[:, 1:-1, 1:-1]
        # Channels stay last in memory, where a CPU convolves quickest.
        return board.contiguous().permute(0, 3, 1, 2), offsets.contiguous().permute(0, 3, 1, 2)
