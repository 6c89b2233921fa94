"""Files that are whole or absent, and tensors that carry a format's name and version."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from crl_training.errors import CrlError

VERSION = 2
MAX_BYTES = 2**30


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise CrlError(f"cannot write {path}: {error.strerror}") from None


def write_tensors(path: Path, kind: str, tensors: dict[str, Tensor], notes: dict[str, Any]) -> None:
    metadata = {"format": kind, "format_version": str(VERSION), "notes": json.dumps(notes)}
    write_atomically(path, safetensors.torch.save(tensors, metadata))


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    if path.stat().st_size > MAX_BYTES:
        raise CrlError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GB")
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        if metadata.get("format") != kind:
            raise ValueError(f"its format is {metadata.get('format', 'not named')!r:.40}")
        version, notes = int(metadata["format_version"]), dict(json.loads(metadata["notes"]))
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError) as error:
        raise CrlError(f"{path} is damaged, or is not a {kind} file: {error}") from None
    if version > VERSION:
        raise CrlError(f"{path} has format version {version}, newer than {VERSION}. Upgrade cggt")
    # In the file they are unaligned, and on some processors their products then round differently.
    return {name: each.clone() for name, each in safetensors.torch.load_file(path).items()}, notes
