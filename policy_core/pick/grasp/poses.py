"""Many grasps at once, and which points of a cloud the hand would meet at each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from policy_core.geometry.hand import Hand
from policy_core.geometry.pose import Pose

STANDOFF = 0.07
"""Metres back along the fingers, from where the hand comes straight in."""
_CHUNK = 60_000  # Pairs of a grasp and a point that fit in a CPU's cache.
_FINGER_TAPER = 0.25  # By which a finger thickens for each metre from its tip.
_WRIST_RADIUS = 0.05


@dataclass(frozen=True, eq=False)
class Grasps:
    """Poses of the grip site, whose x is the fingers' travel and whose z is the approach."""

    positions: np.ndarray
    rotations: np.ndarray
    openings: np.ndarray
    """Metres between the fingers as they come in."""

    def __len__(self) -> int:
        return len(self.openings)

    def __getitem__(self, which: np.ndarray | slice) -> Grasps:
        return Grasps(self.positions[which], self.rotations[which], self.openings[which])

    @staticmethod
    def joined(parts: Sequence[Grasps]) -> Grasps:
        return Grasps(
            *map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True))
        )

    def pose(self, index: int) -> Pose:
        return Pose(self.positions[index].astype(float), self.rotations[index].astype(float))

    @property
    def tilts(self) -> np.ndarray:
        """Radians of each approach from straight down."""
        return np.arccos(np.clip(-self.rotations[:, 2, 2], -1, 1))

    def local(self, points: np.ndarray) -> np.ndarray:
        """(3, grasps, points): the points' coordinates in each grip's frame."""
        axes = self.rotations.transpose(2, 0, 1).astype("f4")
        origins = (axes * self.positions.astype("f4")).sum(2, keepdims=True)
        return axes @ np.ascontiguousarray(points.T, "f4") - origins

    def chunks(self, points: int) -> list[slice]:
        size = max(1, _CHUNK // max(points, 1))
        return [slice(first, first + size) for first in range(0, max(len(self), 1), size)]

    def collisions(self, points: np.ndarray, hand: Hand, margin: float = 0.0) -> np.ndarray:
        """How many of the points the fingers, housing or wrist would meet on the way in.

        `margin` is kept round the housing and the wrist.
        """
        (_, _, back), (length, width, palm) = (each.tolist() for each in hand.housing)
        tip, counts = hand.fingertip_reach, []
        for part in self.chunks(len(points)):
            x, y, z = self[part].local(points)
            x, y, inner = np.abs(x), np.abs(y), self.openings[part, None].astype("f4") / 2
            outer = inner + hand.finger_thickness + _FINGER_TAPER * (tip - z)
            is_hit = (
                (z < tip) & (y < hand.finger_width / 2) & (x > inner) & (x < outer) & (z > palm)
            )
            is_hit |= (z < palm + margin) & (x < length + margin) & (y < width + margin)
            is_hit |= (z < back + margin) & (np.maximum(x, y) < _WRIST_RADIUS + margin)
            counts.append(np.count_nonzero(is_hit & (z > back - 2 * STANDOFF), axis=1))
        return np.concatenate(counts)

    def pinched(self, points: np.ndarray, hand: Hand, margin: float = 0.0) -> np.ndarray:
        """(grasps, points): whether each point lies between the open fingers."""
        x, y, z = self.local(points)
        is_level = (z < hand.fingertip_reach + margin) & (z > hand.palm_z)
        is_between = np.abs(x) < self.openings[:, None] / 2
        return is_level & is_between & (np.abs(y) < hand.finger_width / 2 + margin)

    def overlaps(self, points: np.ndarray, hand: Hand) -> np.ndarray:
        """How far the fingertips reach past the first of the points between them."""
        depths = hand.fingertip_reach - self.local(points)[2]
        return np.where(self.pinched(points, hand), depths, 0).max(1)

    def lowest(self, hand: Hand) -> tuple[np.ndarray, np.ndarray]:
        """How far the open fingertips, and the housing or wrist, reach below each grip site."""
        (_, _, back), (length, width, palm) = hand.housing
        x, y, down = (
            np.abs(self.rotations[:, 2, 0]),
            np.abs(self.rotations[:, 2, 1]),
            np.cos(self.tilts),
        )
        reach = self.openings / 2 + hand.finger_thickness
        fingers = x * reach + y * hand.finger_width / 2 + down * hand.fingertip_reach
        housing = x * length + y * width + down * palm
        return fingers, np.maximum(housing, np.hypot(x, y) * 1.3 * _WRIST_RADIUS + down * back)


def thinned(points: np.ndarray, voxel: float) -> np.ndarray:
    """One point from each voxel."""
    cells = np.floor(points / voxel).astype(np.int64)
    return points[np.unique((cells << (0, 21, 42)).sum(1), return_index=True)[1]]
