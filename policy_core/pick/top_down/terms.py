"""What the top-down Pick's networks and training agree on."""

from __future__ import annotations

import enum
from typing import Any, NamedTuple

import numpy as np

from policy_core.geometry.hand import FRANKA_HAND
from policy_core.geometry.pose import Pose
from policy_core.geometry.virtual_camera import VirtualCamera

HEADINGS = np.arange(12) * np.pi / 12
"""Directions in which the fingers may close, from the x axis of the virtual camera's frame."""
OPEN_GAP = FRANKA_HAND.opening
WIDEST = FRANKA_HAND.widest_object
"""Of the hand that the networks are trained with."""
GRASP_DEPTH = 0.025
"""From an object's top down to the grip point. The palm is 31 mm above that point."""
LOWEST_GRASP = 0.012
"""Above what the object stands on. A cell's `table_clearance` may keep the hand higher."""
TALLEST = 0.18
"""Metres above the table that the hand, and what it carries, pass over."""
LIFT = 0.1
"""Metres that an object is raised when there is no place for it."""


class Sight(enum.IntEnum):
    """What shows at the point that the virtual camera is on."""

    OBJECT = 0
    NOTHING = 1
    TOO_LITTLE_DEPTH = 2
    HIDDEN = 3


Values = Any
"""A number, or an array with one for each of many inputs."""


class ActorInput(NamedTuple):
    """All that the actor is told. Lengths are metres along the base's axes."""

    x: Values
    y: Values
    z: Values
    """From the grip point to where it should be: at the grasp or, once holding, at the place."""
    roll: Values
    pitch: Values
    yaw: Values
    """The turn that has the hand point down, with the fingers across the object."""
    height: Values
    """Of the grip point above the table."""
    hang: Values
    """How far the object reaches below the grasp."""
    gap: Values
    shut: Values
    """1 if the fingers were last told to shut."""
    holding: Values
    placing: Values
    """1 if there is a place to put the object."""
    retreating: Values
    """1 after a miss or a release, when the hand should open and rise."""


class PickFrame(NamedTuple):
    """What Pick's networks read."""

    depth_mm: np.ndarray
    geometry: np.ndarray
    actor_input: np.ndarray


def grasp_height(top: float, base: float) -> float:
    return max(top - GRASP_DEPTH, base + LOWEST_GRASP)


def geometry(camera: VirtualCamera, table: float, grip: Pose, finger_gap: float) -> np.ndarray:
    """What places a virtual camera's pixels and the hand: pitch, distance, the point's height
    above the table, the finger gap, and the grip's pose in that camera's frame."""
    hand = camera.frame.inverse() @ grip
    scalars = [camera.pitch, camera.distance, camera.point[2] - table, finger_gap]
    return np.concatenate([scalars, hand.position, hand.rotation.ravel()], dtype="f4")
