"""Domain randomisation. A look is one preset of it, in which a task is trained or judged."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from policy_core.errors import choose

SCENES = 10
"""A look with a pool of textures has this many fixed scenes, and seed n shows scene n modulo it."""


@dataclass(frozen=True)
class Look:
    """A domain randomisation preset: how the scene appears, and how camera and arm err."""

    name: str
    summary: str
    paint: Literal["stock", "tints", "flat", "textures"] = "stock"
    props: bool = False
    """Objects stand at the table's sides."""
    camera_metres: float = 0.0
    camera_degrees: float = 0.0
    fovy_degrees: float = 0.0
    """The largest errors of the camera's position, direction and field of view."""
    real_depth: bool = False
    real_arm: bool = False
    """Any base height, the safety filter, latency, a slow gripper and the reflex."""
    pool: Literal["easy", "medium", "hard"] | None = None
    """The textures of everything but the robot."""
    texture_folder: Path | None = None
    """The pool's images. Without it, they are generated."""
    robot_colour: bool = False
    moving_light: bool = False
    moving_background: bool = False
    clutter: bool = False

    @property
    def is_for_evaluation(self) -> bool:
        """A policy that had trained in it would no longer be tested by it."""
        return self.pool is not None or self.clutter


LOOKS = {
    look.name: look
    for look in (
        Look("train", "robosuite's own scene"),
        Look("easy", "ten scenes of plain textures", pool="easy"),
        Look(
            "medium",
            "patterned textures, a moving light, a recoloured arm",
            pool="medium",
            robot_colour=True,
            moving_light=True,
        ),
        Look(
            "hard",
            "complex textures, a moving light, a moving background",
            pool="hard",
            moving_light=True,
            moving_background=True,
        ),
        Look("clutter", "unseen objects on the table, which change depth too", clutter=True),
        Look("flat", "every body in one random colour", paint="flat"),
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
BENCHMARK = ("train", "easy", "medium", "hard", "clutter")


def find_look(name: str) -> Look:
    """By its name, in any letter case."""
    return LOOKS[choose("preset", name, LOOKS)]
