"""The exported checkpoint: one ONNX file, with a format version, the spec and its training."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from policy_core.errors import CheckpointError, InputError
from policy_core.io.onnx_tensors import float_tensors
from policy_core.io.validation import refuse_newer, validate
from policy_core.io.weights import check_weights
from policy_core.spec import Architecture, PolicySpec

FORMAT = "cggt-onnx"
VERSION = 2
MAX_BYTES = 2**30
STORED_NAMES = {"actor_input": "situation", "top_std": "top_spread", "hand_std": "hand_spread"}
"""The inputs and outputs that the format names otherwise than the networks do."""
SMALLEST_SIDE = 16
"""A picture whose size is free has a multiple of this on each side."""
_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


class OnnxFile:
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
            self.session = onnxruntime.InferenceSession(model, options, [_PROVIDERS[device]])
            tensors = float_tensors(model)
        except Exception as error:  # Its errors share no other base.
            raise CheckpointError(f"{path} is damaged, or not ONNX: {error!s:.200}") from None
        notes = self.session.get_modelmeta().custom_metadata_map
        if notes.get("format") != FORMAT:
            raise CheckpointError(f"{path} is an ONNX file, but not from `cggt export`")
        refuse_newer(notes, VERSION, path)
        try:
            stored = Architecture.migrated(json.loads(notes["spec"]))
            self.spec = validate(PolicySpec, stored, "its spec")
            self.training: dict[str, Any] = json.loads(notes["training"])
        except (KeyError, ValueError) as error:
            raise CheckpointError(f"{path} has damaged metadata: {error}") from None
        # The exporter renames weights that it transposes, and may add constants that are all zero.
        weights = {k: v for k, v in tensors.items() if k.startswith("networks.") or v.any()}
        check_weights(path, weights)
