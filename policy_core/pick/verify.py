"""The verify stage: whether the depth bears out the plan, and then what the fingers report."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from policy_core.pick.config import PickConfig, VerifyConfig
from policy_core.pick.plan.obstacles import hand_spheres, swept
from policy_core.pick.plan.packing import Packing
from policy_core.pick.plan.paths import backed_off
from policy_core.pick.plan.placement import Placement
from policy_core.pick.plan.planner import Plan
from policy_core.pick.scene.memory import DepthMemory
from policy_core.pick.scene.object_shape import ObjectShape
from policy_core.pick.scene.view import View
from policy_core.pick.segment.objects import SceneObject
from policy_core.pick.segment.stacking import lies_on
from policy_core.pick.select import Selection
from policy_core.pick.terms import Kind
from policy_core.reasons import Reason

_SHIFTS = np.mgrid[-5:6, -5:6, :1].reshape(3, -1).T * 0.006
"""Metres from the place, at which the object is sought."""
_LANDMARKS = 6  # Other objects, by which a camera that is knocked is told from a moved target.
_POINTS = 120  # Of each object.


class Shares(NamedTuple):
    """Of the points that the last frames have read. All are 0 if those are too few."""

    still: float = 0.0
    through: float = 0.0
    is_read: bool = False


class Fate(NamedTuple):
    """Of a surface, since the hand began to rise."""

    stayed: float = 0.0
    """The share of it that shows where it stood."""
    is_gone: bool = False
    is_carried: bool = False
    """It shows where the hand would have taken it, in space that was empty."""


class Witness:
    """Some points of a surface, and whether the last few frames still show them."""

    def __init__(self, points: np.ndarray, view: View, config: VerifyConfig) -> None:
        self._config, heights = config, points[:, 2] - view.table
        self.points = points[heights > config.lowest_point]
        # A low point must not be matched by the table behind it.
        eye = view.camera.eye - self.points
        gaps = (
            (self.points[:, 2] - view.table)
            * np.linalg.norm(eye, axis=1)
            / np.maximum(eye[:, 2], 0.05)
        )
        self._tolerances = np.minimum(config.same_surface, gaps / 2)
        self._counts: deque[np.ndarray] = deque(maxlen=config.frames_to_confirm)

    def see(self, memory: DepthMemory, which: np.ndarray | slice = slice(None)) -> Shares:
        beyond = memory.latest_beyond(self.points[which])
        is_through = beyond >= self._tolerances[which]
        is_still = ~is_through & (beyond > -self._config.same_surface)
        self._counts.append(np.array([is_still.sum(), is_through.sum(), np.isfinite(beyond).sum()]))
        still, through, read = np.sum(self._counts, 0)
        if (
            read < self._config.fewest_readings
            or len(self._counts) < self._config.frames_to_confirm - 1
        ):
            return Shares()
        return Shares(still / read, through / read, True)


class SceneWatch:
    """From the plan until the fingers near the object. `see` takes each frame."""

    def __init__(self, plan: Plan, config: PickConfig) -> None:
        self._config, view, grasp = config.verify, plan.seen.view, plan.motion.grasp.pose
        others = [e for e in plan.seen.objects if e is not plan.item and e.kind != Kind.CLEAR]
        largest = sorted(others, key=lambda each: -len(each.points))[:_LANDMARKS]
        self._target, *self._others = (
            Witness(each.some_points(_POINTS), view, config.verify)
            for each in (plan.item, *largest)
        )
        ends = np.array([grasp.matrix, backed_off(grasp).matrix])
        way = swept(hand_spheres(config.hand, plan.grasp.openings[0]), ends)[:, :3]
        self._free = way[view.beyond(way) > config.verify.near_surface / 3]
        self._intruded_frames = 0

    def see(self, memory: DepthMemory) -> Reason | None:
        """`LOST` says only that the plan no longer holds."""
        config = self._config
        target, *others = (each.see(memory) for each in (self._target, *self._others))
        moved = [each.still < config.gone for each in others if each.is_read]
        have_all_moved = len(moved) >= 2 and np.mean(moved) > config.all_moved
        if have_all_moved and target.still < config.left_behind:
            return Reason.MISCALIBRATED
        beyond = memory.latest_beyond(self._free)
        intruded = ((beyond < 0) & (beyond > -config.near_surface)).sum()
        self._intruded_frames = (self._intruded_frames + 1) * (intruded >= config.intruded_points)
        has_moved = target.still < config.gone < target.through
        return (
            Reason.LOST if has_moved or self._intruded_frames >= config.frames_to_confirm else None
        )


class LiftCheck:
    """Tells what has come up with the hand. `see` takes each frame."""

    def __init__(self, plan: Plan, selection: Selection, config: PickConfig) -> None:
        self._config, self._view, self._item = config.verify, plan.seen.view, plan.item
        self._whole, self._clicked = self._witness(plan.item.some_points(_POINTS)), None
        if selection.point is not None:  # The mask may hold two objects, and the other come up.
            distances = np.linalg.norm(plan.item.points - selection.point, axis=1)
            self._clicked = self._witness(plan.item.points[distances < config.verify.patch])
        riders = (each for each in plan.seen.objects if _may_ride(each, plan, config))
        self._riders = {each: self._witness(each.some_points(_POINTS)) for each in riders}
        self._has_risen, self._doubts = False, 0

    @property
    def is_confirmed(self) -> bool:
        """The object has been seen to leave its spot, or seen in the hand."""
        return self._has_risen and not self._doubts

    def see(self, memory: DepthMemory, lift: np.ndarray) -> Reason | None:
        """`lift` is the hand's move since the fingers closed."""
        if lift[2] < self._config.clear_of_origin:
            return None
        reason = self._doubt(memory, lift)
        self._doubts = (self._doubts + 1) * bool(reason)
        return reason if self._doubts >= self._config.frames_to_doubt else None

    def _doubt(self, memory: DepthMemory, lift: np.ndarray) -> Reason | None:
        config, item = self._config, self._item
        whole = self._fate(item, self._whole, memory, lift)
        clicked = self._fate(item, self._clicked, memory, lift) if self._clicked else Fate()
        riders = [self._fate(*each, memory, lift) for each in self._riders.items()]
        self._has_risen |= whole.is_gone or whole.is_carried
        if whole.stayed > config.left_behind:
            return Reason.NOT_LIFTED
        has_rider = any(each.is_gone and each.is_carried for each in riders)
        return (
            Reason.WRONG_OBJECT if has_rider or clicked.stayed > config.patch_left_behind else None
        )

    def _fate(
        self, item: SceneObject, witness: Witness, memory: DepthMemory, lift: np.ndarray
    ) -> Fate:
        config, points = self._config, witness.points + lift
        shares = witness.see(memory, ~self._may_be_replaced(item, witness.points, lift))
        beyond = memory.latest_beyond(points[self._view.beyond(points) > 2 * config.same_surface])
        matched = int((np.abs(beyond) < 1.5 * config.same_surface).sum())
        needed = max(config.fewest_readings / 2, config.carried * int(np.isfinite(beyond).sum()))
        is_gone = shares.is_read and shares.still < config.gone
        return Fate(shares.still * (matched < needed), is_gone, matched >= needed)

    def _may_be_replaced(
        self, item: SceneObject, points: np.ndarray, lift: np.ndarray
    ) -> np.ndarray:
        """An upright side shows the same whether it has risen or not, and it may go on down
        behind another object."""
        view, near, below = self._view, self._config.same_surface, points - lift
        step = np.array([0, 0, 1.5 * near])
        along = np.minimum(item.distances(points + step), item.distances(points - step))
        may_go_on = (below[:, 2] > view.table - near) & (view.beyond(below) < near)
        return (item.distances(below) < near) | ((along < 0.75 * near) & may_go_on)

    def _witness(self, points: np.ndarray) -> Witness:
        return Witness(points, self._view, self._config)


def _may_ride(other: SceneObject, plan: Plan, config: PickConfig) -> bool:
    """Anything else that moves with the hand is a part of the object that its mask missed."""
    if other is plan.item or plan.seen.togetherness(other, plan.item) > config.select.apart:
        return False
    is_pinched = plan.grasp.pinched(other.points, config.hand, config.verify.same_surface).any()
    return bool(is_pinched or lies_on(other, plan.item, config.select))


def check_release(
    view: View, placement: Placement, foot: np.ndarray, config: VerifyConfig
) -> Reason | None:
    """In a region an object may roll or tip over, and still be where it is wanted."""
    doubt = check_place(view, placement.shape, foot, config)
    if doubt is None or not isinstance(placement, Packing):
        return doubt
    points, region = view.cloud[view.is_solid], placement.region
    points = points[(region.outside(points) < 0) & (points[:, 2] > foot[2] + config.same_surface)]
    is_new = placement.view.beyond(points) > 1.5 * config.same_surface
    area = is_new.sum() * view.camera.pixel**2 / np.sin(view.camera.pitch)
    return None if area > config.arrived * placement.shape.area else doubt


def check_place(
    view: View, shape: ObjectShape, foot: np.ndarray, config: VerifyConfig
) -> Reason | None:
    """Whether this view shows the object with its foot here."""
    distances = np.linalg.norm(_SHIFTS, axis=1)
    seen, through = shape.match(view, foot + _SHIFTS, 0.4 * shape.height)
    best = np.argmax(seen - through - config.shift_cost * distances)
    if seen[best] >= config.least_seen and through[best] <= config.most_seen_through * seen[best]:
        error = max(distances[best], _error_of_whole(view.points - foot, shape, config))
        return None if error <= config.placed else Reason.NOT_PLACED
    return (
        Reason.NOT_PLACED
        if through[distances.argmin()] >= config.least_seen
        else Reason.PLACING_UNSEEN
    )


def _error_of_whole(points: np.ndarray, shape: ObjectShape, config: VerifyConfig) -> float:
    """How far the middle of a long object lies from the place, which is the points' origin.

    The mask may have held only a part of it, and a part matches anywhere along its length. So this
    takes all the points that are joined to that part.
    """
    heights, above = points[:, 2], shape.config.above_support
    points = points[(heights > max(above, shape.height / 2)) & (heights < shape.height + above)]
    if not (is_own := shape.outside(points) < 0).any():
        return 0.0
    tree = KDTree(points)
    labels = connected_components(tree.sparse_distance_matrix(tree, config.link))[1]
    whole = points[np.isin(labels, labels[is_own]), :2]
    sizes, axes = np.linalg.svd(whole - whole.mean(0), full_matrices=False)[1:]
    if len(sizes) < 2 or sizes[0] < config.elongation * sizes[1]:
        return 0.0
    # The part of it that is this high lay off its middle by as much before.
    before = shape.points[shape.points[:, 2] > max(above, shape.height / 2), :2] @ axes[0]
    along, usual = whole @ axes[0], (before.min() + before.max()) / 2 if len(before) else 0
    return float(abs((along.min() + along.max()) / 2 - usual))
