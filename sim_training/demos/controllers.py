"""Whether recorded actions mean what ours do, and the scale that makes them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from policy_core.errors import InputError
from policy_core.safety import METRES_PER_ACTION, RADIANS_PER_ACTION, STIFFNESS_PER_KG

_OURS = np.repeat([METRES_PER_ACTION, RADIANS_PER_ACTION], 3)
_NEEDED = {
    "type": "OSC_POSE",
    "control_delta": True,
    "input_type": "delta",
    "impedance_mode": "fixed",
    "kp": STIFFNESS_PER_KG,
}


class Controller(NamedTuple):
    """One arm's."""

    limit: np.ndarray
    """Recorded actions beyond this were clipped."""
    scale: np.ndarray
    in_world: bool
    """Its axes are the world's, where ours are the base's."""


def read_controller(config: dict[str, Any] | None, version: tuple[int, ...]) -> Controller:
    """From robosuite's `controller_configs`, which 1.5 nests under the arm's name."""
    if config is None and version < (1, 5):
        config = {"type": "JOINT_VELOCITY"}  # What robosuite then took by default.
    arm = config or {}
    if "body_parts" in arm:
        if arm.get("type") != "BASIC":
            raise InputError(f"its controller is {arm.get('type')}, and only BASIC can be read")
        arm = arm["body_parts"].get("arms", arm["body_parts"])["right"]
    for key, needed in _NEEDED.items():
        if np.any(np.asarray(arm.get(key, needed)) != needed):
            raise InputError(
                f"its controller has {key}: {arm[key]}, and cggt needs {key}: {needed}"
            )
    limit, reach = np.full(6, arm.get("input_max", 1.0)), np.full(6, arm.get("output_max", _OURS))
    frame = arm.get("input_ref_frame", "world" if version < (1, 5) else "base")
    return Controller(limit, reach / limit / _OURS, frame == "world")
