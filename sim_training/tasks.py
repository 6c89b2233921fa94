"""The eleven tasks. Each is one declaration."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Any

from policy_core.camera import Camera
from policy_core.errors import choose
from policy_core.spec import Axis
from sim_training.declaration import AXES, Point, Task
from sim_training.plugins import with_plugins
from sim_training.teachers import TEACHERS

__all__ = ["AXES", "TASKS", "Axis", "Point", "Task", "all_tasks", "find_task"]


def _hand(arm: int = 0) -> str:
    return f"gripper{arm}_right_right_gripper"


def _grip(arm: int = 0) -> Point:
    return Point("site", f"gripper{arm}_right_grip_site")


def _knuckle(arm: int = 0) -> Point:
    """One end of the hand, which shows how it is turned."""
    return replace(_grip(arm), offset=(0.08, 0, -0.06))


def _finger() -> Point:
    """It shows whether the hand has shut, which can take longer than the actor recalls."""
    return Point("body", "gripper0_right_finger_joint1_tip")


def _turning(
    steps: int, noise_steps: int, close_ups: tuple[str, ...] = (), spin_steps: int = 0
) -> dict[str, Any]:
    """Where the grasp's angle varies, the actor lacks episodes more than it lacks updates."""
    return {
        "steps": steps,
        "architecture": {"headings": True, "dropout": 0.5, "close_ups": close_ups},
        "collection": {
            "steps_per_update": 10.0,
            "noise_steps": noise_steps,
            "spin_steps": spin_steps,
        },
    }


def _nut_assembly(shape: str, peg: str, side: int) -> Task:
    return Task(
        name=f"NutAssembly{shape}",
        camera=Camera.looking_at((0.6, 0.12 * side, 1.32), (0.03, 0.12 * side, 0.945)),
        depth_range=(0.3, 1.1),
        visual_concepts=(_hand(), f"{shape}Nut_main", peg),
        spatial_concepts={
            "gripper": _grip(),
            "handle": Point("site", f"{shape}Nut_handle_site"),
            "nut": Point("body", f"{shape}Nut_main"),
            "peg": Point("body", peg),
            "knuckle": _knuckle(),
            "finger": _finger(),
        },
        episode_steps=260,
        workspace=((-0.22, -0.32, 0.82), (0.28, 0.32, 1.08)),
        freed=("yaw",),
        max_turn=2.7,
        loose=f"{shape}Nut_main",
        taught=_turning(90_000, 50_000, ("gripper", "nut"), 56),
    )


def _pick_place(item: str) -> Task:
    return Task(
        name=f"PickPlace{item}",
        # From a corner, so that the grasp is near and the drop, which is coarse, far.
        camera=Camera.looking_at((0.68, -0.72, 1.45), (0.06, -0.1, 0.92)),
        depth_range=(0.55, 1.55),
        visual_concepts=(_hand(), f"{item}_main"),
        spatial_concepts={"gripper": _grip(), item.lower(): Point("body", f"{item}_main")}
        | ({"knuckle": _knuckle()} if item == "Cereal" else {}),
        episode_steps=150,
        freed=("yaw",) if item == "Cereal" else (),
        loose=f"{item}_main",
        taught=_turning(75_000, 20_000, ("gripper", "cereal"), 24) if item == "Cereal" else {},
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
        taught={
            "spawn": 0.1,
            "architecture": {"keypoints": False},
            "collection": {"episode_steps": 110},
        },
    ),
    Task(
        name="Door",
        camera=Camera.looking_at((0.5, 0.15, 1.35), (-0.1, -0.16, 1.05)),
        depth_range=(0.4, 1.2),
        visual_concepts=(_hand(), "Door_latch"),
        spatial_concepts={
            "gripper": _grip(),
            "handle": Point("site", "Door_handle"),
            "latch": Point("body", "Door_latch"),
            "door": Point("body", "Door_door"),
            "knuckle": _knuckle(),
        },
        frozen=(),
        paper_steps=1_000_000,
        episode_steps=120,
        taught={"steps": 36_000, "collection": {"noise_steps": 16_000}},
    ),
    Task(
        name="TwoArmPegInHole",
        camera=Camera.looking_at((0.7, 0.3, 1.55), (-0.05, 0.0, 1.04)),
        depth_range=(0.5, 1.5),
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
        episode_steps=110,
        has_table=False,
        taught={"steps": 30_000, "collection": {"noise_steps": 14_000}},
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
            "knuckle": _knuckle(),
            "finger": _finger(),
        },
        episode_steps=160,
        workspace=((-0.17, -0.15, 0.8), (0.14, 0.15, 1.05)),
        freed=("yaw",),
        taught=_turning(64_000, 40_000) | {"spawn": 0.1},
    ),
    _nut_assembly("Round", "peg2", -1),
    _nut_assembly("Square", "peg1", 1),
    *(_pick_place(item) for item in ("Can", "Bread", "Cereal", "Milk")),
    Task(
        name="TwoArmLift",
        camera=Camera.looking_at((0.68, 0.0, 1.42), (0.0, 0.0, 0.99)),
        depth_range=(0.4, 1.2),
        visual_concepts=(_hand(0), _hand(1), "pot_root"),
        spatial_concepts={
            "gripper": _grip(0),
            "second_gripper": _grip(1),
            "handle": Point("site", "pot_handle0"),
            "second_handle": Point("site", "pot_handle1"),
            "knuckle": _knuckle(0),
            "second_knuckle": _knuckle(1),
        },
        arms=2,
        frozen=("roll", "pitch"),
        episode_steps=90,
        taught=_turning(36_000, 16_000),
    ),
]

TASKS = {task.name: replace(task, teacher=TEACHERS[task.name]) for task in _DECLARED}


@functools.cache
def all_tasks() -> dict[str, Task]:
    """Ours, and those that other packages declare as entry points of the group `cggt.tasks`."""
    return with_plugins(TASKS, Task, "cggt.tasks")


def find_task(name: str) -> Task:
    """Another package's broken task does not stand in the way of ours."""
    tasks = TASKS if name.strip().lower() in map(str.lower, TASKS) else all_tasks()
    return tasks[choose("task", name, tasks)]
