"""CGGT with one part taken away, and with too few or too many concepts."""

from policy_core.spec import Architecture
from sim_training.methods.cggt import METHOD as CGGT
from sim_training.methods.method import CRITIC_MASKS, NO_CONCEPTS, NO_MASK
from sim_training.settings import Update, overrides

ABLATIONS = [
    CGGT.variant(name, f"CGGT {summary}", needs=overrides(needs), kind="ablation")
    for name, summary, needs in (
        ("no-masking", "on the whole image", NO_MASK),
        ("no-contrastive", "without InfoNCE", Update(contrastive_rate=0.0)),
        (
            "no-visual-alignment",
            "whose masker learns from the critic, without labels",
            CRITIC_MASKS,
        ),
        ("no-spatial-alignment", "without spatial concepts", NO_CONCEPTS),
        (
            "direct-alignment",
            "whose bottleneck is the concepts themselves",
            Architecture(concept_head="direct", keypoints=False),
        ),
    )
]
PRUNINGS = [
    CGGT.variant(
        f"{amount}-{kind}",
        f"CGGT with too {amount} {kind} concepts",
        needs={"concepts": {kind: amount}},
        kind="pruning",
    )
    for kind in ("visual", "spatial")
    for amount in ("few", "many")
]
