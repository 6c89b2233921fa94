"""What Pick's pipeline, networks and training agree on. A change here needs a new training."""

from __future__ import annotations

import enum
from typing import Any, NamedTuple

import numpy as np

CONCEPTS = ("gripper", "target", "heading", "place")
"""`target` is the grasp, and `heading` the tip of one open finger there."""
POINTING_DOWN = np.diag([1.0, -1, -1])
"""The grip's rotation at a heading of 0."""
SIDE = 192
"""Pixels of the virtual camera in which the scene is segmented."""
PIXEL = 0.0033
"""Metres that each spans at the point that it is on."""
LOWEST, TALLEST, HEAVIEST = 0.008, 0.3, 1.5
"""Metres and kilograms, of the objects that Pick is trained for."""

MODEL_VARIABLE, USUAL_MODEL = "CGGT_WORDS_MODEL", "google/siglip2-base-patch16-224"
"""The environment variable that names the language model, and its default."""

GRID_Z = np.array([0.028, 0.018, 0.012, 0.005, -0.003, -0.013, -0.026, -0.042], "f4")
GRID_Y = np.array([-50, -30, -18, -10.5, -3.5, 3.5, 10.5, 18, 30, 50], "f4") / 1000
GRID_SHAPE = (len(GRID_Z), len(GRID_Y), 20)
"""Of the points, in the grip's frame, at which the scorer reads the depth."""
UNREAD = -64
"""In such a grid, in place of the millimetres from a point to the surface."""
CONTEXT_SIZE = 13


class Kind(enum.IntEnum):
    """What the segmenter says of a pixel."""

    SUPPORT = 0
    OBJECT = 1
    FIXTURE = 2
    """A bin, a tray or a wall."""
    CLEAR = 3
    """An object that gives too little depth."""


class Phase(enum.Enum):
    """Of one attempt at a pick."""

    LOOKING = enum.auto()
    REACHING = enum.auto()
    GRASPING = enum.auto()
    LIFTING = enum.auto()
    HOLDING = enum.auto()
    CARRYING = enum.auto()
    RELEASING = enum.auto()
    VERIFYING = enum.auto()


class ActorInput(NamedTuple):
    """All that the actor is told of its next keyframe. Vectors are along the base's axes."""

    direction: np.ndarray
    """Of the straight path to the keyframe, with a length of 1."""
    aside: np.ndarray
    """Metres from the grip site to that path."""
    turn: np.ndarray
    """The rotation vector to the orientation that the hand should have."""
    ahead: float
    """Metres of the path that are left."""
    travel: float
    """Metres that the hand has moved along it since the last frame."""
    lead: float
    """Metres by which the spring's target may lead the hand, which sets its speed and force."""

    def packed(self) -> np.ndarray:
        return np.hstack(self, dtype="f4")


ACTOR_INPUT_SIZE = 12


def affinity(squared_distances: Any) -> Any:
    """The logit that two pixels are of one object, from their embeddings. It takes tensors too."""
    return 5 - 3 * (squared_distances + 0.05) ** 0.5
