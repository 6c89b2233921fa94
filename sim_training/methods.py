"""The methods. Each is a learner, and changes to a recipe's settings."""

from __future__ import annotations

import functools
import pkgutil
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from policy_core.errors import InputError, choose
from policy_core.records import merged
from sim_training.plugins import with_plugins

if TYPE_CHECKING:
    from policy_core.networks import PolicyNetworks
    from sim_training.learning.backbone import Backbone
    from sim_training.settings import Settings

Changes = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Method:
    name: str
    summary: str
    changes: Changes = field(default_factory=dict)
    """To either recipe. The next two are laid over them."""
    paper: Changes = field(default_factory=dict)
    fast: Changes = field(default_factory=dict)
    learner: str = "sim_training.learning.learner:Learner"
    """A subclass of `Backbone`, by name so that settings can be read without torch."""
    needs: Changes = field(default_factory=dict)
    """Changes that a user may not undo, since the learner would be another method or fail."""
    kind: Literal["method", "ablation", "pruning"] = "method"
    """Which of a report's tables shows it."""

    def settings(self, recipe: str) -> dict[str, Any]:
        sizes = self.fast if recipe == "fast" else self.paper
        return merged(merged(self.changes, sizes), self.needs)

    def check(self, settings: Settings) -> None:
        for section, values in self.needs.items():
            for key, value in values.items():
                if getattr(getattr(settings, section), key) != value:
                    raise InputError(f"the method {self.name} needs {section}.{key}: {value}")
        if settings.learning.augmented < 2 and "augmented" not in self.needs.get("learning", {}):
            raise InputError(f"the method {self.name} needs learning.augmented of 2 or more")

    def build(self, networks: PolicyNetworks, settings: Settings, state_size: int) -> Backbone:
        try:
            learner = pkgutil.resolve_name(self.learner)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"cannot load the learner {self.learner}: {error}") from None
        return learner(networks, settings, state_size)


_NO_MASK: Changes = {"architecture": {"masker": "none"}, "learning": {"masker_batch": None}}
_NO_CONCEPTS: Changes = {"architecture": {"concept_head": "none", "keypoints": False}}
_IMAGE_CRITIC: Changes = {"learning": {"critic_input": "image"}}
_CRITIC_MASKS = merged(
    _IMAGE_CRITIC, {"learning": {"masker_learns_from": "critic", "masker_batch": None}}
)
_BARE = merged(merged(_NO_MASK, _NO_CONCEPTS), _IMAGE_CRITIC)
_RGBD: Changes = {"architecture": {"depth_to_encoder": True}}
_ONE_STREAM: Changes = {"learning": {"clean_weight": 1.0, "augmented_weight": 0.0}}
_BACKBONE = "sim_training.learning.backbone:Backbone"

_DECLARED = [
    Method("cggt", "a mask from depth, spatial concepts and a contrastive loss"),
    Method(
        "drqv2",
        "the backbone alone, with random shifts",
        changes=merged(_RGBD, _ONE_STREAM),
        learner=_BACKBONE,
        needs=merged(_BARE, {"learning": {"augmented": 0, "augmented_weight": 0.0}}),
    ),
    Method(
        "svea",
        "the critic learns from an augmented copy too",
        changes=_RGBD,
        learner=_BACKBONE,
        needs=_BARE,
    ),
    Method(
        "sgqn",
        "the critic keeps to its salient pixels, which the encoder learns to predict",
        changes=merged(_RGBD, _ONE_STREAM),
        paper={"architecture": {"embedding": 512}},
        fast={
            "architecture": {"embedding": 192},
            "learning": {"decoder_widths": (8, 16, 8), "auxiliary_rate": 7e-4},
        },
        learner="sim_training.baselines.sgqn:Sgqn",
        needs=_BARE,
    ),
    Method(
        "madi",
        "SVEA behind a mask from colour, which learns from the critic alone",
        changes=merged(_RGBD, {"learning": {"masker_rate": 1e-3}}),
        learner=_BACKBONE,
        needs=merged(merged(_NO_CONCEPTS, _CRITIC_MASKS), {"architecture": {"mask_from": "rgb"}}),
    ),
    Method(
        "maniwhere",
        "SVEA with a second, moving view, spatial transformers and multi-view losses",
        changes=merged(
            _RGBD,
            {
                "architecture": {"spatial_transformers": True},
                "augmentation": {"spectrum_masking": True},
            },
        ),
        paper={"architecture": {"encoder": "resnet", "embedding": 1024, "bottleneck": 256}},
        fast={
            "architecture": {"embedding": 192},
            "learning": {"multi_view_after": 8000, "auxiliary_rate": 7e-4},
        },
        learner="sim_training.baselines.maniwhere:Maniwhere",
        needs=merged(_BARE, {"collection": {"second_view": True}}),
    ),
    Method("no-masking", "CGGT on the whole image", needs=_NO_MASK, kind="ablation"),
    Method(
        "no-contrastive",
        "CGGT without InfoNCE",
        needs={"learning": {"contrastive_rate": 0.0}},
        kind="ablation",
    ),
    Method(
        "no-visual-alignment",
        "CGGT whose masker learns from the critic, without labels",
        needs=_CRITIC_MASKS,
        kind="ablation",
    ),
    Method(
        "no-spatial-alignment", "CGGT without spatial concepts", needs=_NO_CONCEPTS, kind="ablation"
    ),
    Method(
        "direct-alignment",
        "CGGT whose bottleneck is the concepts themselves",
        needs={"architecture": {"concept_head": "direct", "keypoints": False}},
        kind="ablation",
    ),
    *(
        Method(
            f"{amount}-{kind}",
            f"CGGT with too {amount} {kind} concepts",
            needs={"concepts": {kind: amount}},
            kind="pruning",
        )
        for kind in ("visual", "spatial")
        for amount in ("few", "many")
    ),
]

METHODS = {method.name: method for method in _DECLARED}


@functools.cache
def all_methods() -> dict[str, Method]:
    """Ours, and those that other packages declare as entry points of the group `cggt.methods`."""
    return with_plugins(METHODS, Method, "cggt.methods")


def find_method(name: str) -> Method:
    methods = METHODS if name.strip().lower() in METHODS else all_methods()
    return methods[choose("method", name, methods)]
