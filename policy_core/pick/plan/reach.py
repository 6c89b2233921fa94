"""What the arm can reach, within its joints' limits and the cell's. Poses are 4x4 and stacked."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from policy_core.geometry.kinematics import JOINT_LIMITS, joints_towards
from policy_core.geometry.pose import Pose
from policy_core.pick.config import PickConfig
from policy_core.pick.grasp.poses import Grasps
from policy_core.pick.scene.robot_body import RobotBody

_HALF_TURN = np.array([-1, -1, 1])
_STEP = 0.025  # Metres between the poses at which a path is checked.
_LEVER = 0.1  # Metres that the housing's end moves for each radian.


def along(poses: Sequence[Pose]) -> np.ndarray:
    """Poses on the straight lines through these, after the first."""
    parts = []
    for start, end in itertools.pairwise(poses):
        way, turn = end.position - start.position, start.turn_to(end)
        count = 1 + int((np.linalg.norm(way) + _LEVER * np.linalg.norm(turn)) / _STEP)
        shares = np.linspace(0, 1, count + 1)[1:, None]
        parts.append(
            stacked(
                start.position + shares * way,
                Rotation.from_rotvec(shares * turn).as_matrix() @ start.rotation,
            )
        )
    return np.concatenate(parts)


def stacked(positions: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    matrices = np.tile(np.eye(4), (len(positions), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = rotations, positions
    return matrices


class Reach:
    """`start` is the arm at the request's first frame, and `body` as it is now."""

    def __init__(
        self, start: RobotBody, body: RobotBody, offset: np.ndarray, config: PickConfig
    ) -> None:
        self._start, self._body, self._config = start, body, config
        self.floor, self.ceiling = config.floor + offset[2], config.ceiling + offset[2]
        """Of the grip site, as the camera sees it."""

    def distance(self, point: np.ndarray) -> float | None:
        """From the base's axis, if that is known."""
        base = self._body.base
        return None if base is None else float(np.hypot(*(point - base.position)[:2]))

    def is_in_range(self, point: np.ndarray) -> bool:
        distance, config = self.distance(point), self._config.plan
        return distance is None or config.least_reach <= distance <= config.most_reach

    def outside(self, points: np.ndarray) -> np.ndarray:
        """Metres by which each lies beside the cell's workspace."""
        return np.abs(self.inside(points) - points)[..., :2].max(-1)

    def inside(self, points: np.ndarray) -> np.ndarray:
        box, base = self._config.workspace, self._body.base
        if box is None or base is None:
            return points
        low, high = (*box.low[:2], -np.inf), (*box.high[:2], np.inf)
        return base.apply(base.inverse().apply(points).clip(low, high))

    def turns(self, rotations: np.ndarray) -> np.ndarray:
        """Radians from the hand's first orientation, from which the safety filter counts."""
        cosines = (np.einsum("nij,ij->n", rotations, self._start.grip.rotation) - 1) / 2
        return np.arccos(cosines.clip(-1, 1))

    def oriented(self, grasps: Grasps) -> tuple[Grasps, np.ndarray]:
        """Each as it is or half turned, whichever can be reached first, and whether one can."""
        forms = np.stack([grasps.rotations, grasps.rotations * _HALF_TURN])
        turns = np.stack([self.turns(each) for each in forms])
        nearer, rows = turns.argmin(0), np.arange(len(grasps))
        rotations, is_reached = forms[nearer, rows], np.zeros(len(grasps), bool)
        for form in (nearer, 1 - nearer):
            tried = rows[
                ~is_reached
                & (turns[form, rows] < self._config.max_turn - self._config.plan.joint_margin)
            ]
            passed = tried[
                self.joints(stacked(grasps.positions[tried], forms[form[tried], tried]))[1]
            ]
            rotations[passed], is_reached[passed] = forms[form[passed], passed], True
        return Grasps(grasps.positions, rotations, grasps.openings), is_reached

    def joints(
        self, grips: np.ndarray, *, in_turn: bool = False
    ) -> tuple[np.ndarray | None, np.ndarray]:
        """The joints at each pose, if the arm's are known, and whether they are within limits.

        With `in_turn` the poses are a path. The elbow and the wrist then depend on the way there.
        """
        body, config = self._body, self._config.plan
        if body.base is None or body.joints is None or self._start.joints is None or not len(grips):
            return None, np.ones(len(grips), bool)
        flanges = body.base.inverse().matrix @ grips @ body.hand.grip_in_flange.inverse().matrix
        posture, starts = self._start.joints, np.tile(body.joints, (len(grips), 1))
        for row in range(len(grips) * in_turn):
            before = starts[max(row - 1, 0)][None]
            starts[row] = joints_towards(before, flanges[row : row + 1], posture, 1, 0.03)[0]
        joints, errors = joints_towards(starts, flanges, posture, 2 if in_turn else 7, 0.1)
        # An arm that begins near a limit may stay as near.
        margins = np.append(np.full(6, config.joint_margin), config.last_joint_margin)
        low = np.minimum(JOINT_LIMITS[0] + margins, body.joints - 0.02)
        high = np.maximum(JOINT_LIMITS[1] - margins, body.joints + 0.02)
        return joints, ((joints > low) & (joints < high)).all(1) & (errors < config.unreached)
