"""Looks: the conditions under which a task is trained or judged."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from policy_core.errors import choose


@dataclass(frozen=True)
class Look:
    name: str
    summary: str
    paint: Literal["stock", "tints", "textures"] = "stock"
    props: bool = False
    """Objects stand at the table's sides."""
    camera_metres: float = 0.0
    camera_degrees: float = 0.0
    fovy_degrees: float = 0.0
    """The largest errors of the camera's position, direction and field of view."""
    real_depth: bool = False
    real_arm: bool = False
    """Any base height, the safety filter, latency, a slow gripper and the reflex."""


LOOKS = {
    look.name: look
    for look in (
        Look("train", "robosuite's own scene"),
        Look("repainted", "a new texture on every surface, the robot's too", paint="textures"),
        Look(
            "deploy",
            "a real cell: D435 depth, a misplaced camera, clutter, latency and the safety filter",
            paint="tints",
            props=True,
            camera_metres=0.02,
            camera_degrees=2.0,
            fovy_degrees=0.7,
            real_depth=True,
            real_arm=True,
        ),
    )
}


def find_look(name: str) -> Look:
    return LOOKS[choose("look", name, LOOKS)]
