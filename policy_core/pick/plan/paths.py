"""Lays out the keyframes of a pick, and checks the hand, the arm and the object along them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from policy_core.geometry.pose import Pose
from policy_core.pick.config import PickConfig
from policy_core.pick.grasp.poses import STANDOFF
from policy_core.pick.plan.keyframes import APPROACH_LEAD, LIFTING_LEAD, Keyframe
from policy_core.pick.plan.obstacles import Obstacles, forearm_spheres, hand_spheres, swept
from policy_core.pick.plan.reach import Reach, along
from policy_core.pick.plan.transfer import transfer_heights
from policy_core.pick.scene.robot_body import RobotBody
from policy_core.pick.scene.view import View
from policy_core.pick.segment.objects import SceneObject

_STEP = 0.025  # Metres between the points at which a way is tested.


class Motion(NamedTuple):
    """The last three are empty without a place."""

    reach: list[Keyframe]
    """To the pregrasp pose. It is empty if the hand already holds the object."""
    grasp: Keyframe
    lift: Keyframe
    """To where the object is held, or can surely be seen."""
    carry: list[Keyframe]
    """The first is straight above the grasp, and may be lower than the lift."""
    set_down: list[Keyframe]
    retreat: list[Keyframe]

    @property
    def to_goal(self) -> list[Keyframe]:
        """As far as the lift, or the place."""
        taking = [*self.reach, self.grasp] if self.reach else []
        return [*taking, *(self.carry or [self.lift]), *self.set_down]

    def placing_shifted(self, metres: np.ndarray) -> Motion:
        carry, set_down, retreat = (
            [each._replace(pose=Pose(metres) @ each.pose) for each in part]
            for part in (self.carry[1:], self.set_down, self.retreat)
        )
        return self._replace(carry=[self.carry[0], *carry], set_down=set_down, retreat=retreat)


def raised(pose: Pose, metres: float) -> Pose:
    return Pose(np.array([0, 0, metres])) @ pose


def at_height(pose: Pose, height: float) -> Pose:
    return raised(pose, height - pose.position[2])


def backed_off(pose: Pose) -> Pose:
    return pose @ Pose(np.array([0, 0, -STANDOFF]))


@dataclass(frozen=True, eq=False)
class Paths:
    """`everything` holds the object, and `others` does not."""

    body: RobotBody
    home: Pose
    everything: Obstacles
    others: Obstacles
    reach: Reach
    wide: View
    config: PickConfig

    def crossing(
        self, start: Pose, end: Pose, obstacles: Obstacles, hang: float = 0, radius: float = 0
    ) -> float:
        """The height at which the hand passes over all between two poses, with anything that hangs
        this far below it and reaches this far round it."""
        config, hand = self.config.plan, self.body.hand
        spheres = swept(hand_spheres(hand, hand.opening), np.array([start.matrix, end.matrix]))
        below = np.repeat([start.position[2], end.position[2]], len(spheres) // 2) - spheres[:, 2]
        ends, drop = (start.position, end.position), (below + spheres[:, 3]).max()
        height = obstacles.tallest(*ends, config.corridor) + drop
        if hang:
            height = max(height, obstacles.tallest(*ends, radius + config.carried_margin) + hang)
        height = max(height, self._tops_of_unseen(_steps(*ends)).max() + max(drop, hang))
        return min(height + config.headroom, self._highest)

    def _tops_of_unseen(self, way: np.ndarray) -> np.ndarray:
        """How high an object could stand unseen at each point of a way: it would have to be
        hidden from the table up. The ends are left out, since the object and the hand hide their
        own ground."""
        config, table = self.config.plan, self.wide.table
        points = np.repeat(way[:, None], int(config.tallest_hidden / _STEP), 1)
        points[..., 2] = table + _STEP * np.arange(1, points.shape[1] + 1)
        gone, left = (np.hypot(*(way - way[end])[:, :2].T)[:, None] for end in (0, -1))
        is_between = (gone >= config.corridor) & (left > config.corridor / 2)
        is_hidden = np.logical_and.accumulate(self.wide.is_unseen(points), axis=1) & is_between
        return np.where(is_hidden, points[..., 2], table).max(1)

    def between(self, start: Pose, end: Pose, height: float) -> list[Keyframe]:
        """Up if need be, and across, to above the end."""
        over = [Keyframe("over", at_height(end, max(height, end.position[2])))]
        is_low = start.position[2] < height - self.config.plan.headroom / 2
        return [Keyframe("rise", at_height(start, height))] * bool(is_low) + over

    def motion(
        self, item: SceneObject, grasp: Pose, shift: np.ndarray | None, creep: float
    ) -> Motion:
        """`shift` takes the object to its place."""
        config, start, pregrasp = self.config.plan, self.body.grip, backed_off(grasp)
        reach = self.between(start, pregrasp, self.crossing(start, pregrasp, self.everything))
        reach.append(Keyframe("pregrasp", pregrasp, tolerance=config.lined_up))
        closing = Keyframe("grasp", grasp, APPROACH_LEAD, config.exact, creep)
        height = min(grasp.position[2] + config.lift + self._droop(item, grasp), self._highest)
        lift = Keyframe("lift", at_height(grasp, height), LIFTING_LEAD)
        lifting = Motion(reach, closing, lift, [], [], [])
        if shift is None:
            return lifting
        return self._placing(lifting, item, shift, raised(grasp, config.lift_to_carry))

    def onwards(self, before: Motion, item: SceneObject, shift: np.ndarray) -> Motion:
        """From where the hand now holds the object, which it took with an earlier motion."""
        return self._placing(before._replace(reach=[]), item, shift, self.body.grip)

    def _placing(
        self, lifting: Motion, item: SceneObject, shift: np.ndarray, start: Pose
    ) -> Motion:
        config, grasp = self.config.plan, lifting.grasp.pose
        place = Pose(shift) @ grasp
        unsure, way = self._below_foot(item), _steps(start.position, place.position)
        preplace = raised(place, config.above_place + unsure)
        preplace = at_height(preplace, min(preplace.position[2], self._highest))
        needed, length = self._loaded_heights(way, item, grasp), np.hypot(*(way[-1] - way[0])[:2])
        heights = transfer_heights(needed, length, (start.position[2], preplace.position[2]))
        first, last = np.minimum(heights, self._highest)
        return lifting._replace(
            carry=[
                Keyframe("rise", at_height(start, first), LIFTING_LEAD),
                Keyframe("over", at_height(place, last)),
                Keyframe("preplace", preplace, tolerance=config.lined_up),
            ],
            set_down=[Keyframe("place", place, APPROACH_LEAD, config.exact, config.creep + unsure)],
            retreat=self._retreat(place, item.top + shift[2]),
        )

    def _loaded_heights(self, way: np.ndarray, item: SceneObject, grasp: Pose) -> np.ndarray:
        """The least at each point of a way, for the hand and the object as two sets of columns."""
        config, hand = self.config.plan, self.body.hand
        spheres = swept(hand_spheres(hand, hand.opening), grasp.matrix[None])
        offsets = np.vstack([spheres[:, :3], item.foot]) - grasp.position
        radii = np.append(spheres[:, 3], np.hypot(*(item.points - item.foot)[:, :2].T).max())
        hang = self._droop(item, grasp) + self._below_foot(item)
        drops = np.append(spheres[:, 3], hang) - offsets[:, 2]
        columns = (way[:, None] + offsets).reshape(-1, 3)
        tops = self.others.tops(columns, np.tile(radii + config.carried_margin, len(way)))
        seen = (tops.reshape(len(way), -1) + drops).max(1)
        return np.maximum(seen, self._tops_of_unseen(way) + drops.max()) + config.headroom

    def _below_foot(self, item: SceneObject) -> float:
        """How much further down it may reach: one that seems to stand on another may stand behind
        it."""
        return max(float(item.foot[2]) - self.wide.table, 0)

    def _droop(self, item: SceneObject, grasp: Pose) -> float:
        config = self.config.plan
        return config.droop * max(_radius(item, grasp) - config.lift / 2, 0)

    def is_clear(self, motion: Motion, item: SceneObject, opening: float) -> bool:
        """The last stretch to the object is checked elsewhere, with the hand's true shape."""
        margin, hand = self.config.plan.margin, self.body.hand
        spheres, grasp = hand_spheres(hand, opening), motion.grasp
        first = grasp if motion.reach else Keyframe("held", self.body.grip)
        loaded = _through(first, *(motion.carry or [motion.lift]), *motion.set_down)
        checks = [(self.others, spheres[spheres[:, 2] < hand.palm_z], loaded, 0.0)]
        whole = [loaded[::2]]
        if motion.reach:
            reach = along([self.body.grip, *(each.pose for each in motion.reach)])
            checks.append((self.everything, spheres, reach, margin))
            whole[:0] = reach, _through(motion.reach[-1], grasp)
        if motion.carry:
            held = np.insert(grasp.pose.inverse().apply(item.some_points(40)), 3, 0, axis=1)
            height = max(self.home.position[2], motion.retreat[-1].pose.position[2])
            leaving = _through(*motion.retreat, Keyframe("home", at_height(self.home, height)))
            checks.append((self.others, held, _through(*motion.carry), margin))
            checks.append((self.others, spheres, leaving, 0))
            whole.append(leaving[::2])
        return all(
            obstacles.clearance(swept(shape, poses)) >= least
            for obstacles, shape, poses, least in checks
        ) and self.arm_is_clear(np.concatenate(whole))

    def arm_is_clear(self, grips: np.ndarray) -> bool:
        """Along a path from where the hand is now."""
        joints, is_within = self.reach.joints(grips, in_turn=True)
        if joints is None or self.body.base is None:
            return True
        forearm = forearm_spheres(joints, self.body.base)
        return bool(is_within.all()) and self.others.clearance(forearm) > 0

    def _retreat(self, place: Pose, top: float) -> list[Keyframe]:
        """Out along the fingers, and up until the way home is clear of this top and all else."""
        away, over_top = backed_off(place), top + self.body.hand.opening
        height = max(away.position[2], over_top, self.crossing(away, self.home, self.others))
        clear = at_height(away, min(height, self._highest))
        return [Keyframe("retreat", away, LIFTING_LEAD), Keyframe("clear", clear)]

    @property
    def _highest(self) -> float:
        return self.reach.ceiling - self.config.plan.under_ceiling


def _radius(item: SceneObject, grasp: Pose) -> float:
    return float(np.hypot(*(item.points - grasp.position)[:, :2].T).max())


def _steps(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return np.linspace(start, end, int(np.hypot(*(end - start)[:2]) / _STEP) + 2)


def _through(*keyframes: Keyframe) -> np.ndarray:
    return along([each.pose for each in keyframes])
