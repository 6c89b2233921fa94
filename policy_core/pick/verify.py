"""The verify stage: whether the depth bears out the plan, and then what the fingers report."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from policy_core.pick.config import PickConfig, VerifyConfig
from policy_core.pick.plan.obstacles import hand_spheres, swept
from policy_core.pick.plan.paths import backed_off
from policy_core.pick.plan.planner import Plan
from policy_core.pick.scene.memory import DepthMemory
from policy_core.pick.scene.object_shape import ObjectShape
from policy_core.pick.scene.view import View
from policy_core.pick.segment.objects import SceneObject, Segmentation
from policy_core.pick.select import lies_on
from policy_core.pick.terms import Kind
from policy_core.reasons import Reason

_SHIFTS = np.mgrid[-5:6, -5:6, :1].reshape(3, -1).T * 0.006
"""Metres from the place, at which the object is sought."""
_POINTS = 120  # Of each object.


class Shares(NamedTuple):
    """Of the points that the last frames have read. All are 0 if those are too few."""

    still: float = 0.0
    through: float = 0.0
    is_read: bool = False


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

    def __init__(self, plan: Plan, seen: Segmentation, config: PickConfig) -> None:
        self._config, view = config.verify, seen.view
        others = sorted(
            (each for each in seen.objects if each is not plan.item and each.kind != Kind.CLEAR),
            key=lambda each: -len(each.points),
        )
        self._target, *self._others = (
            Witness(each.some_points(_POINTS), view, config.verify)
            for each in (plan.item, *others[:6])
        )
        grasp = plan.motion.grasp.pose
        way = swept(
            hand_spheres(config.hand, plan.grasp.openings[0]),
            np.array([grasp.matrix, backed_off(grasp).matrix]),
        )[:, :3]
        self._free = way[view.beyond(way) > config.verify.near_surface / 3]
        self._intruded_frames = 0

    def see(self, memory: DepthMemory) -> Reason | None:
        """`LOST` says only that the plan no longer holds."""
        config = self._config
        target, *others = (each.see(memory) for each in (self._target, *self._others))
        moved = [each.still < config.gone for each in others if each.is_read]
        has_moved = target.is_read and target.still < config.gone and target.through > config.gone
        if (
            len(moved) >= 2
            and np.mean(moved) > config.all_moved
            and target.still < config.left_behind
        ):
            return Reason.MISCALIBRATED
        beyond = memory.latest_beyond(self._free)
        is_intruded = (
            (beyond < 0) & (beyond > -config.near_surface)
        ).sum() >= config.intruded_points
        self._intruded_frames = (self._intruded_frames + 1) * is_intruded
        return (
            Reason.LOST if has_moved or self._intruded_frames >= config.frames_to_confirm else None
        )


class LiftCheck:
    """Tells what has come up with the hand. `point` is the operator's, if there is one."""

    def __init__(
        self, plan: Plan, seen: Segmentation, point: np.ndarray | None, config: PickConfig
    ) -> None:
        self._config, self._view, self._item = config.verify, seen.view, plan.item
        riders = [each for each in seen.objects if self._may_ride(each, plan, seen, config)]
        self._witnesses = [
            (each, Witness(each.some_points(_POINTS), seen.view, config.verify))
            for each in (plan.item, *riders)
        ]
        if point is not None:  # The mask may have held two objects, of which the other came up.
            near = plan.item.points[
                np.linalg.norm(plan.item.points - point, axis=1) < config.verify.patch
            ]
            self._witnesses.insert(1, (plan.item, Witness(near, seen.view, config.verify)))
        self.is_confirmed = False
        """The object has been seen to leave its spot, or seen in the hand."""

    def see(self, memory: DepthMemory, lift: np.ndarray) -> Reason | None:
        """`lift` is the hand's move since the fingers closed."""
        config, stays, has_rider = self._config, list[bool](), False
        for item, witness in self._witnesses:
            # An upright side shows the same, whether it has risen or not.
            shares = witness.see(
                memory, item.distances(witness.points - lift) > config.same_surface
            )
            is_gone, is_carried = (
                shares.is_read and shares.still < config.gone,
                self._is_carried(witness, memory, lift),
            )
            if item is not self._item:
                has_rider |= is_gone and is_carried
                continue
            if not stays:
                self.is_confirmed |= is_gone or is_carried
            stays.append(
                shares.still > (config.patch_left_behind if stays else config.left_behind)
                and not is_carried
            )
        if has_rider or (any(stays[1:]) and not stays[0]):
            return Reason.WRONG_OBJECT
        return Reason.NOT_LIFTED if stays[0] else None

    def _is_carried(self, witness: Witness, memory: DepthMemory, lift: np.ndarray) -> bool:
        """Whether it shows where the hand would have taken it, in space that was empty."""
        config, points = self._config, witness.points + lift
        beyond = memory.latest_beyond(points[self._view.beyond(points) > 2 * config.same_surface])
        matched = (np.abs(beyond) < 1.5 * config.same_surface).sum()
        return bool(
            matched >= max(config.fewest_readings / 2, config.carried * np.isfinite(beyond).sum())
        )

    @staticmethod
    def _may_ride(other: SceneObject, plan: Plan, seen: Segmentation, config: PickConfig) -> bool:
        """Anything else that moves with the hand is a part of the object that its mask missed."""
        if other is plan.item or seen.togetherness(other, plan.item) > config.select.apart:
            return False
        is_pinched = plan.grasp.pinched(other.points, config.hand, config.verify.same_surface).any()
        return bool(
            is_pinched
            or (other.foot[2] > plan.item.foot[2] and lies_on(other, plan.item, config.select))
        )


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
