"""The recipes. `paper` is the records' defaults, and `fast` changes them."""

from typing import Any

RECIPES = ("fast", "paper")
FAST: dict[str, Any] = {
    "steps": 32_000,
    "architecture": {
        "frames": 1,
        "action_history": 4,
        "depth_to_encoder": True,
        "masker": "pyramid",
        "convolutions": ((24, 4, 4), (32, 3, 2), (32, 3, 1)),
        "bottleneck": 96,
        "hidden": 192,
        "layer_norm": True,
    },
    "learning": {
        "batch": 48,
        "augmented": 16,
        "rate": 7e-4,
        "masker_rate": 2e-3,
        "discount": 0.93,
        "target_rate": 0.02,
        "critic_input": "state",
        "joint_step": True,
        "masker_batch": 4,
        "masker_warmup_steps": 4000,
        "offset_weight": 1.0,
        "saturation_weight": 0.003,
        "averaging": 0.8,
    },
    "collection": {
        "episodes_per_round": 4,
        "steps_per_update": 5.0,
        "random_steps": 2000,
        "first_noise": 0.6,
        "last_noise": 0.25,
        "noise_steps": 25_000,
        "held_share": 0.2,
        "replay_gigabytes": 2.0,
    },
    "augmentation": {"shift": 2},
}
# The free view's colours are heights, and what it remembers would be spoilt by restless clutter.
FREE: dict[str, Any] = {
    "augmentation": {"jitter": 0.0, "overlay": 0.0, "depth_noise": 0.0},
    "learning": {"augmented": 2},
    "collection": {"clutter_share": 0.0},
}
# An actor that saw the demonstrations' own past actions would only learn to repeat them.
FROM_DEMOS: dict[str, Any] = {
    "architecture": {"action_history": 0},
    "learning": {"value_weight": 0.0},
}
# A learned teacher has never met clutter, and cannot be asked to keep clear of it.
LEARNED: dict[str, Any] = {
    "steps": 24_000,
    "architecture": {"masker": "pyramid"},
    "learning": {"masker_batch": 4, "masker_warmup_steps": 2000},
    "collection": {"clutter_share": 0.0, "shuffle_steps": 16, "steps_per_update": 6.0}
    | {"random_steps": 800, "noise_steps": 8000},
}
# A teacher needs no exploration.
TAUGHT: dict[str, Any] = {
    "steps": 80_000,
    "architecture": {"keypoints": True, "masker": "shapes"},
    "learning": {
        "batch": 32,
        "augmented": 10,
        "state_batch": 64,
        "optimiser": "muon",
        "rate": 1.2e-3,
        "cooling": 0.6,
        "masker_batch": 12,
        "masker_optimiser": "muon",
        "masker_rate": 4e-3,
    },
    "collection": {
        "first_noise": 0.2,
        "last_noise": 0.1,
        "held_share": 0,
        "clutter_share": 0.75,
        "shuffle_steps": 40,
        "early_end_share": 0.6,
        "steps_per_update": 10.0,
    },
}
