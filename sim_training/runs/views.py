"""The choices of `--view`: what each changes in a recipe, and what it cannot be used with."""

from typing import ClassVar

from policy_core.errors import InputError
from sim_training.settings import Augmentation, Changes, Collection, Settings, Update, overrides
from sim_training.tasks import Task


class View:
    """A camera that stands where the task or the cell says."""

    changes: ClassVar[Changes] = {}
    label = ""
    """What it adds to the name of a run's default folder."""
    takes_cell = True

    def check(self, task: Task, settings: Settings) -> None:
        """Refuse a run that cannot be trained through this view."""


class FreeView(View):
    # Its colours are heights, and clutter that moves in each frame would spoil its memory.
    changes = overrides(
        Augmentation(jitter=0.0, overlay=0.0, depth_noise=0.0),
        Update(augmented=2),
        Collection(clutter_share=0.0),
    )
    label = "-free"
    takes_cell = False

    def check(self, task: Task, settings: Settings) -> None:
        if task.workspace is None:
            raise InputError(
                f"--view free is for one arm at a table, and {task.name} has no such cell"
            )
        if settings.collection.second_view:
            raise InputError(
                f"the method {settings.method} has a moving camera of its own, not --view free"
            )
        if settings.teacher == "demos":
            raise InputError("with --view free, demonstrations need --teacher learned")


VIEWS = {"fixed": View(), "free": FreeView()}
