"""Chooses an object, its grasp, its path and its place together, or says why there are none."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from policy_core.pick.grasp.poses import STANDOFF, Grasps
from policy_core.pick.grasp.proposals import Limits
from policy_core.pick.grasp.search import Choice, FindGrasps, Scored, best_of
from policy_core.pick.plan.costs import GraspCosts
from policy_core.pick.plan.neighbours import Neighbours
from policy_core.pick.plan.packing import Packing
from policy_core.pick.plan.paths import Motion
from policy_core.pick.plan.placement import Placement
from policy_core.pick.plan.refusals import refusal_at_sight, why_no_grasp
from policy_core.pick.plan.snapshot import Snapshot
from policy_core.pick.segment.objects import SceneObject, Segmentation
from policy_core.pick.select import Selection
from policy_core.reasons import Reason


@dataclass(frozen=True, eq=False)
class Plan:
    seen: Segmentation
    offset: np.ndarray
    """The calibration offset with which it was made."""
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
    """Why each object that was considered cannot be picked, or None if it has a grasp."""


class Planner:
    """For one snapshot. `failed` are the grasps that were tried in vain."""

    def __init__(
        self,
        snapshot: Snapshot,
        seen: Segmentation,
        selection: Selection,
        openings: tuple[float, ...],
        failed: Sequence[Grasps],
        placement_of: Callable[[SceneObject], Placement] | None,
    ) -> None:
        self._snapshot, self._seen, self._selection = snapshot, seen, selection
        self._config = config = snapshot.config
        self._costs = GraspCosts(snapshot, seen, selection, failed, placement_of is not None)
        clearance, floor = config.grasp.fingertip_clearance, snapshot.reach.floor
        self._limits = Limits(config.hand, openings, seen.view.table, clearance, floor)
        self._paths_for, self._spots_at = cache(snapshot.paths), cache(_spots_at)
        self._neighbours = cache(partial(Neighbours, config=config))
        self._placement_of = cache(placement_of) if placement_of else None
        self._judged: dict[SceneObject, Reason | None] = {}

    def solve(self, find_grasps: FindGrasps) -> Outcome:
        seen, judged, config = self._seen, self._judged, self._config.grasp
        candidates = self._candidates()
        if isinstance(candidates, Reason):
            return Outcome(seen, refusal=candidates)
        for each in sorted(candidates, key=lambda each: -each.top):
            judged[each] = refusal_at_sight(each, seen, self._selection, self._snapshot)
        hopeful = [each for each, reason in judged.items() if reason is None]
        for first in range(0, len(hopeful), config.most_objects):
            some = hopeful[first : first + config.most_objects]
            if plan := self._first_feasible(find_grasps(seen, some, self._limits, self._costs)):
                return Outcome(seen, plan, None, plan.item, judged)
        item = hopeful[0] if hopeful else max(judged, key=lambda each: len(each.points))
        if judged[item] is Reason.NO_GRASP:
            alone = find_grasps(seen.alone(item), [item], self._limits, _no_costs)
            is_crowded = bool(best_of(alone, 1, config.sure_chance, config))
            judged[item] = why_no_grasp(item, seen, is_crowded, self._limits, self._config)
        return Outcome(seen, None, judged[item], item, judged)

    def carry(self, held: Plan) -> Outcome:
        """For the object that an earlier plan has lifted."""
        assert self._placement_of is not None
        item = held.item
        paths, placement = self._paths_for(item), self._placement_of(item)
        spot = self._first_spot(item, held.grasp, placement)
        if not isinstance(spot, Reason):
            motion = paths.onwards(held.motion, item, self._shift(item, spot))
            if paths.is_clear(motion, item, held.grasp.openings[0]):
                plan = replace(held, motion=motion, placement=placement, spot=spot)
                return Outcome(self._seen, plan, None, item)
        return Outcome(self._seen, None, spot if isinstance(spot, Reason) else Reason.NO_PATH, item)

    def _candidates(self) -> list[SceneObject] | Reason:
        found = self._selection.candidates(self._seen)
        if isinstance(found, Reason) or self._selection.point is not None:
            return found
        # What lies out of range is the robot's mount, or the room.
        in_range = [each for each in found if self._snapshot.reach.is_in_range(each.foot)]
        return in_range or Reason.TABLE_EMPTY

    def _first_feasible(self, found: list[Scored]) -> Plan | None:
        """Each object that has no plan is left with the reason of its best grasp."""
        config, judged = self._config.grasp, self._judged
        judged |= {each.item: self._costs.refusal(each) for each in found}
        while untried := [each for each in found if judged[each.item] is None]:
            for choice in best_of(untried, config.checked, config.least_chance, config):
                item, result = choice.scored.item, self._plan_for(choice)
                if isinstance(result, Plan):
                    judged[item] = None
                    return result
                judged[item] = judged[item] or result
        return None

    def _plan_for(self, choice: Choice) -> Plan | Reason:
        (scored, row), snapshot = choice, self._snapshot
        grasp, is_reached = snapshot.reach.oriented(scored.grasps[row : row + 1])
        item, spot, shift = scored.item, None, None
        placement = self._placement_of(item) if self._placement_of else None
        if placement is not None and not self._spots_at(placement):
            return placement.refusal or Reason.PLACE_UNSEEN
        if not is_reached[0] or self._meets_neighbour(item, grasp):
            return Reason.NO_ROOM if is_reached[0] else Reason.NO_PATH
        if placement is not None:
            if isinstance(found := self._first_spot(item, grasp, placement), Reason):
                return found
            spot, shift = found, self._shift(item, found)
        paths, chance = self._paths_for(item), scored.chances[row]
        motion = paths.motion(item, grasp.pose(0), shift, self._creep(grasp, item, chance))
        if not paths.is_clear(motion, item, grasp.openings[0]):
            return Reason.NO_PATH  # The next spot would have much the same path.
        return Plan(self._seen, snapshot.offset, item, grasp, chance, motion, placement, spot)

    def _first_spot(
        self, item: SceneObject, grasp: Grasps, placement: Placement
    ) -> np.ndarray | Reason:
        """At which the hand has room, or else why it has none at the best.

        In a region, one with room to spare comes first, and otherwise the least tight.
        """
        reason, tight = None, dict[int, np.ndarray]()
        for spot in self._spots_at(placement):
            shift = self._shift(item, spot)
            if refusal := self._at_place(item, grasp, placement, shift):
                reason = reason or refusal
                continue
            near = isinstance(placement, Packing) and self._tightness(item, grasp, placement, shift)
            if near < self._config.place.fewest_points:
                return spot
            tight.setdefault(near, spot)
        return tight[min(tight)] if tight else reason or placement.refusal or Reason.PLACE_UNSEEN

    def _shift(self, item: SceneObject, spot: np.ndarray) -> np.ndarray:
        return spot - item.foot + (0, 0, self._config.place.set_down)

    def _meets_neighbour(self, item: SceneObject, grasp: Grasps) -> bool:
        config, others = self._config, self._seen.view.cloud[self._seen.is_raised & ~item.mask]
        contacts = grasp.collisions(others, config.hand, config.plan.margin)[0]
        return bool(contacts > config.plan.most_contacts)

    def _at_place(
        self, item: SceneObject, grasp: Grasps, placement: Placement, shift: np.ndarray
    ) -> Reason | None:
        """Why the hand, by its true shape, cannot set the object down and open there."""
        config, reach = self._config, self._snapshot.reach
        there = replace(grasp, positions=grasp.positions + shift)
        if self._costs.is_outside(there)[0]:
            return Reason.PLACE_OUTSIDE_WORKSPACE
        low, high = reach.floor - config.place.most_fall, reach.ceiling - config.plan.above_place
        if not low <= there.positions[0, 2] <= high:
            return Reason.PLACE_BEYOND_LIMITS
        is_hit = self._in_hands_way(item, there, placement, shift) >= config.place.fewest_points
        return Reason.PLACE_NO_ROOM if is_hit else None

    def _in_hands_way(
        self, item: SceneObject, there: Grasps, placement: Placement, shift: np.ndarray
    ) -> int:
        """Seen points. The fingers come down shut, and sweep all the space between as they open."""
        config, points = self._config, self._neighbours(item, placement.view).seen
        points = points[points[:, 2] > item.foot[2] + shift[2] + config.place.level]
        hits = there.collisions(points, config.hand)[0] + there.pinched(points, config.hand).sum()
        return int(hits)

    def _tightness(
        self, item: SceneObject, grasp: Grasps, placement: Placement, shift: np.ndarray
    ) -> int:
        """Points on which the hand could land: of taller neighbours, seen or not, and of whatever
        the open fingers only just miss."""
        config, there = self._config, replace(grasp, positions=grasp.positions + shift)
        points = self._neighbours(item, placement.view).supposed
        points = points[points[:, 2] > there.positions[0, 2]]
        taller = int(there.collisions(points, config.hand, config.place.spare_room)[0])
        wider = replace(there, openings=there.openings + 2 * config.plan.margin)
        return taller + self._in_hands_way(item, wider, placement, shift)

    def _creep(self, grasp: Grasps, item: SceneObject, chance: float) -> float:
        """Metres before the grasp from which a hand that is a little off could touch something.

        At a doubtful grasp, that may be any hidden part of the object.
        """
        hand, slack, inner = self._config.hand, self._config.plan.creep, grasp.openings[0] / 2
        (x,), (y,), (z,) = grasp.local(self._seen.solid)
        is_near = (np.abs(y) < hand.finger_width / 2 + slack) & (z > -STANDOFF)
        is_near &= np.abs(x) < inner + hand.finger_thickness + slack
        is_near &= np.abs(x) > inner - 1.5 * slack
        above_table = grasp.positions[0, 2] - grasp.lowest(hand)[0][0] - self._seen.view.table
        contact = (hand.fingertip_reach - z[is_near]).max(initial=-above_table)
        if chance < self._config.plan.good_enough:
            contact = max(contact, hand.fingertip_reach - grasp.local(item.points)[2].min())
        return float(np.clip(contact + slack, slack, STANDOFF))


def _spots_at(placement: Placement) -> list[np.ndarray]:
    return list(placement.spots())


def _no_costs(item: SceneObject, grasps: Grasps) -> np.ndarray:
    return np.zeros(len(grasps))
