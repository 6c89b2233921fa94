"""MaDi: SVEA behind a masker on colour, whose only gradient is the critic's."""

from policy_core.spec import Architecture
from sim_training.methods.drqv2 import METHOD as BACKBONE
from sim_training.methods.method import CRITIC_MASKS, NO_CONCEPTS, RGBD, Method
from sim_training.settings import Update, overrides

METHOD = Method(
    "madi",
    "SVEA behind a mask from colour, which learns from the critic alone",
    changes=overrides(RGBD, Update(masker_rate=1e-3)),
    fast=overrides(Architecture(masker="pyramid"), Update(masker_optimiser="adam")),
    learner=BACKBONE.learner,
    needs=overrides(NO_CONCEPTS, CRITIC_MASKS, Architecture(mask_from="rgb")),
    ignores=BACKBONE.ignores,
)
