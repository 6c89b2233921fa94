"""Fits how far each concept may lie from the masked depth before a policy doubts it."""

import numpy as np

from policy_core.runtime.plausibility import KeypointPlausibility
from policy_core.spec import PolicySpec
from sim_training.learning.replay import Replay

_FRAMES, _LEAST_FRAMES = 1500, 500
_QUANTILE = 0.98
_MARGIN = 0.02  # Metres.


def plausibility_thresholds(spec: PolicySpec, replay: Replay) -> dict[str, float]:
    """From replay's true masks and concepts. It is empty where there is too little to go by."""
    columns, rows = replay.columns, replay.rows
    if not (spec.has_mask and {"true_mask", "depth_mm"} <= columns.keys()):
        return {}
    if len(rows) < _LEAST_FRAMES:
        return {}
    plausibility = KeypointPlausibility(spec, {})
    gaps = [
        plausibility.gaps(*(columns[name][row] for name in ("concepts", "true_mask", "depth_mm")))
        for row in rows[:: -(-len(rows) // _FRAMES)]
    ]
    thresholds = (np.quantile(gaps, _QUANTILE, axis=0) + _MARGIN).round(3).tolist()
    return dict(zip(spec.concepts, thresholds, strict=True))
