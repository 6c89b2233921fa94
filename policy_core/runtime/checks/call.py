"""One call of `Policy.step`, and how well its depth, its poses and its joints agree."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from policy_core.geometry.hand import Hand
from policy_core.geometry.hand_match import Match, match_hand
from policy_core.geometry.kinematics import links_in_base
from policy_core.geometry.planes import Plane, largest_planes
from policy_core.geometry.pose import Pose
from policy_core.geometry.world import CallerFrame

_SAMPLED_ROWS = 30
_ROUND_HAND, _SPACING = 0.17, 0.005  # Metres: how far and how finely depth is read there.
_NEAREST = 0.25  # Metres. A nearer hand leaves a hole, which a filter fills with what is behind.
# Metres by which a reading may lie before or behind a point inside the robot, and still be of it.
# Each has 30 mm for the calibration and the noise, and the first has a link's radius too.
_BEFORE, _BEHIND = 0.09, 0.035
_THROUGH = 0.06  # A reading that lies this far behind a point shows that nothing is there.
# A calibration that is 15 mm and 1 degree off shifts the robot by up to 35 mm across the picture.
_STEPS = np.linspace(-0.03, 0.03, 9)
_SHIFTS = np.array(sorted(((x, y, 0) for x in _STEPS for y in _STEPS), key=np.linalg.norm))


class Surface(NamedTuple):
    """A plane of the depth, in the caller's frame."""

    tilt: float
    """Degrees from level. One that the camera sees from below has more than 90."""
    height: float
    share: float


class Sighting(NamedTuple):
    """How many of the points inside a part of the robot the depth shows, and sees through.

    The others are hidden, outside the picture or in a hole, and tell nothing.
    """

    shown: int
    through: int

    @property
    def score(self) -> int:
        return self.shown - 2 * self.through


@dataclass(frozen=True, eq=False)
class Call:
    """What was passed, or what it would be with one mistake undone. Poses are in `frame`."""

    depth: np.ndarray
    lens: np.ndarray
    """The 3x3 camera matrix. A negative focal length flips the image."""
    camera: Pose
    hand: Hand
    frame: CallerFrame
    grip: Pose | None = None
    finger_gap: float = 0.0
    joints: np.ndarray | None = None
    depth_scale: float = 1.0
    is_range: bool = False
    """Whether `depth` is measured along each ray, and not along the optical axis."""
    _planes: dict[tuple[float, bool], list[Plane]] = field(default_factory=dict, repr=False)
    """By the last two fields. A correction of anything else shares them."""

    @cached_property
    def surfaces(self) -> list[Surface]:
        if (key := (self.depth_scale, self.is_range)) not in self._planes:
            self._planes[key] = largest_planes(*self._samples())
        return [self._surface_of(plane) for plane in self._planes[key]]

    @cached_property
    def nearer_depth(self) -> float:
        """A quarter of the readings are nearer than this. The rest may be of the floor."""
        return float(np.quantile(self._samples()[1], 0.25))

    @cached_property
    def points(self) -> np.ndarray:
        """A sample of what the depth shows."""
        return self.camera.apply(self._unprojected(*self._samples()))

    @cached_property
    def base(self) -> Pose | None:
        """Where the joints and the grip's pose put the robot's base."""
        if self.grip is None or self.joints is None:
            return None
        return self.grip @ (self._links[-1] @ self.hand.grip_in_flange).inverse()

    @property
    def base_tilt(self) -> float:
        """Degrees from upright, and 0 without joints."""
        return 0.0 if self.base is None else degrees_from_up(self.base.rotation[:, 2])

    @cached_property
    def robot_sighting(self) -> Sighting:
        """Of the hand's housing and the arm."""
        return self._sighting(np.vstack([self._in_hand, self._in_arm]))

    @cached_property
    def hand_sighting(self) -> Sighting:
        return self._sighting(self._in_hand)

    @cached_property
    def arm_sighting(self) -> Sighting:
        return self._sighting(self._in_arm)

    @cached_property
    def hand_match(self) -> Match:
        """Of the depth round the hand with the hand's model, fingers included."""
        assert self.grip is not None
        hand = self.camera.inverse() @ self.grip
        middle = hand.apply((0, 0, self.hand.palm_z / 2))
        if middle[2] < _NEAREST:
            return Match(0, 0)
        column, row, _ = self.lens @ middle / middle[2]
        pixels_per_metre = abs(self.lens[0, 0]) / middle[2]
        half = (_ROUND_HAND + self.hand.extra_length / 2) * pixels_per_metre
        rows, columns = (
            np.arange(max(at - half, 0), min(at + half, size - 1), _SPACING * pixels_per_metre)
            for at, size in zip((row, column), self.depth.shape, strict=True)
        )
        points = hand.inverse().apply(self._unprojected(*self._read(rows, columns)))
        return match_hand(points, self.hand, self.finger_gap)

    def beyond(self, points: np.ndarray) -> np.ndarray:
        """Metres by which the depth reads further than points of the optical frame, or NaN."""
        z = np.maximum(points[..., 2], _NEAREST)
        slopes = points[..., :2] / z[..., None]
        pixels = np.rint(slopes * self.lens.diagonal()[:2] + self.lens[:2, 2])
        is_inside = ((pixels >= 0) & (pixels < self.depth.shape[::-1])).all(-1) & (z > _NEAREST)
        pixels = np.where(is_inside[..., None], pixels, 0).astype(int)
        read = self.depth[pixels[..., 1], pixels[..., 0]] * self.depth_scale
        if self.is_range:
            read = read / np.sqrt(1 + np.square(slopes).sum(-1))
        return np.where(is_inside & np.isfinite(read) & (read > 0), read - z, np.nan)

    def _samples(self) -> tuple[np.ndarray, np.ndarray]:
        stride = max(1, len(self.depth) // _SAMPLED_ROWS)
        return self._read(*(np.arange(0, size, stride) for size in self.depth.shape))

    def _read(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pixels (column, row, 1) of a grid that have a reading, and their depths."""
        rows, columns = np.rint(rows).astype(int), np.rint(columns).astype(int)
        grid = self.depth[rows[:, None], columns]
        down, across = np.nonzero(np.isfinite(grid) & (grid > 0))
        pixels = np.column_stack([columns[across], rows[down], np.ones(len(down))])
        depths = grid[down, across].astype(float) * self.depth_scale
        if self.is_range:
            depths /= np.linalg.norm(pixels @ np.linalg.inv(self.lens).T, axis=1)
        return pixels, depths

    def _unprojected(self, pixels: np.ndarray, depths: np.ndarray) -> np.ndarray:
        return pixels @ np.linalg.inv(self.lens).T * depths[:, None]

    def _surface_of(self, plane: Plane) -> Surface:
        facing = -self.camera.rotation @ self.lens.T @ plane.coefficients
        depth = 1 / (plane.coefficients @ plane.middle)
        middle = self.camera.apply(np.linalg.solve(self.lens, plane.middle) * depth)
        return Surface(degrees_from_up(facing), float(middle[2]), plane.share)

    @cached_property
    def _links(self) -> list[Pose]:
        assert self.joints is not None
        return _links_at(tuple(self.joints))

    @cached_property
    def _in_hand(self) -> np.ndarray:
        """Points inside the housing, and inside the wrist behind it."""
        if self.grip is None:
            return np.zeros((0, 3))
        (left, _, back), (right, _, palm) = self.hand.housing
        across = np.linspace(left + 0.01, right - 0.01, 9)
        housing = [(x, 0, palm - behind) for x in across for behind in (0.015, 0.04)]
        wrist = [(0, 0, back - behind) for behind in (0.01, 0.04, 0.07, 0.1)]
        return self.grip.apply([*housing, *wrist])

    @cached_property
    def _in_arm(self) -> np.ndarray:
        """Points on the lines between the joints, where those run inside the links."""
        if self.base is None:
            return np.zeros((0, 3))
        shoulder, _, upper_arm, _, wrist, _, hand, _ = (link.position for link in self._links)
        lines = ((shoulder / 10, shoulder, 8), (shoulder, upper_arm, 4), (wrist, hand, 4))
        points = [np.linspace(start, end, count, endpoint=False) for start, end, count in lines]
        return self.base.apply(np.vstack(points))

    def _sighting(self, points: np.ndarray) -> Sighting:
        """At the shift that suits the call best."""
        beyond = self.beyond(self.camera.inverse().apply(points) + _SHIFTS[:, None])
        shown = ((beyond > -_BEFORE) & (beyond < _BEHIND)).sum(1)
        through = (beyond > _THROUGH).sum(1)
        best = (shown - 2 * through).argmax()
        return Sighting(int(shown[best]), int(through[best]))


@lru_cache(4)
def _links_at(joints: tuple[float, ...]) -> list[Pose]:
    return links_in_base(np.array(joints))


def degrees_from_up(direction: np.ndarray) -> float:
    return math.degrees(math.atan2(math.hypot(*direction[:2]), direction[2]))
