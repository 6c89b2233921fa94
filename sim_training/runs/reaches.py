"""How far each concept may lie from what is seen of its task before a policy doubts it."""

import numpy as np

from policy_core.runtime.plausibility import KeypointPlausibility
from policy_core.spec import PolicySpec
from sim_training.learning.replay import Replay

_FRAMES, _LEAST_FRAMES = 1500, 500
_SHARE = 0.98
_SLACK = 0.02


def measure_reaches(spec: PolicySpec, replay: Replay) -> dict[str, float]:
    """From replay's true masks and concepts. It is empty where there is too little to go by."""
    columns, rows = replay.columns, replay.rows
    if not (spec.has_mask and {"true_mask", "depth_mm"} <= columns.keys()):
        return {}
    if len(rows) < _LEAST_FRAMES or spec.networks != "cggt":
        return {}
    grounding = KeypointPlausibility(spec, {})
    gaps = [
        grounding.gaps(*(columns[name][row] for name in ("concepts", "true_mask", "depth_mm")))
        for row in rows[:: -(-len(rows) // _FRAMES)]
    ]
    reaches = (np.quantile(gaps, _SHARE, axis=0) + _SLACK).round(3).tolist()
    return dict(zip(spec.concepts, reaches, strict=True))
