"""The space that the robot takes up, by which it is removed from the depth."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from policy_core.geometry.hand import Hand
from policy_core.geometry.kinematics import grip_in_base, link_frames
from policy_core.geometry.pose import Pose
from policy_core.runtime.observation import RobotState

# Of capsules from the base to the shoulder, upper arm, elbow, wrist, last link and flange. They
# hold the joints' housings, with 2 cm to spare for the calibration.
_RADII = np.array([0.15, 0.14, 0.14, 0.14, 0.1, 0.085], "f4")
_CHAIN = [0, 2, 3, 4, 6, 7]
_HAND_SLACK, _FINGER_SLACK = 0.022, 0.01


def base_of(robot: RobotState, hand: Hand) -> Pose | None:
    """Where the joints put the base. A caller of `Policy.step` may choose its own origin."""
    if robot.joints is None:
        return None
    base = robot.grip_pose @ grip_in_base(robot.joints, hand).inverse()
    return base if base.rotation[2, 2] > 0.98 else None


@dataclass(frozen=True, eq=False)
class RobotBody:
    """As the camera sees it."""

    hand: Hand
    grip: Pose
    finger_gap: float
    base: Pose | None
    joints: np.ndarray | None

    @property
    def skeleton(self) -> np.ndarray:
        """The ends of the capsules. Without joints, the arm is taken to rise from the hand."""
        if self.base is None or self.joints is None:
            wrist = self.hand.stock_grip(self.grip).apply((0, 0, -0.25))
            return wrist + np.outer(np.linspace(0.6, -0.1, len(_RADII) + 1), (0, 0, 1))
        return self.base.apply(np.vstack([np.zeros(3), link_frames(self.joints)[_CHAIN, :3, 3]]))

    def contains(self, points: np.ndarray) -> np.ndarray:
        """For (3, N) points."""
        is_inside = _near_capsules(points, self.skeleton.astype("f4"), _RADII)
        turn, origin = self.grip.rotation.T.astype("f4"), self.grip.position.astype("f4")
        x, y, z = turn @ (points - origin[:, None])
        x, y, hand = np.abs(x), np.abs(y), self.hand
        (_, _, back), (length, width, palm) = (each.tolist() for each in hand.housing)
        is_level = (z < palm + _FINGER_SLACK) & (z > back - 2 * _HAND_SLACK)
        is_inside |= is_level & (x < length + _HAND_SLACK) & (y < width + _HAND_SLACK)
        from_finger = np.abs(x - self.finger_gap / 2 - hand.finger_thickness)
        is_beside = (from_finger < hand.finger_thickness + _FINGER_SLACK) & (z > back)
        is_finger = (y < hand.finger_width / 2 + _FINGER_SLACK) & (
            z < hand.fingertip_reach + _FINGER_SLACK / 2
        )
        return is_inside | is_beside & is_finger

    def hides(self, points: np.ndarray, eye: np.ndarray) -> np.ndarray:
        """Whether it would stand between the camera and each of (N, 3) points."""
        shares = np.linspace(0.03, 0.9, 30)[:, None, None]
        along = (points + shares * (eye - points)).reshape(-1, 3).T.astype("f4")
        return np.asarray(self.contains(along).reshape(len(shares), -1).any(0))


def _near_capsules(points: np.ndarray, ends: np.ndarray, radii: np.ndarray) -> np.ndarray:
    starts, axes = ends[:-1], np.diff(ends, axis=0)
    lengths = np.square(axes).sum(1, keepdims=True) + 1e-9
    along = axes @ points - (axes * starts).sum(1, keepdims=True)
    shares = (along / lengths).clip(0, 1)
    squares = (
        np.square(points).sum(0) - 2 * starts @ points + np.square(starts).sum(1, keepdims=True)
    )
    return (squares + shares * (shares * lengths - 2 * along) < radii[:, None] ** 2).any(0)
