"""Runs an exported checkpoint on ONNX Runtime, with no torch."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from policy_core.engine import Sensed
from policy_core.errors import CheckpointError, InputError
from policy_core.onnx_tensors import float_tensors
from policy_core.records import refuse_newer, validate
from policy_core.spec import PolicySpec
from policy_core.weights import check_weights

FORMAT = "cggt-onnx"
VERSION = 1
MAX_BYTES = 2**30
_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


class OnnxEngine:
    """Each input is a field of the view's frame, as floats shaped (1, frames, ...)."""

    def __init__(self, path: Path, device: str = "cpu") -> None:
        import onnxruntime

        if path.stat().st_size > MAX_BYTES:
            raise CheckpointError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GB")
        if _PROVIDERS.get(device) not in onnxruntime.get_available_providers():
            raise InputError(f"this ONNX Runtime has no device '{device}'. Use cpu")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # More would spin between steps, on the arm's cores.
        model = path.read_bytes()
        try:
            self._session = onnxruntime.InferenceSession(model, options, [_PROVIDERS[device]])
            tensors = float_tensors(model)
        except Exception as error:  # Its errors share no other base.
            raise CheckpointError(f"{path} is damaged, or not ONNX: {error!s:.200}") from None
        notes = self._session.get_modelmeta().custom_metadata_map
        if notes.get("format") != FORMAT:
            raise CheckpointError(f"{path} is an ONNX file, but not from `cggt export`")
        refuse_newer(notes, VERSION, path)
        try:
            self.spec = validate(PolicySpec, json.loads(notes["spec"]), "its spec")
            self.training: dict[str, Any] = json.loads(notes["training"])
        except (KeyError, ValueError) as error:
            raise CheckpointError(f"{path} has damaged metadata: {error}") from None
        # The exporter renames weights that it transposes, and may add constants that are all zero.
        weights = {k: v for k, v in tensors.items() if k.startswith("networks.") or v.any()}
        check_weights(path, weights)
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._outputs = [each.name for each in self._session.get_outputs()]

    def take_in(self, frame: Any) -> Sensed:
        fields = (name for name in self._inputs if name != "past_actions")
        return {name: getattr(frame, name).astype("f4") for name in fields}

    def run(self, stack: Sequence[Sensed], past_actions: np.ndarray) -> dict[str, np.ndarray]:
        given = {name: np.stack([each[name] for each in stack]) for name in stack[0]}
        given["past_actions"] = past_actions
        outputs = self._session.run(None, {name: given[name][None] for name in self._inputs})
        return {name: batch[0] for name, batch in zip(self._outputs, outputs, strict=True)}
