"""A run's settings, and the two recipes. They know no method and no task."""

from sim_training.settings.changes import Changes, overrides
from sim_training.settings.recipes import RECIPES
from sim_training.settings.records import Augmentation, Collection, Idle, Settings, Update, flatten

__all__ = [
    "RECIPES",
    "Augmentation",
    "Changes",
    "Collection",
    "Idle",
    "Settings",
    "Update",
    "flatten",
    "overrides",
]
