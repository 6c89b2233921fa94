"""CRL's multi-level attention encoder: from entities and text to each entity's concepts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize

from crl_training.models.base import Episodes, Pool, mlp, weigh
from crl_training.models.bert import BertWords
from crl_training.models.grus import Grus
from crl_training.models.name_filter import NameFilter
from crl_training.settings import Settings
from crl_training.text import PAD, UNKNOWN, Corpus
from crl_training.tracking import MOTION_SIZE

_MOTION_KEY, _COSINE_SCALE = 8, 6
_FIRST_LOG_VARIANCE = -3  # Unit noise would drown a concept before it had a use.


class Passage(NamedTuple):
    """Each episode's entities and text, ready for attention. Places are tokens or sentences."""

    entities: Tensor
    noise: Tensor
    goal: Tensor
    is_place: Tensor
    first_scores: Tensor
    """Level 1's attention scores by head, before any motion is seen."""
    keys: list[Tensor]
    """By level. Level 1's own are spent on `first_scores`, and these are for motion."""
    values: list[Tensor]

    def select(self, rows: Tensor) -> Passage:
        plain = (part.index_select(0, rows) for part in self[:-2])
        listed = ([each.index_select(0, rows) for each in part] for part in self[-2:])
        return Passage._make([*plain, *listed])


class Concepts(NamedTuple):
    """Each is shaped (scenes, entities, levels, ...)."""

    sample: Tensor
    mean: Tensor
    log_variance: Tensor
    attention: Tensor


def _fit(queries: Tensor, keys: Tensor) -> Tensor:
    return queries @ keys.mT * keys.shape[-1] ** -0.5


class Level(nn.Module):
    """Equation 1 or 2, and the bottleneck after it."""

    def __init__(self, depth: int, settings: Settings) -> None:
        super().__init__()
        width, self._shortcuts = settings.width, settings.shortcuts
        known = width + depth * settings.concept_size
        self.among_entities = nn.Linear(known, 3 * width) if depth else None
        self.ask = mlp(known + (width if depth else 0), 2 * width, width)
        self.key_pool, self.value_pool = Pool(width, settings.sharpness), Pool(width)
        self.norm = nn.LayerNorm(width)
        self.bottleneck = mlp(width * (1 + self._shortcuts), 2 * width, 2 * settings.concept_size)

    def query(self, entities: Tensor, earlier: list[Tensor], goal: Tensor) -> tuple[Tensor, Tensor]:
        """The query, and what its answer is to be compared with."""
        known, context = torch.cat([entities, *earlier], -1), goal
        if self.among_entities is not None:
            asks, keys, values = self.among_entities(known).chunk(3, -1)
            context = _fit(asks, keys).softmax(-1) @ values
            known = torch.cat([known, context], -1)
        return self.ask(known) + (entities if self._shortcuts else 0), context

    def distil(self, answer: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        """The concept's mean and log variance."""
        answer = self.norm(answer)
        if self._shortcuts:
            answer = torch.cat([answer, answer * context], -1)
        mean, log_variance = self.bottleneck(answer).chunk(2, -1)
        return mean, log_variance + _FIRST_LOG_VARIANCE


class ConceptEncoder(nn.Module):
    def __init__(self, words: int, settings: Settings) -> None:
        super().__init__()
        self._settings, width = settings, settings.width
        self.words = nn.Embedding(words, width, padding_idx=PAD)
        self.words.weight.data *= settings.word_scale
        self.grus = Grus(2 * settings.concepts, width)
        levels = nn.ModuleList(Level(depth, settings) for depth in range(settings.concepts))
        self.levels = cast(Sequence[Level], levels)
        self.goal_pool = Pool(width)
        self.motion_query = mlp(MOTION_SIZE, width, _MOTION_KEY)
        self.motion_pool, self.motion_key = Pool(width), nn.Linear(width, _MOTION_KEY)
        self.name_filter = NameFilter(words) if settings.hide_names else None
        self.bert = BertWords(settings.bert, width) if settings.tokens == "bert" else None

    def read(self, episodes: Episodes) -> tuple[Passage, dict[str, Tensor]]:
        """Each distinct sentence goes through the GRUs once."""
        corpus, losses = episodes.corpus, {}
        distinct, text = episodes.text.unique(return_inverse=True)
        if self.training and self.name_filter:
            self.name_filter.count(episodes)
        words, for_values, is_word = self._vectors(corpus, distinct)
        names = self.words(corpus.names).sum(1)
        goal = self.goal_pool(words[text[:, 0]], is_word[text[:, 0]])[:, None]
        is_place, motion_keys, keys, values = self._places(words, for_values, is_word)

        def laid_out(by_sentence: Tensor) -> Tensor:
            return by_sentence.index_select(0, text.ravel()).unflatten(0, text.shape).flatten(1, 2)

        queries, _ = self.levels[0].query(names, [], goal)
        if self._settings.cooccurrence:
            # Each place shares itself out among all names, and should favour those on the board.
            # Cosines, since unbounded scores saturate, and then reward cannot mend a wrong match.
            cosines = normalize(queries, dim=-1) @ normalize(laid_out(keys[0]), dim=-1).mT
            shares = (_COSINE_SCALE * cosines).log_softmax(1)
            rows = torch.arange(len(text))[:, None]
            is_absent = torch.ones(len(text), len(names), 1, dtype=torch.bool)
            is_absent[rows, episodes.names] = False
            losses["cooccurrence"] = -shares.masked_fill(is_absent, -1e9).logsumexp(1).mean()
            scores = shares[rows, episodes.names][:, None]
        else:
            scores = self._scores(embedding(episodes.names, queries), laid_out(keys[0]))
        return Passage(
            embedding(episodes.names, names),
            episodes.noise.view(*episodes.names.shape, len(self.levels), -1),
            goal * corpus.opens_with_goal,
            laid_out(is_place[..., None]).mT,
            scores,
            [laid_out(each) for each in (motion_keys, *keys[1:])],
            [laid_out(each) for each in values],
        ), losses

    def forward(self, passage: Passage, motion: Tensor | None = None) -> Concepts:
        samples: list[Tensor] = []
        found = []
        for depth, level in enumerate(self.levels):
            if depth == 0:
                scores, context = passage.first_scores, passage.goal
                if motion is not None:
                    scores = scores + (self.motion_query(motion) @ passage.keys[0].mT)[:, None]
            else:
                query, context = level.query(passage.entities, samples, passage.goal)
                scores = self._scores(query, passage.keys[depth])
            attention = weigh(self._settings.sharpness * scores, passage.is_place[:, None])
            answers = attention @ self._by_head(passage.values[depth])
            mean, log_variance = level.distil(answers.transpose(1, 2).flatten(2), context)
            samples.append(mean + passage.noise[:, :, depth] * (log_variance / 2).exp())
            found.append((samples[-1], mean, log_variance, attention.mean(1)))
        return Concepts(*(torch.stack(parts, 2) for parts in zip(*found, strict=True)))

    def _scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        return _fit(self._by_head(queries), self._by_head(keys))

    def _by_head(self, vectors: Tensor) -> Tensor:
        return vectors.unflatten(2, (self._settings.heads, -1)).transpose(1, 2)

    def _vectors(self, corpus: Corpus, sentences: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each token's vector for the keys and for the values, and which are not padding."""
        if self.bert:
            return self.bert(corpus, sentences)
        tokens = self._with_dropout(corpus.sentences[sentences])
        words = self.words(tokens)
        for_values = self.words(self.name_filter(tokens)) if self.name_filter else words
        return words, for_values, tokens != PAD

    def _with_dropout(self, tokens: Tensor) -> Tensor:
        tokens = tokens[:, : int((tokens != PAD).sum(1).max())]
        if self.training and self._settings.word_dropout:
            is_dropped = (tokens != PAD) & (torch.rand(tokens.shape) < self._settings.word_dropout)
            tokens = tokens.masked_fill(is_dropped, UNKNOWN)
        return tokens

    def _places(
        self, words: Tensor, for_values: Tensor, is_word: Tensor
    ) -> tuple[Tensor, Tensor, list[Tensor], list[Tensor]]:
        """Of each sentence: its places, their motion keys, and their keys and values by level."""
        inputs = (
            words if for_values is words else torch.cat([words, for_values] * len(self.levels), 2)
        )
        read = self.grus(inputs, is_word)
        keys, values = list(read[::2]), list(read[1::2])
        if self._settings.shortcuts:
            gist = for_values.sum(1, keepdim=True) * is_word.sum(1)[:, None, None] ** -0.5
            keys, values = [key + words for key in keys], [value + gist for value in values]
        if self._settings.attention == "tokens":
            return is_word, words[..., :0].detach(), keys, values
        motion_keys = self.motion_key(self.motion_pool(keys[0], is_word))[:, None]
        for depth, level in enumerate(self.levels):
            keys[depth] = level.key_pool(keys[depth], is_word)[:, None]
            values[depth] = level.value_pool(values[depth], is_word)[:, None]
        return is_word[:, :1], motion_keys, keys, values
