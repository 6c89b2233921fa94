"""What a camera that stands anywhere knows of a table: what it sees, and what the arm now hides.

The hand is drawn from the robot's state, since few cameras see its fingers.
"""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy import ndimage

from policy_core.geometry.camera import Camera, Intrinsics
from policy_core.geometry.hand import FRANKA_HAND, Hand
from policy_core.geometry.pose import Pose
from policy_core.geometry.reprojection import Cloud, gathered, pixels_of, reprojected
from policy_core.runtime.observation import RobotState
from policy_core.spec import Mounting

_FOCAL = 153  # More pixels than this gives add time, and nothing that a policy's picture holds.
_TABLE_SEARCH, _TABLE_REACH, _LEAST_TABLE_POINTS = 0.035, 0.25, 200
_BEYOND_WORKSPACE = 0.12
_SEEN_THROUGH = 0.012
_LOW, _TALLEST_KEPT = 0.06, 0.1  # Above the table. Higher points are too often the arm's.
_NEARLY_OPEN, _STILL_GAP = 0.01, 0.002
_MOST_HIDDEN = 20_000


class PointCloudMemory:
    """Makes the training camera's pictures through one episode.

    `world` is robosuite's world, in the frame of the poses that `see` is given.
    """

    def __init__(
        self,
        camera: Camera,
        side: int,
        mounting: Mounting,
        hand: Hand = FRANKA_HAND,
        world: Pose | None = None,
    ) -> None:
        self._hand, world = hand, world or Pose()
        self._camera, self._lens = world @ camera.optical_pose, camera.intrinsics(side)
        self._table = world.apply(np.append(np.mean(mounting.workspace, 0)[:2], mounting.table_z))
        self._reach = np.ptp(mounting.workspace, 0)[:2] / 2 + _BEYOND_WORKSPACE
        self._last: tuple[Cloud, RobotState] | None = None

    def see(
        self,
        marked: np.ndarray,
        depth: np.ndarray,
        lens: Intrinsics,
        camera: Pose,
        robot: RobotState,
    ) -> tuple[np.ndarray, np.ndarray]:
        """From the live camera's depth, with some pixels marked, to the training camera's marks
        and depth. The hand is marked too."""
        stride = max(1, round(lens.fx / _FOCAL))
        coarse, read = lens.strided(stride), depth[::stride, ::stride].ravel()
        read = np.where(np.isfinite(read) & (read > 0), read, 0)
        points = camera.apply(coarse.rays().reshape(-1, 3) * read[:, None])
        levelled = Pose(np.array([0, 0, -self._table_error(points[read > 0])]))
        points[:, 2] += levelled.position[2]
        pixels = np.where(read > 0, pixels_of(points, self._camera, self._lens)[0], -1)
        self.paint = partial(gathered, pixels.reshape(coarse.height, -1), stride, depth.shape)
        """Carries one plane of the training camera's into this frame's pixels."""

        live = Cloud(points, marked[::stride, ::stride].ravel())
        is_arm, at_fingers = self._hand.arm_and_fingers(robot.grip_pose.inverse().apply(points))
        # Readings on the arm's outline lie anywhere between it and what is behind.
        outline = ndimage.maximum_filter((is_arm & (read > 0)).reshape(coarse.height, -1), 3)
        is_arm |= outline.ravel() & (points[:, 2] > self._table[2] + _LOW)
        x, y = np.abs(points[:, :2] - self._table[:2]).T
        is_object = (pixels >= 0) & ~is_arm & (x < self._reach[0]) & (y < self._reach[1])
        will_stay = ~at_fingers & (points[:, 2] < self._table[2] + _TALLEST_KEPT)
        known = live.only(is_object & will_stay)
        if self._last is not None:
            before = _carried(*self._last, robot, self._hand)
            # Only the arm or a hole excuses a point: noise behind an edge would otherwise pile up.
            hides_beyond = np.where(read > 0, np.where(is_arm | at_fingers, read, np.inf), 0)
            at, depths = pixels_of(before.points, levelled @ camera, coarse)
            hidden = before.only((at >= 0) & (depths > hides_beyond[at] - _SEEN_THROUGH))
            known = known.beside(Cloud(*(each[:_MOST_HIDDEN] for each in hidden)))
        self._last = known, robot
        hand = robot.grip_pose.apply(self._hand.points(robot.finger_gap))
        shown = known.beside(live.only(is_object & ~will_stay))
        shown = shown.beside(Cloud(hand, np.ones(len(hand), bool)))
        return reprojected(shown, self._camera, self._lens)

    def _table_error(self, points: np.ndarray) -> float:
        """A calibration's error in height would pass for an object's size."""
        x, y, z = (points - self._table).T
        near = z[(np.maximum(np.abs(x), np.abs(y)) < _TABLE_REACH) & (np.abs(z) < _TABLE_SEARCH)]
        return float(np.median(near)) if len(near) >= _LEAST_TABLE_POINTS else 0.0


def _carried(known: Cloud, before: RobotState, now: RobotState, hand: Hand) -> Cloud:
    """What fingers have stopped on moves with them."""
    is_open = now.finger_gap > hand.opening - _NEARLY_OPEN
    if is_open or abs(now.finger_gap - before.finger_gap) > _STILL_GAP:
        return known
    in_hand, points = before.grip_pose.inverse().apply(known.points), known.points.copy()
    is_held = hand.is_pinched(in_hand, before.finger_gap)
    points[is_held] = now.grip_pose.apply(in_hand[is_held])
    return Cloud(points, known.marks)
