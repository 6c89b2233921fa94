"""A frozen BERT's last layer for each sentence, computed once and kept on disk."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import sys
from pathlib import Path

import torch
from torch import Tensor, nn

from crl_training.errors import CrlError
from crl_training.storage import read_tensors, write_tensors
from crl_training.text import Corpus

_MAX_TOKENS, _BATCH = 36, 64


class FrozenBert:
    def __init__(self, model: str) -> None:
        self._model = model
        self.width = bert_features(model, ("",))[0].shape[2]

    def prepare(self, corpus: Corpus) -> None:
        bert_features(self._model, corpus.written)

    def mean_token(self, corpus: Corpus) -> Tensor:
        features, is_token = bert_features(self._model, corpus.written)
        return features[is_token].mean(0)

    def read(self, corpus: Corpus, sentences: Tensor) -> tuple[Tensor, Tensor]:
        """What `bert_features` has for the sentences of these numbers, up to the longest."""
        features, is_token = bert_features(self._model, corpus.written)
        length = int(is_token[sentences].sum(1).max())
        return features[:, :length].index_select(0, sentences), is_token[sentences, :length]


class BertWords(nn.Module):
    """BERT's tokens as word vectors: one set for the keys, and one for the values."""

    mean: Tensor

    def __init__(self, model: str, width: int) -> None:
        super().__init__()
        self._bert = FrozenBert(model)
        self.project = nn.Linear(self._bert.width, 2 * width)
        self.register_buffer("mean", torch.zeros(self._bert.width))

    def prepare(self, corpus: Corpus) -> None:
        """Centres on the first text that is met. What all tokens share would swamp learning."""
        self._bert.prepare(corpus)
        if not self.mean.any():
            self.mean.copy_(self._bert.mean_token(corpus))

    def forward(self, corpus: Corpus, sentences: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features, is_token = self._bert.read(corpus, sentences)
        words = self.project(features) - self.project.weight @ self.mean
        for_keys, for_values = words.chunk(2, -1)
        return for_keys, for_values, is_token


@functools.lru_cache(3)
def bert_features(model: str, sentences: tuple[str, ...]) -> tuple[Tensor, Tensor]:
    """Features shaped (sentences, tokens, width), and which tokens are not padding."""
    digest = hashlib.sha256(json.dumps([model, sentences]).encode()).hexdigest()[:24]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cggt")
    file = cache / f"bert-{digest}.safetensors"
    try:
        stored, _ = read_tensors(file, "crl-bert")
    except (CrlError, OSError):
        stored = _encode(model, sentences)
        with contextlib.suppress(OSError):  # Without a cache it is only slower.
            cache.mkdir(parents=True, exist_ok=True)
            write_tensors(file, "crl-bert", stored, {})
    features = torch.zeros(*stored["is_token"].shape, stored["features"].shape[1])
    features[stored["is_token"]] = stored["features"].float()
    return features, stored["is_token"]


@torch.no_grad()
def _encode(model: str, sentences: tuple[str, ...]) -> dict[str, Tensor]:
    import transformers

    print(f"reading text with {model}, once", file=sys.stderr)
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(model)
        with torch.random.fork_rng():
            network = transformers.AutoModel.from_pretrained(model).eval()
    except (OSError, ValueError) as error:
        raise CrlError(f"cannot load the model '{model}': {str(error).splitlines()[0]}") from None
    tokens = tokenizer(
        list(sentences), padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt"
    )
    is_token = tokens["attention_mask"].bool()
    features = torch.zeros(*is_token.shape, network.config.hidden_size, dtype=torch.half)
    for rows in is_token.sum(1).argsort().split(_BATCH):
        length = int(is_token[rows].sum(1).max())
        batch = {name: values[rows, :length] for name, values in tokens.items()}
        features[rows, :length] = network(**batch).last_hidden_state.half()
    return {"features": features[is_token], "is_token": is_token}
