"""The arm's recent states, so that a frame can be given the one at its own stamp."""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np

from policy_core.geometry.pose import Pose
from policy_core.runtime.observation import RobotState
from policy_core.sensing.images import nanoseconds
from policy_core.sensing.topics import JOINTS

_KEPT = 100
_EARLY_NS = 10_000_000  # Half the time between two states.
_REACH_NS = 100_000_000


class ArmHistory:
    """It takes messages from rclpy or from a bag."""

    def __init__(self) -> None:
        self._poses: deque[tuple[int, Any]] = deque(maxlen=_KEPT)
        self._joints: deque[tuple[int, Any]] = deque(maxlen=_KEPT)

    def add_pose(self, message: Any) -> None:
        at, turn = message.pose.position, message.pose.orientation
        self._poses.append(
            (nanoseconds(message), (at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w))
        )

    def add_joints(self, message: Any) -> None:
        if tuple(message.name) == JOINTS:  # Other devices publish on this topic too.
            self._joints.append((nanoseconds(message), message.position))

    def add(self, stamp_ns: int, grip: Pose, joints: np.ndarray) -> None:
        """Seven joints, and then both fingers."""
        self._poses.append((stamp_ns, (*grip.position, *grip.xyzw)))
        self._joints.append((stamp_ns, joints))

    def covers(self, stamp_ns: int) -> bool:
        """Whether no state that is nearer to this moment is still to come."""
        return self._has_reported_since(stamp_ns - _EARLY_NS)

    def is_due(self, stamp_ns: int) -> bool:
        """Whether the arm is reporting, and has not yet come to this moment."""
        return self._has_reported_since(stamp_ns - _REACH_NS) and not self.covers(stamp_ns)

    def _has_reported_since(self, stamp_ns: int) -> bool:
        return all(each and each[-1][0] >= stamp_ns for each in (self._poses, self._joints))

    def at(self, stamp_ns: int) -> RobotState | None:
        """None until the arm has reported that moment."""
        if not self.covers(stamp_ns):
            return None
        pose, joints = (_nearest(each, stamp_ns) for each in (self._poses, self._joints))
        if pose is None or joints is None:
            return None
        return RobotState(Pose.from_xyzw(pose[:3], pose[3:]), np.sum(joints[7:]), joints[:7])


def _nearest(stamped: deque[tuple[int, Any]], stamp_ns: int) -> Any:
    found, value = min(stamped, key=lambda each: abs(each[0] - stamp_ns))
    return value if abs(found - stamp_ns) <= _REACH_NS else None
