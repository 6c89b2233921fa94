"""What the planner holds against a grasp, beside its score."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from policy_core.pick.grasp.poses import STANDOFF, Grasps
from policy_core.pick.grasp.search import Scored
from policy_core.pick.plan.obstacles import hand_spheres, swept
from policy_core.pick.plan.reach import stacked
from policy_core.pick.plan.snapshot import Snapshot
from policy_core.pick.segment.objects import SceneObject, Segmentation
from policy_core.pick.segment.stacking import is_covered
from policy_core.pick.select import Selection
from policy_core.reasons import Reason

_TURNS = (0, 0.17, -0.17, 0.35, -0.35, 0.6, -0.6)  # Radians about the approach.


@dataclass(frozen=True, eq=False)
class GraspCosts:
    snapshot: Snapshot
    seen: Segmentation
    selection: Selection
    failed: Sequence[Grasps]
    """Those that were tried in vain."""
    has_place: bool = False

    def __call__(self, item: SceneObject, grasps: Grasps) -> np.ndarray:
        """It is infinite for one that the arm may not or cannot reach."""
        config, hand = self.snapshot.config.grasp, self.snapshot.config.hand
        unseen = self._share_unseen(grasps)
        costs = config.tilt_cost * grasps.tilts + config.unseen_cost * unseen
        costs += config.narrowing_cost * (grasps.openings < hand.opening)
        costs += self._of_neighbours(item, grasps) + self._of_failures(grasps)
        costs += self._of_selection(item, grasps) + self._of_shallowness(item, grasps)
        costs += self._of_skew(item, grasps) + self._of_height(item, grasps)
        costs += config.lean_cost * self.has_place * np.abs(grasps.rotations[:, 2, 0])
        is_out = self.is_outside(grasps) | self._has_no_headroom(grasps)
        is_out |= unseen > config.most_unseen
        is_tilted = ~is_out & (grasps.tilts > config.surely_reached)
        is_out[is_tilted] = ~self.snapshot.reach.oriented(grasps[is_tilted])[1]
        return np.where(is_out, np.inf, costs)

    def refusal(self, scored: Scored) -> Reason | None:
        """Why an object has no grasp that is both good and allowed."""
        is_good = scored.chances >= self.snapshot.config.grasp.least_chance
        if np.isfinite(scored.costs[is_good]).any():
            return None
        if not len(good := scored.grasps[is_good]):
            return Reason.NO_GRASP
        if self.is_outside(good).all():
            return Reason.OUTSIDE_WORKSPACE
        if self._has_no_headroom(good).all():
            return Reason.NO_HEADROOM
        return Reason.NO_ROOM if self.snapshot.reach.oriented(good)[1].any() else Reason.NO_GRASP

    def is_outside(self, grasps: Grasps) -> np.ndarray:
        """The safety filter would keep the hand from getting there."""
        ends = np.stack([grasps.positions, grasps.positions - STANDOFF * grasps.rotations[..., 2]])
        return self.snapshot.reach.outside(ends).max(0) > self.snapshot.config.plan.workspace_slack

    def _has_no_headroom(self, grasps: Grasps) -> np.ndarray:
        lifted = grasps.positions[:, 2] + self.snapshot.config.verify.least_lift
        return lifted > self.snapshot.reach.ceiling

    def _share_unseen(self, grasps: Grasps) -> np.ndarray:
        """Of the housing and the wrist, in space that the camera has not seen to be free."""
        view, config = self.snapshot.wide, self.snapshot.config
        spheres = hand_spheres(config.hand, config.hand.opening)
        housing = spheres[spheres[:, 2] < config.hand.palm_z]
        centres = swept(housing, stacked(grasps.positions, grasps.rotations))[:, :3]
        is_low = centres[:, 2] < view.table + config.plan.tallest_hidden
        return (view.is_unseen(centres) & is_low).reshape(len(grasps), len(housing)).mean(1)

    def _of_shallowness(self, item: SceneObject, grasps: Grasps) -> np.ndarray:
        """An edge pinch forgives no error of calibration, and the scorer's trials have none."""
        config = self.snapshot.config.grasp
        overlaps = grasps.overlaps(item.some_points(200), self.snapshot.config.hand)
        lacking = min(config.full_overlap, item.size[2]) - overlaps
        return config.shallow_cost * lacking.clip(0) / config.full_overlap

    def _of_height(self, item: SceneObject, grasps: Grasps) -> np.ndarray | float:
        """A lying pen is squeezed out downwards unless the pads reach well below its axis."""
        config, hand = self.snapshot.config.grasp, self.snapshot.config.hand
        if item.size[2] >= config.full_overlap:
            return 0.0
        # Of a hand that leans sideways, one fingertip is higher than the other.
        sideways, _, onwards = grasps.rotations[:, 2].T
        tips = grasps.positions[:, 2] + hand.fingertip_reach * onwards
        tips += np.abs(sideways) * grasps.openings / 2
        lowest = max(item.foot[2], self.snapshot.reach.floor - hand.fingertip_reach)
        return config.height_cost * (tips - lowest).clip(0)

    def _of_skew(self, item: SceneObject, grasps: Grasps) -> np.ndarray:
        """Fingers that meet two corners, and not two faces, slowly squeeze the object out. It shows
        in that the object would be narrower between them if the hand were turned."""
        config, hand = self.snapshot.config.grasp, self.snapshot.config.hand
        x, y, z = grasps.local(item.some_points(200))
        is_held = (z < hand.fingertip_reach) & (np.abs(x) < grasps.openings[:, None] / 2)
        is_held &= np.abs(y) < config.beside_fingers
        along = (x * math.cos(turn) + y * math.sin(turn) for turn in _TURNS)
        width, *turned = (
            each.max(1, where=is_held, initial=-1) - each.min(1, where=is_held, initial=1)
            for each in along
        )
        gain = width - np.min(turned, 0) - config.width_noise
        return config.skew_cost * gain.clip(0) / np.maximum(width, config.beside_fingers)

    def _of_neighbours(self, item: SceneObject, grasps: Grasps) -> np.ndarray:
        config, pinched = self.snapshot.config, np.zeros(len(grasps))
        for other in self.seen.objects:
            points = other.some_points(300)
            if other is not item and item.outside(points).min() < config.hand.opening:
                pinched += grasps.pinched(points, config.hand).sum(1) > config.plan.most_contacts
        return config.grasp.neighbour_cost * pinched

    def _of_failures(self, grasps: Grasps) -> np.ndarray:
        config, costs = self.snapshot.config.grasp, np.zeros(len(grasps))
        for tried in self.failed:
            distances = np.linalg.norm(grasps.positions - tried.positions, axis=1)
            alignment = np.square(grasps.rotations[..., 0] @ tried.rotations[0, :, 0])
            costs += alignment * (1 + 2 * np.exp(-distances / config.retry_distance)) / 3
        return config.retry_cost * costs

    def _of_selection(self, item: SceneObject, grasps: Grasps) -> np.ndarray | float:
        config, point, seen = self.snapshot.config.grasp, self.selection.point, self.seen
        if point is None:
            is_under = is_covered(item, seen, self.selection.config)
            return config.covered_cost * is_under + config.hidden_cost * seen.is_partly_hidden(item)
        # A mask may hold two objects, of which the one at the point is meant.
        sameness = np.log(seen.sameness(item, point, grasps.positions) + 1e-3)
        distances = np.linalg.norm(grasps.positions - point, axis=1) * (1 + 3 * len(self.failed))
        return config.distance_cost * distances - config.sameness_weight * sameness
