"""A motion, as a table of named poses of the grip site."""

from __future__ import annotations

from typing import NamedTuple

from policy_core.geometry.pose import Pose

FREE_LEAD = 0.03
"""Metres by which the spring's target leads the hand in free space. It gives 0.18 m/s."""
LIFTING_LEAD = 0.022
"""Likewise on the way out, where something may still catch."""
APPROACH_LEAD = 0.016
"""Likewise on the way in, until the hand must creep."""


class Keyframe(NamedTuple):
    name: str
    pose: Pose
    lead: float = FREE_LEAD
    """On the way to it."""
    tolerance: float = 0.015
    """Metres within which it is reached."""
    creep: float = 0.0
    """Metres before it from which a contact is likely, so that the hand must creep."""
