"""Begins a run with another policy's weights."""

from __future__ import annotations

from typing import Any

import torch

from policy_core.errors import InputError
from policy_core.io.checkpoint import Checkpoint
from sim_training.learning.descent import Learner

_ACCOUNT = ("task", "steps", "seconds", "core_seconds", "started_from")
_ENCODERS = ("encoder.", "perception.", "segmenter.", "detector.fine.")


def start_from(checkpoint: str, learner: Learner) -> dict[str, Any]:
    """Returns what those weights cost, so that the new checkpoint can own up to it."""
    parent, own = Checkpoint.read(checkpoint), learner.networks.state_dict()
    if not parent.weights:
        raise InputError(f"cannot start from {checkpoint}: give the checkpoint that was exported")
    fitting = {
        name: torch.from_numpy(weight)
        for name, weight in parent.weights.items()
        if name in own and own[name].shape == weight.shape
    }
    if any(name.startswith(_ENCODERS) and name not in fitting for name in own):
        raise InputError(f"cannot start from {checkpoint}: its encoder has other sizes")
    for networks in (learner.networks, learner.averaged):
        networks.load_state_dict(fitting, strict=False)
    return {key: parent.training[key] for key in _ACCOUNT if key in parent.training}
