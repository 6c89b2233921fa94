"""Objects to pick and objects in the way: generated ones, and users' mesh files."""

from typing import Literal, get_args

Goal = Literal["lift", "place", "tray", "stack"]
"""What is to be done with the target."""
GOALS: tuple[Goal, ...] = get_args(Goal)
SceneKind = Literal["spaced", "household", "packed", "pile", "bin"]
"""How the objects lie. Only the first leaves room for a place."""
SCENES: tuple[SceneKind, ...] = get_args(SceneKind)
