"""What a method declares, and the changes of settings that several share."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from policy_core.errors import InputError
from policy_core.models.networks import Networks
from policy_core.spec import Architecture
from sim_training.learning.descent import Learner, Loss
from sim_training.settings import Changes, Settings, Update, flatten, overrides
from sim_training.simulator.task import Task

NO_MASK = overrides(Architecture(masker="none"), Update(masker_batch=None))
NO_CONCEPTS = overrides(Architecture(concept_head="none", keypoints=False))
IMAGE_CRITIC = overrides(Update(critic_input="image"))
CRITIC_MASKS = overrides(IMAGE_CRITIC, Update(masker_learns_from="critic", masker_batch=None))
BARE = overrides(NO_MASK, NO_CONCEPTS, IMAGE_CRITIC)
RGBD = overrides(Architecture(depth_to_encoder=True))
ONE_STREAM = overrides(Update(clean_weight=1.0, augmented_weight=0.0))


@dataclass(frozen=True)
class Method:
    """A learner, and changes to a recipe's settings."""

    name: str
    summary: str
    changes: Changes = field(default_factory=dict)
    """To either recipe. The next two are laid over them."""
    paper: Changes = field(default_factory=dict)
    fast: Changes = field(default_factory=dict)
    learner: type[Learner] = field(kw_only=True)
    needs: Changes = field(default_factory=dict)
    """Changes that a user may not undo, since the learner would be another method or fail."""
    kind: Literal["method", "ablation", "pruning"] = "method"
    """Which of a report's tables shows it."""

    losses: Sequence[Loss] = ()
    """Each is a further step of the learner's update."""
    view: str = "fixed"
    networks: str = "cggt"
    """The policy's parts, by their names in `policy_core.runtime.parts`."""
    task: str | None = None
    """The one task that it trains, whose other methods must say so too."""
    suits: Callable[[Task], bool] | None = None
    """Which tasks it trains, if not those whose usual method has its `view`."""
    source: str | None = None
    """An `EpisodeSource` as `module:Class`, in place of the simulator's usual collector."""
    continued: Changes = field(default_factory=dict)
    """Further changes for a run that starts from a checkpoint."""
    ignores: Sequence[str] = ()
    """The dotted names of the common settings that neither its learner nor its source reads."""
    departures: dict[str, str] = field(default_factory=dict)
    """For a method that the paper does not have, how it differs whatever its settings."""
    report: Callable[[Any, Path], str] | None = None
    """From a finished run's settings and its checkpoint to what `cggt train` prints of it."""
    identify: Callable[[Any, Task], tuple[Task, Task | None]] | None = None
    """From a run's settings and its task to the task to train on, and any twin of it."""
    parent: str | None = None
    """Set by `variant`. A report shows it beside its ablations."""

    def variant(self, name: str, summary: str, **differences: Any) -> Method:
        """A method that inherits all of this one. Settings and losses are added to its own."""
        for key in differences.keys() & {"changes", "paper", "fast", "needs"}:
            differences[key] = overrides(getattr(self, key), differences[key])
        if differences.keys() & {"learner", "losses", "source"}:  # New code may read any setting.
            differences.setdefault("ignores", ())
        differences["losses"] = (*self.losses, *differences.get("losses", ()))
        variant = replace(self, name=name, summary=summary, parent=self.name, **differences)
        if not issubclass(variant.learner, self.learner):
            raise InputError(
                f"the learner of {name} must extend {self.learner.__name__}, "
                f"or it would lose the losses of {self.name}"
            )
        return variant

    @property
    def record(self) -> type[Settings]:
        """The common settings, with any of the learner's own."""
        return self.learner.record

    @property
    def own_settings(self) -> list[str]:
        """The dotted names of those that not every method has."""
        common = Settings.names()
        return [name for name in self.record.names() if name not in common]

    def settings(self, recipe: str) -> Changes:
        """All that it changes in a recipe."""
        return overrides(self.changes, self.fast if recipe == "fast" else self.paper, self.needs)

    def check(self, settings: Settings) -> None:
        """Refuse settings that undo what it needs."""
        for key, value in flatten(self.needs).items():
            if operator.attrgetter(key)(settings) != value:
                raise InputError(f"the method {self.name} needs {key}: {value}")
        if settings.learning.augmented < 2 and "augmented" not in self.needs.get("learning", {}):
            raise InputError(f"the method {self.name} needs learning.augmented of 2 or more")

    def build(self, networks: Networks, settings: Settings, state_size: int) -> Learner:
        """Its learner, for settings that were resolved for this method."""
        learner = self.learner(networks, settings, state_size)
        learner.added_losses = self.losses
        return learner
