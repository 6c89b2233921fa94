"""A policy's answer to one frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from policy_core.reasons import Doubt, Reason


@dataclass(frozen=True)
class PolicyOutput:
    action: np.ndarray
    """robosuite's full action vector, with frozen degrees of freedom at zero."""
    mask: np.ndarray
    """image_size x image_size, in [0, 1]. All ones unless `spec.has_mask`."""
    concepts: dict[str, np.ndarray]
    """Name -> xyz in metres, in the caller's frame. Empty if `spec.concepts` is."""
    frame: Any
    """What the networks read. It has at least `rgb` and `depth_mm`."""
    doubt: str | None = None
    """None, or a sentence that says why this answer should not be acted on. With one, `action`
    moves no arm, and repeats each gripper's last undoubted command."""
    reason: Reason | None = None
    """The doubt's code."""
    is_done: bool = False
    """The policy has done what it was told. Only one that is given a target ever says so."""
    paint: Callable[[np.ndarray], np.ndarray] = field(default=np.copy, repr=False)
    """Carries a picture of the networks' size into the pixels of the frame that was passed."""

    @cached_property
    def camera_mask(self) -> np.ndarray:
        """`mask`, in the pixels of the frame that was passed. It is 0 outside the view."""
        return self.paint(self.mask)

    def doubted(self, doubt: Doubt | None) -> PolicyOutput:
        """With this doubt, if there is one, in place of its own."""
        if doubt is None:
            return self
        return replace(self, doubt=doubt.sentence, reason=doubt.reason, is_done=False)
