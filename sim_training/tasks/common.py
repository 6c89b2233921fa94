"""What several tasks declare alike: the Panda's concepts, and settings for a turning grasp."""

from dataclasses import replace
from typing import Any

from sim_training.simulator.task import Point


def hand(arm: int = 0) -> str:
    return f"gripper{arm}_right_right_gripper"


def grip(arm: int = 0) -> Point:
    return Point("site", f"gripper{arm}_right_grip_site")


def knuckle(arm: int = 0) -> Point:
    """One end of the hand, which shows how it is turned."""
    return replace(grip(arm), offset=(0.08, 0, -0.06))


def finger() -> Point:
    """It shows whether the hand has shut, which can take longer than the actor recalls."""
    return Point("body", "gripper0_right_finger_joint1_tip")


def filtered(steps: int, hand_weight: float = 0.0, **collection: int) -> dict[str, Any]:
    """For a task whose object the fingers hide while its place still matters."""
    return {
        "steps": steps,
        "architecture": {"concept_filter": True},
        "learning": {"batch": 24, "augmented": 8, "offset_metres": 0.008}
        | {"filter_hand_weight": hand_weight},
        "collection": {"steps_per_update": 20.0, "last_noise": 0.05, "held_share": 0.04}
        | collection,
    }


def turning(
    steps: int,
    episode_steps: int,
    noise_steps: int,
    close_ups: tuple[str, ...] = (),
    spin_steps: int = 0,
    shuffle_steps: int = 0,
) -> dict[str, Any]:
    """Where the grasp's angle varies, the actor would memorise its episodes."""
    return {
        "steps": steps,
        "architecture": {"headings": True, "dropout": 0.5, "close_ups": close_ups},
        "collection": {
            "episode_steps": episode_steps,
            "noise_steps": noise_steps,
            "spin_steps": spin_steps,
            "shuffle_steps": shuffle_steps,
        },
    }
