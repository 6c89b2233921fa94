"""Objects to pick and objects in the way: generated shapes, and users' mesh files."""

from typing import Literal, get_args

Goal = Literal["lift", "place", "tray", "stack"]
"""What is to be done with the target."""
GOALS: tuple[Goal, ...] = get_args(Goal)
