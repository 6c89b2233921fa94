"""Judging a policy, and the page that shows what it saw and why an episode failed."""

from sim_training.moved import moved_from

__getattr__ = moved_from(__name__)
