"""Damage that a checkpoint's weights show by themselves, since its file has no checksum."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from policy_core.errors import CheckpointError

_LARGEST = 1e6  # Trained weights stay under 10, and one flipped exponent bit gives 1e30 or more.
_ZEROS_IN_A_ROW = 64  # Half a disk sector. Random initialisation and training leave none.
# Biases, offsets and a spatial transformer's last layer begin as zeros, and may stay so.
_BEGIN_AS_ZEROS = ("bias", "offset", "homography.weight", "concept_mean")


def check_weights(path: Path, weights: Mapping[str, np.ndarray]) -> None:
    """Refuse weights that no training can have given."""
    for name, weight in weights.items():
        if fault := _fault_of(name, weight):
            raise CheckpointError(f"{path} is damaged: {name} holds {fault}. Copy it again")


def _fault_of(name: str, weight: np.ndarray) -> str | None:
    if weight.dtype.kind != "f":
        return None
    if not np.isfinite(weight).all():
        return "NaN or infinity"
    if (largest := float(np.abs(weight).max(initial=0))) > _LARGEST:
        return f"a value of {largest:.0e}"
    if name.endswith(_BEGIN_AS_ZEROS) or np.count_nonzero(weight) == weight.size:
        return None
    zeros = int(np.diff(np.flatnonzero(weight), prepend=-1, append=weight.size).max()) - 1
    return f"{zeros} zeros in a row" if zeros >= _ZEROS_IN_A_ROW else None
