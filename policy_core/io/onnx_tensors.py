"""Reads the weights out of an ONNX file. A robot has ONNX Runtime, which does not show them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

# Field numbers of onnx.proto, and protobuf's wire types.
_GRAPH, _INITIALIZER, _DATA_TYPE, _NAME, _RAW_DATA = 7, 5, 2, 8, 9
_FLOAT = 1
_VARINT, _FIXED_SIZES = 0, {1: 8, 5: 4}


def float_tensors(model: bytes) -> dict[str, np.ndarray]:
    """Each float initialiser, flattened, of a model that ONNX Runtime has parsed."""
    graph = dict(_fields(memoryview(model)))[_GRAPH]
    tensors = (dict(_fields(value)) for number, value in _fields(graph) if number == _INITIALIZER)
    return {
        bytes(tensor[_NAME]).decode(errors="replace"): np.frombuffer(tensor[_RAW_DATA], "<f4")
        for tensor in tensors
        if tensor.get(_DATA_TYPE) == _FLOAT and _RAW_DATA in tensor
    }


def _fields(message: memoryview) -> Iterator[tuple[int, Any]]:
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        number, wire_type = divmod(key, 8)
        if wire_type in _FIXED_SIZES:
            at += _FIXED_SIZES[wire_type]
            continue
        value, at = _varint(message, at)
        if wire_type == _VARINT:
            yield number, value
        else:
            yield number, message[at : at + value]
            at += value


def _varint(message: memoryview, at: int) -> tuple[int, int]:
    """Its value, and where the next field begins."""
    value = shift = 0
    while True:
        byte, at = message[at], at + 1
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            return value, at
