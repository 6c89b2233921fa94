"""What training and the robot share. Importing this package does not import torch."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from policy_core.camera import Camera, Intrinsics
from policy_core.errors import CggtError
from policy_core.geometry import Pose
from policy_core.observation import RobotState

if TYPE_CHECKING:
    from policy_core.policy import Policy

__all__ = ["Camera", "CggtError", "Intrinsics", "Pose", "RobotState", "load_policy"]


def load_policy(checkpoint: str | Path, device: str = "cpu") -> Policy:
    """Load a checkpoint or its export, a run folder, or a named task's shipped checkpoint."""
    from policy_core.policy import Policy

    return Policy.load(checkpoint, device)
