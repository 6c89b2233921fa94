"""What Pick's view, networks and training agree on."""

from __future__ import annotations

import enum
from typing import Any, NamedTuple

import numpy as np

from policy_core.gaze import Gaze
from policy_core.geometry import Pose
from policy_core.hand_shape import FRANKA_HAND

CONCEPTS = ("gripper", "target", "heading", "place")
HEADINGS = np.arange(12) * np.pi / 12
"""Directions in which the fingers may close, from the x axis of the gaze's frame."""
TABLE_Z = 0.8
POINTING_DOWN = np.diag([1.0, -1, -1])
"""The grip's rotation at a heading of 0."""
OPEN_GAP = FRANKA_HAND.opening
WIDEST = FRANKA_HAND.widest_object
"""Of the hand that the networks are trained with."""
GRASP_DEPTH = 0.025
"""From a thing's top down to the grip point. The palm is 31 mm above that point."""
LOWEST_GRASP = 0.012
"""Above what the thing stands on. A cell's `table_clearance` may keep the hand higher."""
TALLEST = 0.18
"""Metres above the table that the hand, and what it carries, pass over."""
REACH = (0.26, 0.8)
"""Metres from the base's axis between which the hand can point straight down."""
ATTEMPTS = 3
LEAST_LIFT = 0.08
"""Metres that the hand must rise, so that an object that has sagged is still 5 cm up."""


class Sight(enum.IntEnum):
    """What shows at the point that the gaze is on."""

    THING = 0
    NOTHING = 1
    TOO_LITTLE_DEPTH = 2
    HIDDEN = 3


Values = Any
"""A number, or an array with one for each of many situations."""


class Situation(NamedTuple):
    """All that the actor is told. Lengths are metres along the world's axes."""

    x: Values
    y: Values
    z: Values
    """From the grip point to where it should be: at the grasp or, once holding, at the place."""
    roll: Values
    pitch: Values
    yaw: Values
    """The turn that has the hand point down, with the fingers across the thing."""
    height: Values
    """Of the grip point above the table."""
    hang: Values
    """How far the thing reaches below the grasp."""
    gap: Values
    shut: Values
    """1 if the fingers were last told to shut."""
    holding: Values
    placing: Values
    """1 if there is a place to put the thing."""
    retreating: Values
    """1 after a miss or a release, when the hand should open and rise."""


class GazeFrame(NamedTuple):
    """What Pick's view makes of an observation."""

    rgb: np.ndarray
    """Only for people to look at."""
    depth_mm: np.ndarray
    geometry: np.ndarray
    situation: np.ndarray


def grasp_height(top: float, base: float) -> float:
    return max(top - GRASP_DEPTH, base + LOWEST_GRASP)


def geometry(gaze: Gaze, table: float, grip: Pose, finger_gap: float) -> np.ndarray:
    """What places a gaze's pixels and the hand: pitch, distance, the point's height above the
    table, the finger gap, and the grip's position and rotation in the gaze's frame."""
    hand = gaze.frame.inverse() @ grip
    scalars = [gaze.pitch, gaze.distance, gaze.point[2] - table, finger_gap]
    return np.concatenate([scalars, hand.position, hand.rotation.ravel()], dtype="f4")
