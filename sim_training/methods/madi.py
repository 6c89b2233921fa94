"""MaDi: SVEA behind a masker on colour, whose only gradient is the critic's."""

from sim_training.methods.drqv2 import DrQV2
from sim_training.methods.method import CRITIC_MASKS, NO_CONCEPTS, RGBD, Method, together

METHOD = Method(
    "madi",
    "SVEA behind a mask from colour, which learns from the critic alone",
    changes=together(RGBD, {"learning": {"masker_rate": 1e-3}}),
    fast={"architecture": {"masker": "pyramid"}, "learning": {"masker_optimiser": "adam"}},
    learner=DrQV2,
    needs=together(NO_CONCEPTS, CRITIC_MASKS, {"architecture": {"mask_from": "rgb"}}),
)
