"""A task with a mesh, a reward and no teacher: bring a wedge to a place on the table."""

from policy_core import Camera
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
)
