"""Chooses an object, its grasp, its path and its place together, or says why there are none."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from scipy import ndimage

from policy_core.pick.grasp.poses import STANDOFF, Grasps
from policy_core.pick.grasp.proposals import Limits
from policy_core.pick.grasp.search import Choice, FindGrasps, Scored, best_of
from policy_core.pick.plan.obstacles import hand_spheres, swept
from policy_core.pick.plan.paths import Motion
from policy_core.pick.plan.placement import Placement
from policy_core.pick.plan.reach import stacked
from policy_core.pick.plan.refusals import refusal_at_sight, why_no_grasp
from policy_core.pick.plan.snapshot import Snapshot
from policy_core.pick.segment.objects import SceneObject, Segmentation
from policy_core.pick.select import Selection, is_covered
from policy_core.reasons import Reason

PlacementOf = Callable[[SceneObject], Placement]


@dataclass(frozen=True, eq=False)
class Plan:
    item: SceneObject
    grasp: Grasps
    """Just the one."""
    chance: float
    motion: Motion
    placement: Placement | None = None
    spot: np.ndarray | None = None
    """Where the object's foot will stand."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """A plan or a refusal, and what they were made from."""

    seen: Segmentation
    plan: Plan | None = None
    refusal: Reason | None = None
    item: SceneObject | None = None
    """The object that either is about."""
    judged: dict[SceneObject, Reason | None] = field(default_factory=dict)
    """Why each object that was considered cannot be picked, or None if it can."""


@dataclass(frozen=True, eq=False)
class Planner:
    snapshot: Snapshot
    seen: Segmentation
    selection: Selection
    find_grasps: FindGrasps
    openings: tuple[float, ...]
    placement_of: PlacementOf | None = None
    failed: Sequence[Grasps] = ()
    """Those that were tried in vain."""

    def solve(self) -> Outcome:
        config, seen = self.snapshot.config, self.seen
        candidates = self.selection.candidates(seen)
        if isinstance(candidates, Reason):
            return Outcome(seen, refusal=candidates)
        if (
            self.selection.point is None
        ):  # What lies out of range is the robot's mount, or the room.
            candidates = [each for each in candidates if self.snapshot.reach.is_in_range(each.foot)]
        if not candidates:
            return Outcome(seen, refusal=Reason.TABLE_EMPTY)
        judged = {
            each: refusal_at_sight(each, seen, self.selection, self.snapshot) for each in candidates
        }
        open_ = sorted(
            (each for each in candidates if judged[each] is None), key=lambda each: -each.top
        )
        for first in range(0, len(open_), config.grasp.most_objects):
            found = self.find_grasps(
                seen, open_[first : first + config.grasp.most_objects], self._limits, self._costs
            )
            if plan := self._first_feasible(found, judged):
                return Outcome(seen, plan, None, plan.item, judged)
        item = open_[0] if open_ else max(candidates, key=lambda each: len(each.points))
        if judged[item] is Reason.NO_GRASP:
            alone = self.find_grasps(
                seen.alone(item), [item], self._limits, lambda _, some: np.zeros(len(some))
            )
            is_crowded = bool(best_of(alone, 1, config.grasp.sure_chance, config.grasp))
            judged[item] = why_no_grasp(item, seen, is_crowded, self._limits, config)
        return Outcome(seen, None, judged[item], item, judged)

    @property
    def _limits(self) -> Limits:
        config, floor = self.snapshot.config, self.snapshot.reach.floor
        return Limits(
            config.hand,
            self.openings,
            self.seen.view.table,
            config.grasp.fingertip_clearance,
            floor,
        )

    def _costs(self, item: SceneObject, grasps: Grasps) -> np.ndarray:
        reach, config, point = self.snapshot.reach, self.snapshot.config.grasp, self.selection.point
        costs = config.tilt_cost * grasps.tilts + config.narrowing_cost * (
            grasps.openings < self.openings[-1]
        )
        costs += config.unseen_cost * self._share_unseen(grasps)
        for other in self.seen.objects:
            if other is not item and item.outside(other.points).min() < self.openings[-1]:
                costs += config.neighbour_cost * (
                    grasps.pinched(other.some_points(300), self._limits.hand).sum(1) > 2
                )
        for tried in self.failed:
            distances = np.linalg.norm(grasps.positions - tried.positions, axis=1)
            alignment = np.square(grasps.rotations[..., 0] @ tried.rotations[0, :, 0])
            costs += (
                config.retry_cost
                * alignment
                * (1 + 2 * np.exp(-distances / config.retry_distance))
                / 3
            )
        if point is None:
            costs += config.covered_cost * is_covered(item, self.seen, self.selection.config)
            costs += config.hidden_cost * is_partly_hidden(item, self.seen)
        else:  # A mask may hold two objects, of which the one at the point is meant.
            costs -= config.sameness_weight * np.log(
                self.seen.sameness(item, point, grasps.positions) + 1e-3
            )
            costs += (
                config.distance_cost
                * (1 + 3 * len(self.failed))
                * np.linalg.norm(grasps.positions - point, axis=1)
            )
        is_out = self._is_outside(grasps) | self._has_no_headroom(grasps)
        is_tilted = ~is_out & (grasps.tilts > config.surely_reached)
        is_out[is_tilted] = ~reach.oriented(grasps[is_tilted])[1]
        return np.where(is_out | (self._share_unseen(grasps) > config.most_unseen), np.inf, costs)

    def _is_outside(self, grasps: Grasps) -> np.ndarray:
        """The safety filter would keep the hand from getting there."""
        ends = np.stack([grasps.positions, grasps.positions - STANDOFF * grasps.rotations[..., 2]])
        return self.snapshot.reach.outside(ends).max(0) > self.snapshot.config.plan.workspace_slack

    def _has_no_headroom(self, grasps: Grasps) -> np.ndarray:
        return (
            grasps.positions[:, 2] + self.snapshot.config.verify.least_lift
            > self.snapshot.reach.ceiling
        )

    def _share_unseen(self, grasps: Grasps) -> np.ndarray:
        """Of the housing and the wrist, in space that the camera has not seen to be free."""
        view, hand = self.snapshot.wide, self.snapshot.config.hand
        spheres = hand_spheres(hand, hand.opening)
        centres = swept(
            spheres[spheres[:, 2] < hand.palm_z], stacked(grasps.positions, grasps.rotations)
        )[:, :3]
        is_low = centres[:, 2] < view.table + self.snapshot.config.plan.tallest_hidden
        return (view.is_unseen(centres) & is_low).reshape(len(grasps), -1).mean(1)

    def _first_feasible(
        self, found: list[Scored], judged: dict[SceneObject, Reason | None]
    ) -> Plan | None:
        config = self.snapshot.config.grasp
        for each in found:
            judged[each.item] = self._status(each)
        paths_for, placement_of = (
            cache(self.snapshot.paths),
            self.placement_of and cache(self.placement_of),
        )
        spots_for = cache(lambda each: list(itertools.islice(each.spots(), config.spots_tried)))
        for choice in best_of(found, config.checked, config.least_chance, config):
            item, reason = choice.scored.item, None
            grasp, is_reached = self.snapshot.reach.oriented(
                choice.scored.grasps[choice.row : choice.row + 1]
            )
            placement = placement_of(item) if placement_of else None
            for spot in [None] if placement is None else spots_for(placement):
                shift = (
                    None
                    if spot is None
                    else spot - item.foot + (0, 0, self.snapshot.config.place.set_down)
                )
                reason = (
                    self._at_ends(grasp, item, placement, shift)
                    if is_reached[0]
                    else Reason.OUT_OF_REACH
                )
                if reason is None:
                    motion = paths_for(item).motion(item, grasp.pose(0), shift, self._creep(choice))
                    if paths_for(item).is_clear(motion, item, grasp.openings[0]):
                        judged[item] = None
                        return Plan(
                            item, grasp, choice.scored.chances[choice.row], motion, placement, spot
                        )
                    reason = Reason.NO_PATH
            judged[item] = judged[item] or reason or (placement.refusal if placement else None)
        return None

    def _status(self, scored: Scored) -> Reason | None:
        """Of an object, before any path is tried."""
        is_good = scored.chances >= self.snapshot.config.grasp.least_chance
        if np.isfinite(scored.costs[is_good]).any():
            return None
        if not is_good.any():
            return Reason.NO_GRASP
        good = scored.grasps[is_good]
        if self._is_outside(good).all():
            return Reason.OUTSIDE_WORKSPACE
        if self._has_no_headroom(good).all():
            return Reason.NO_HEADROOM
        return Reason.NO_ROOM if self.snapshot.reach.oriented(good)[1].any() else Reason.NO_GRASP

    def _at_ends(
        self,
        grasp: Grasps,
        item: SceneObject,
        placement: Placement | None,
        shift: np.ndarray | None,
    ) -> Reason | None:
        """What the hand would meet, by its true shape, as it comes to the object or the place."""
        config, reach = self.snapshot.config, self.snapshot.reach
        others = self.seen.view.cloud[self.seen.is_raised & ~item.mask]
        if grasp.collisions(others, config.hand, config.plan.margin)[0] > config.plan.most_contacts:
            return Reason.NO_ROOM
        if placement is None or shift is None:
            return None
        there, view = replace(grasp, positions=grasp.positions + shift), placement.view
        if self._is_outside(there)[0]:
            return Reason.PLACE_OUTSIDE_WORKSPACE
        if (
            not reach.floor - config.place.most_fall
            <= there.positions[0, 2]
            <= reach.ceiling - config.plan.above_place
        ):
            return Reason.PLACE_BEYOND_LIMITS
        points = view.cloud[
            view.is_solid & (view.cloud[..., 2] > item.foot[2] + shift[2] + config.place.level)
        ]
        points = points[item.distances(points) > config.plan.own_margin]
        return (
            Reason.PLACE_NO_ROOM
            if there.collisions(points, config.hand)[0] >= config.place.fewest_points
            else None
        )

    def _creep(self, choice: Choice) -> float:
        """Metres before the grasp from which a hand that is a little off could touch something."""
        config, grasp = self.snapshot.config, choice.scored.grasps[choice.row : choice.row + 1]
        (x,), (y,), (z,) = grasp.local(self.seen.solid)
        hand, slack, inner = config.hand, config.plan.creep, grasp.openings[0] / 2
        is_near = (np.abs(y) < hand.finger_width / 2 + slack) & (
            np.abs(x) < inner + hand.finger_thickness + slack
        )
        is_near &= (np.abs(x) > inner - 1.5 * slack) & (z > -STANDOFF)
        above_table = grasp.positions[0, 2] - grasp.lowest(hand)[0][0] - self.seen.view.table
        contact = (hand.fingertip_reach - z[is_near]).max(initial=-above_table)
        return float(np.clip(contact + slack, slack, STANDOFF))


def is_partly_hidden(item: SceneObject, seen: Segmentation) -> bool:
    """Whether the arm has always hidden what lies beside it, which may be the rest of it."""
    return bool(
        seen.view.is_arm.any()
        and (ndimage.binary_dilation(item.mask, iterations=4) & seen.view.is_arm).any()
    )
