"""Arrays, as numpy saves them and as programs print them."""

from __future__ import annotations

import re
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from cggt_robot.calibration.saved.transform import NUMBER
from policy_core.errors import InputError
from policy_core.io.yaml_files import MAX_FILE_BYTES

_WRAPPING = re.compile(r"\b(\w+\.)?(array|matrix|tensor|float\d*)\(|\bdtype=[\w.]+")
_COMMENT = re.compile(r"#|//|%")
_PUNCTUATION = re.compile(r"""[\s,;|\[\](){}"']+""")
_DECIMAL_COMMAS = re.compile(r"\d,\d[\deE+-]*[; ]+-?\d+,\d")
_UNIT = re.compile(r"(?<=[\s\])])\(?(mm|cm|m|deg|degrees|rad)\)?\s*$")


def load(path: Path) -> Any:
    """A list from .npy, and lists by name from .npz."""
    too_large = InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 1024} KB")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise too_large
    try:
        saved = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(saved, np.ndarray):
            return saved.tolist()
        with saved:
            if sum(member.file_size for member in saved.zip.infolist()) <= MAX_FILE_BYTES:
                return {name: np.asarray(saved[name]).tolist() for name in saved}
    except (ValueError, OSError, EOFError, MemoryError, TokenError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{path} is damaged, or holds pickled objects, which could run code. "
            "Save the matrix alone, with numpy.save"
        ) from None
    raise too_large


def printed(text: str) -> dict[str, list[str]]:
    """Each run of numbers, under the words that came before it."""
    text = _WRAPPING.sub("", text).replace("\u2212", "-")
    if _DECIMAL_COMMAS.search(text) and not re.search(r"\d\.\d+[\s,;]+-?\d+\.", text):
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    runs: list[tuple[str, list[str]]] = [("", [])]
    for line in text.splitlines():
        label, numbers = _split(line)
        if label:
            runs.append((label, []))
        runs[-1][1].extend(numbers)
    named: dict[str, list[str]] = {}
    for index, (label, numbers) in enumerate(runs):
        if numbers:
            named[f"{label} {index}" if label in named else label] = numbers
    return named


def _split(line: str) -> tuple[str, list[str]]:
    """A line's words, and the numbers that end it."""
    code = _COMMENT.split(line)[0]
    unit = _UNIT.search(code)
    code = code[: unit.start()] if unit else code
    for start in (0, max(code.rfind(":"), code.rfind("=")) + 1, code.find("[") + 1):
        pieces = [piece for piece in _PUNCTUATION.split(code[start:]) if piece]
        if pieces and all(re.fullmatch(f"(?i){NUMBER}|-?nan|-?inf", piece) for piece in pieces):
            return (
                f"{code[:start].strip(' :=[-')} {unit[1] if unit and start else ''}".strip(),
                pieces,
            )
    return (line.strip(" #/%:=[(") if re.search(r"\w", line) else ""), []
