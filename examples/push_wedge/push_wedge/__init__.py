"""A task with a mesh of its own, for a real arm: bring a wedge to a place on the table."""

from policy_core import Camera, Goal
from push_wedge.environment import PLACE
from push_wedge.teacher import bring_wedge
from sim_training import Point, Task

TASK = Task(
    name="PushWedge",
    environment="push_wedge.environment:PushWedge",
    camera=Camera.looking_at((0.47, 0.03, 1.28), (-0.02, 0.03, 0.89)),
    depth_range=(0.3, 1.0),
    visual_concepts=("gripper0_right_right_gripper", "wedge_main"),
    spatial_concepts={
        "gripper": Point("site", "gripper0_right_grip_site"),
        "wedge": Point("body", "wedge_main"),
    },
    episode_steps=100,
    workspace=((-0.17, -0.15, 0.8), (0.14, 0.18, 1.05)),
    teacher=bring_wedge,
    taught={"collection": {"episode_steps": 180}},
    goal=Goal(
        carried="wedge",
        low=(PLACE[0] - 0.025, PLACE[1] - 0.025, 0.78),
        high=(PLACE[0] + 0.025, PLACE[1] + 0.025, 0.85),
    ),
)
