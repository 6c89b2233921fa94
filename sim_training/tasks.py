"""The tasks. Each is one declaration."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from policy_core.camera import Camera
from policy_core.errors import choose
from policy_core.records import Vector

Axis = Literal["x", "y", "z", "roll", "pitch", "yaw"]
AXES: tuple[Axis, ...] = ("x", "y", "z", "roll", "pitch", "yaw")


@dataclass(frozen=True)
class Point:
    """A spatial concept: the origin of a MuJoCo body or site."""

    kind: Literal["body", "site"]
    name: str


@dataclass(frozen=True)
class Task:
    name: str
    """The robosuite environment."""
    camera: Camera
    depth_range: tuple[float, float]
    visual_concepts: tuple[str, ...]
    """Bodies that the mask keeps, with everything attached below them."""
    spatial_concepts: dict[str, Point]
    """The first is the reference from which the others' offsets are learned."""
    arms: int = 1
    frozen: tuple[Axis, ...] = ("roll", "pitch", "yaw")
    paper_steps: int = 3_000_000
    episode_steps: int = 200
    """Control steps in a training episode of the fast recipe."""
    workspace: tuple[Vector, Vector] | None = None
    """Corners of the box that a real arm's grip point stays in."""
    box_sizes: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Boxes whose half-sizes robosuite draws anew whenever it rebuilds the scene."""


def _hand(arm: int = 0) -> str:
    return f"gripper{arm}_right_right_gripper"


def _grip(arm: int = 0) -> Point:
    return Point("site", f"gripper{arm}_right_grip_site")


def _nut_assembly(shape: str, peg: str) -> Task:
    return Task(
        name=f"NutAssembly{shape}",
        camera=Camera.looking_at((0.75, 0.0, 1.45), (0.03, 0.0, 0.88)),
        depth_range=(0.5, 1.4),
        visual_concepts=(_hand(), f"{shape}Nut_main", peg),
        spatial_concepts={
            "gripper": _grip(),
            "handle": Point("site", f"{shape}Nut_handle_site"),
            "nut": Point("body", f"{shape}Nut_main"),
            "peg": Point("body", peg),
        },
    )


def _pick_place(item: str) -> Task:
    return Task(
        name=f"PickPlace{item}",
        camera=Camera.looking_at((0.95, 0.0, 1.9), (0.08, 0.0, 0.88)),
        depth_range=(0.9, 1.8),
        visual_concepts=(_hand(), f"{item}_main", "bin2"),
        spatial_concepts={"gripper": _grip(), item.lower(): Point("body", f"{item}_main")},
    )


_DECLARED = [
    Task(
        name="Lift",
        camera=Camera.looking_at((0.47, 0.0, 1.28), (-0.02, 0.0, 0.89)),
        depth_range=(0.3, 1.0),
        visual_concepts=(_hand(), "cube_main"),
        spatial_concepts={"gripper": _grip(), "cube": Point("body", "cube_main")},
        paper_steps=1_000_000,
        episode_steps=72,
        workspace=((-0.17, -0.15, 0.8), (0.14, 0.15, 1.05)),
        box_sizes={"cube_main": (0.020, 0.022)},
    ),
    Task(
        name="Door",
        camera=Camera.looking_at((0.55, 0.45, 1.55), (-0.12, -0.2, 1.05)),
        depth_range=(0.6, 1.5),
        visual_concepts=(_hand(), "Door_door"),
        spatial_concepts={
            "gripper": _grip(),
            "handle": Point("site", "Door_handle"),
            "latch": Point("body", "Door_latch"),
            "door": Point("body", "Door_door"),
        },
        frozen=(),
        paper_steps=1_000_000,
    ),
    Task(
        name="TwoArmPegInHole",
        camera=Camera.looking_at((0.95, 0.0, 1.55), (0.0, 0.0, 1.02)),
        depth_range=(0.6, 1.6),
        visual_concepts=("peg_main", "hole_main"),
        spatial_concepts={
            "peg": Point("body", "peg_main"),
            "plate": Point("body", "hole_main"),
            "peg_hand": Point("body", "robot0_right_hand"),
            "plate_hand": Point("body", "robot1_right_hand"),
        },
        arms=2,
        frozen=(),
        paper_steps=1_000_000,
    ),
    Task(
        name="Stack",
        camera=Camera.looking_at((0.47, 0.0, 1.28), (-0.02, 0.0, 0.89)),
        depth_range=(0.3, 1.0),
        visual_concepts=(_hand(), "cubeA_main", "cubeB_main"),
        spatial_concepts={
            "gripper": _grip(),
            "small_cube": Point("body", "cubeA_main"),
            "large_cube": Point("body", "cubeB_main"),
        },
        workspace=((-0.17, -0.15, 0.8), (0.14, 0.15, 1.05)),
    ),
    _nut_assembly("Round", "peg2"),
    _nut_assembly("Square", "peg1"),
    *(_pick_place(item) for item in ("Can", "Bread", "Cereal", "Milk")),
    Task(
        name="TwoArmLift",
        camera=Camera.looking_at((0.7, 0.0, 1.4), (0.0, 0.0, 0.93)),
        depth_range=(0.45, 1.3),
        visual_concepts=(_hand(0), _hand(1), "pot_root"),
        spatial_concepts={
            "gripper": _grip(0),
            "second_gripper": _grip(1),
            "handle": Point("site", "pot_handle0"),
            "second_handle": Point("site", "pot_handle1"),
        },
        arms=2,
        frozen=("roll", "pitch"),
    ),
]

TASKS = {task.name: task for task in _DECLARED}


def find_task(name: str) -> Task:
    return TASKS[choose("task", name, TASKS)]
