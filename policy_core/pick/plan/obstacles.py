"""What stands on and round the table, and how near a motion comes to it."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from policy_core.geometry.hand import Hand
from policy_core.geometry.kinematics import link_frames
from policy_core.geometry.pose import Pose

_HOUSING = [(x, 0, z, 0.023) for x in np.linspace(-0.08, 0.08, 7) for z in (-0.052, -0.08)]
_WRIST = [(0, 0, z, 0.052) for z in (-0.14, -0.18, -0.22)]
_FOREARM_SHARES, _FOREARM_RADIUS = np.linspace(0, 1, 6)[:, None], 0.07
_MOST_RADIUS = 0.1


def hand_spheres(hand: Hand, opening: float) -> np.ndarray:
    """(N, 4), centres in the grip's frame and radii, that fill the hand and the wrist."""
    radius, tip = hand.finger_width / 2, hand.fingertip_reach
    heights = np.arange(tip - radius, hand.palm_z, -2 * radius)
    fingers = [
        (side * (opening + hand.finger_thickness) / 2, 0, z, radius)
        for side in (-1, 1)
        for z in heights
    ]
    return np.vstack([np.array(_HOUSING + _WRIST) - (0, 0, hand.extra_length, 0), *fingers])


def forearm_spheres(joints: np.ndarray, base: Pose) -> np.ndarray:
    """(N, 4), from the elbow to the wrist, at each of these joints."""
    origins = link_frames(joints)[..., None, :3, 3]
    centres = base.apply(origins[:, 3] + _FOREARM_SHARES * (origins[:, 4] - origins[:, 3]))
    return np.insert(centres.reshape(-1, 3), 3, _FOREARM_RADIUS, axis=1)


def swept(spheres: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """The spheres at each of (N, 4, 4) poses."""
    centres = spheres[:, :3] @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
    return np.column_stack([centres.reshape(-1, 3), np.tile(spheres[:, 3], len(poses))])


class Obstacles:
    def __init__(self, points: np.ndarray, table: float) -> None:
        self.points, self._table = points, table
        self._tree = KDTree(points, balanced_tree=False)

    def clearance(self, spheres: np.ndarray) -> float:
        """Metres from the spheres to the second nearest point, since one may be noise."""
        distances = self._tree.query(spheres[:, :3], [2], distance_upper_bound=_MOST_RADIUS)[0]
        return float((distances[:, 0] - spheres[:, 3]).min())

    def without(self, spheres: np.ndarray, margin: float) -> Obstacles:
        """Without the points that are this near to the spheres."""
        near = self._tree.query_ball_point(spheres[:, :3], spheres[:, 3] + margin)
        return Obstacles(
            np.delete(self.points, np.concatenate([[], *near]).astype(int), 0), self._table
        )

    @cached_property
    def _from_above(self) -> KDTree:
        return KDTree(self.points[:, :2], balanced_tree=False)

    def tops(self, columns: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """Of whatever stands in each of these upright cylinders."""
        near = self._from_above.query_ball_point(columns[:, :2], radii)
        return np.array([self._top(self.points[each, 2]) for each in near])

    def tallest(self, start: np.ndarray, end: np.ndarray, radius: float) -> float:
        """The top of whatever is this near to a straight way, as seen from above."""
        way, offsets = (end - start)[:2], self.points[:, :2] - start[:2]
        shares = (offsets @ way / (way @ way + 1e-9)).clip(0, 1)
        heights = self.points[np.hypot(*(offsets - shares[:, None] * way).T) < radius, 2]
        return self._top(heights)

    def _top(self, heights: np.ndarray) -> float:
        """The second highest, since one may be noise."""
        return float(np.partition(np.append(heights, [self._table] * 2), -2)[-2])
