"""SVEA: the backbone, with both streams of its critic's loss."""

from sim_training.methods.drqv2 import DrQV2
from sim_training.methods.method import BARE, RGBD, Method

METHOD = Method(
    "svea", "the critic learns from an augmented copy too", changes=RGBD, learner=DrQV2, needs=BARE
)
