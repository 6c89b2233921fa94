"""Draws grasps on an object's points, and keeps those at which the hand fits."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from policy_core.geometry.hand import Hand
from policy_core.pick.grasp.poses import Grasps, thinned
from policy_core.pick.terms import POINTING_DOWN

_TILTS, _TILT_SHARES = np.radians((0, 15, 30, 45, 65, 90)), (0.5, 0.14, 0.14, 0.1, 0.06, 0.06)
_DEPTHS = (-0.006, 0.027)  # Metres from the drawn point on to the grip site.
_REACHES = (0.02, 0.045, 0.08, 0.08)  # To each side of it, within which the fingers are centred.
_SPARE_OPENING = 0.016  # Beyond the object's width, for fingers that are not fully open.
_HOUSING_CLEARANCE = 0.012  # Above the table.
_LEAST_OVERLAP, _ABOVE_TABLE = 0.009, 0.005  # Of the fingers, unless they are as low as this.
_MOST_POINTS = 220  # Of the object, that centre the fingers.
_NEAR, _NEARBY = 0.05, 0.16  # Metres round the object, that fingers and housing may reach.
_FEWEST_PINCHED, _MOST_COLLISIONS = 2, 1


@dataclass(frozen=True)
class Limits:
    """What the hand may do. Heights are as the camera sees them."""

    hand: Hand
    openings: tuple[float, ...]
    """Those that its driver can give, from the narrowest."""
    table: float
    clearance: float
    """Of the fingertips, above the table."""
    floor: float = -np.inf
    """The lowest that the grip site may go."""


@dataclass(frozen=True, eq=False)
class Proposer:
    """`own` are the object's points, and `solid` those of everything that stands on the table."""

    own: np.ndarray
    solid: np.ndarray
    limits: Limits

    def drawn(self, count: int, rng: Generator) -> Grasps:
        """Of this many poses, those that fit."""
        tilts, azimuths = (
            rng.choice(_TILTS, count, p=_TILT_SHARES),
            rng.uniform(0, 2 * np.pi, count),
        )
        # A hand that lies flat closes its fingers sideways, or one would be under the object.
        is_sideways = rng.random(count) < tilts
        spins = np.where(
            is_sideways, rng.normal(np.pi / 2, 0.2, count), rng.uniform(0, np.pi, count)
        )
        turns = Rotation.from_euler("ZYZ", np.column_stack([azimuths, tilts, spins]))
        rotations = turns.as_matrix() @ POINTING_DOWN
        positions = self._spread[rng.integers(len(self._spread), size=count)]
        positions = positions + rotations[..., 2] * rng.uniform(*_DEPTHS, (count, 1))
        grasps = self.raised(Grasps(positions, rotations, np.full(count, self.limits.openings[-1])))
        return self.fitting(self._centred(grasps, rng))

    def varied(self, grasps: Grasps, each: int, size: float, rng: Generator) -> Grasps:
        """Of this many small changes to each grasp, those that fit."""
        grasps = grasps[np.repeat(np.arange(len(grasps)), each)]
        shifts, turns = rng.normal(0, size, (2, len(grasps), 3))
        turns *= np.where(rng.random((len(grasps), 1)) < 0.7, (0, 0, 0.2), (0.12, 0.12, 0.12))
        moves = (grasps.rotations @ (shifts * (0.004, 0.008, 0.005))[..., None])[..., 0]
        rotations = grasps.rotations @ Rotation.from_rotvec(turns).as_matrix()
        is_reopened = rng.random(len(grasps)) < 0.25
        openings = np.where(
            is_reopened, rng.choice(self.limits.openings, len(grasps)), grasps.openings
        )
        grasps = Grasps(grasps.positions + moves, rotations, openings)
        return self.fitting(grasps[grasps.tilts < np.pi / 2 + 0.05])

    def fitting(self, grasps: Grasps) -> Grasps:
        """Raised clear of the table, those with the object between their fingers and nothing in
        their way."""
        hand, grasps = self.limits.hand, self.raised(grasps)
        is_pinched = grasps.pinched(self._spread, hand)
        overlaps = np.where(is_pinched, hand.fingertip_reach - grasps.local(self._spread)[2], 0)
        heights = np.where(is_pinched, self._spread[:, 2] - self.limits.table, 0).max(1)
        is_deep = overlaps.max(1) >= np.minimum(_LEAST_OVERLAP, heights - _ABOVE_TABLE)
        grasps = grasps[is_deep & (is_pinched.sum(1) >= _FEWEST_PINCHED)]
        spare = hand.opening - hand.widest_object
        tight = replace(grasps, openings=grasps.openings - spare)
        grasps = grasps[tight.collisions(self._spread, hand) <= _MOST_COLLISIONS]
        return grasps[grasps.collisions(self._obstacles, hand) <= _MOST_COLLISIONS]

    @cached_property
    def _spread(self) -> np.ndarray:
        """Even over the object, so that a handle is tried as well as a body."""
        points, voxel = self.own, 0.003
        while len(points := thinned(points, voxel)) > _MOST_POINTS:
            voxel *= 1.25
        return points

    @cached_property
    def _obstacles(self) -> np.ndarray:
        low, high = self.own.min(0), self.own.max(0)
        away = np.abs(self.solid - self.solid.clip(low, high)).max(1)
        far = self.solid[(away >= _NEAR) & (away < _NEARBY)]
        return np.concatenate([thinned(self.solid[away < _NEAR], 0.005), thinned(far, 0.012)])

    def raised(self, grasps: Grasps) -> Grasps:
        limits, positions = self.limits, grasps.positions.copy()
        fingers, housing = grasps.lowest(limits.hand)
        lowest = limits.table + np.maximum(fingers + limits.clearance, housing + _HOUSING_CLEARANCE)
        # The floor is there for the fingertips, which reach lower when the hand is tilted.
        floor = limits.floor + np.maximum(fingers - limits.hand.fingertip_reach, 0)
        positions[:, 2] = np.maximum(positions[:, 2], np.maximum(lowest, floor))
        return replace(grasps, positions=positions)

    def _centred(self, grasps: Grasps, rng: Generator) -> Grasps:
        hand, openings = self.limits.hand, np.array(self.limits.openings)
        x, y, z = grasps.local(self._spread)
        is_near = np.abs(x) < rng.choice(_REACHES, (len(grasps), 1))
        is_near &= (np.abs(y) < hand.finger_width / 2 + 0.002) & (z < hand.fingertip_reach)
        low, high = np.where(is_near, x, 1).min(1), np.where(is_near, x, -1).max(1)
        positions = grasps.positions + grasps.rotations[..., 0] * ((low + high) / 2)[:, None]
        narrowest = np.searchsorted(openings[:-1], high - low + _SPARE_OPENING)
        chosen = np.where(rng.random(len(grasps)) < 0.5, openings[narrowest], openings[-1])
        return Grasps(positions, grasps.rotations, chosen)[
            (low <= high) & (high - low < openings[-1])
        ]
