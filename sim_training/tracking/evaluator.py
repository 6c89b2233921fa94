"""Judges a tracking policy. Its mask keeps the objects, and not the hand."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from policy_core.runtime.output import PolicyOutput
from sim_training.free_view.evaluator import FreeViewEvaluator

if TYPE_CHECKING:
    from sim_training.envs.free_rig import FreeRig
    from sim_training.evaluation.evaluator import AnyEnv


class TrackingEvaluator(FreeViewEvaluator):
    def make_rig(self) -> FreeRig:
        from sim_training.envs.free_rig import FreeRig

        return FreeRig(**self.rig_options())

    def masks(self, env: AnyEnv, out: PolicyOutput, true: np.ndarray) -> tuple[np.ndarray, ...]:
        """Among the camera's pixels that the height map holds."""
        return out.camera_mask > 0.5, true & (out.paint(np.ones_like(out.mask)) > 0)
