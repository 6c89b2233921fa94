"""SVEA: the backbone, with both streams of its critic's loss."""

from sim_training.methods.drqv2 import METHOD as BACKBONE
from sim_training.methods.method import BARE, RGBD, Method

METHOD = Method(
    "svea",
    "the critic learns from an augmented copy too",
    changes=RGBD,
    learner=BACKBONE.learner,
    needs=BARE,
    ignores=BACKBONE.ignores,
)
