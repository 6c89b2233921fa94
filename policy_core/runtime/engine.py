"""What a `Policy` asks of its networks, whether torch or ONNX Runtime runs them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from policy_core.spec import PolicySpec

Sensed = dict[str, Any]


class Call(Protocol):
    def __call__(self, part: str, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """As `Engine.call`."""


class Engine(Protocol):
    spec: PolicySpec

    def take_in(self, frame: Any) -> Sensed:
        """One of the policy's frames, as it is kept in the stack."""

    def run(self, stack: Sequence[Sensed], **told: np.ndarray) -> dict[str, np.ndarray]:
        """The newest frame's `mask`, the `concepts`, the `action`, and whatever else the policy
        wants to know. `told` is as `PolicySpec.told` says."""

    def call(self, part: str, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """Run one of several networks that a policy uses at different times, on a batch."""
