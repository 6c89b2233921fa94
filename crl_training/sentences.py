"""From a document to its sentences, and from a sentence to its words."""

from __future__ import annotations

import re
import unicodedata

MAX_WORDS = 64


def split_sentences(document: str) -> list[str]:
    """A question stays with its answer, which often holds the other half of a fact."""
    parts = re.findall(r"[^.!;\r\n]+[.!;]?", document)
    return [part.strip() for part in parts if re.search(r"\w", part)]


def all_words(text: str) -> list[str]:
    return re.findall(r"\w+|[^\w\s]", unicodedata.normalize("NFC", text).lower())


def split_words(sentence: str) -> list[str]:
    """An empty sentence reads as one unknown word. Words past the limit are not read."""
    return all_words(sentence)[:MAX_WORDS] or ["<unknown>"]
