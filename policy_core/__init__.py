"""What training and the robot share. Importing this package does not import torch."""

from policy_core.errors import CggtError
from policy_core.geometry.camera import Camera, Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.geometry.region import Region
from policy_core.goal import Goal
from policy_core.reasons import Reason
from policy_core.runtime.controller import Command, Controller
from policy_core.runtime.observation import RobotState
from policy_core.runtime.parts import load_policy

__all__ = [
    "Camera",
    "CggtError",
    "Command",
    "Controller",
    "Goal",
    "Intrinsics",
    "Pose",
    "Reason",
    "Region",
    "RobotState",
    "load_policy",
]
