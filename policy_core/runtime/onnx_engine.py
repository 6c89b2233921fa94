"""Runs an exported checkpoint on ONNX Runtime, with no torch."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from policy_core.io.onnx_file import SMALLEST_SIDE, STORED_NAMES, OnnxFile
from policy_core.runtime.engine import Sensed


class OnnxEngine:
    """Each input is a field of the policy's frame, as floats shaped (1, frames, ...)."""

    def __init__(self, path: Path, device: str = "cpu") -> None:
        file, ours = OnnxFile(path, device), {stored: name for name, stored in STORED_NAMES.items()}
        self.spec, self.training, self._session = file.spec, file.training, file.session
        self._inputs = {ours.get(i.name, i.name): i.name for i in file.session.get_inputs()}
        self._outputs = [ours.get(o.name, o.name) for o in file.session.get_outputs()]

    def take_in(self, frame: Any) -> Sensed:
        fields = (name for name in self._inputs if name not in self.spec.told)
        return {name: getattr(frame, name).astype("f4") for name in fields}

    def run(self, stack: Sequence[Sensed], **told: np.ndarray) -> dict[str, np.ndarray]:
        given = {name: np.stack([each[name] for each in stack]) for name in stack[0]} | told
        outputs = self._session.run(
            None, {key: given[name][None] for name, key in self._inputs.items()}
        )
        return {name: batch[0] for name, batch in zip(self._outputs, outputs, strict=True)}

    def call(self, part: str, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """The file is one graph, so the other parts run too, on the least that they take."""
        given = self._least | {f"{part}.{k}": each.astype("f4") for k, each in inputs.items()}
        names = [name for name in self._outputs if name.startswith(f"{part}.")]
        outputs = self._session.run(names, given)
        return {name.partition(".")[2]: each for name, each in zip(names, outputs, strict=True)}

    @cached_property
    def _least(self) -> dict[str, np.ndarray]:
        return {
            each.name: np.ones(
                [1, *(n if isinstance(n, int) else SMALLEST_SIDE for n in each.shape[1:])], "f4"
            )
            for each in self._session.get_inputs()
        }
