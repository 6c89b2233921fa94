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
from policy_core.pick.scene.robot_body import RobotBody
from policy_core.pick.scene.view import View
from policy_core.pick.segment.objects import SceneObject

_UNSEEN_STEP = 0.025  # Metres between the points at which a way is tested for unseen space.


class Motion(NamedTuple):
    """The last three are empty without a place."""

    reach: list[Keyframe]
    """To the pregrasp pose. It is empty if the hand already holds the object."""
    grasp: Keyframe
    lift: Keyframe
    carry: list[Keyframe]
    set_down: list[Keyframe]
    retreat: list[Keyframe]

    def placing_shifted(self, metres: np.ndarray) -> Motion:
        carry, set_down, retreat = (
            [each._replace(pose=Pose(metres) @ each.pose) for each in part]
            for part in (self.carry, self.set_down, self.retreat)
        )
        return self._replace(carry=carry, set_down=set_down, retreat=retreat)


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
        height = max(height, self._top_of_unseen(*ends) + max(drop, hang))
        return min(height + config.headroom, self._highest)

    def _top_of_unseen(self, start: np.ndarray, end: np.ndarray) -> float:
        """How high an object could stand unseen on the way between two points. The ends are left
        out, since the object and the hand hide their own ground."""
        config, table, length = self.config.plan, self.wide.table, np.hypot(*(end - start)[:2])
        metres = np.arange(config.corridor, length - config.corridor / 2, _UNSEEN_STEP)
        heights = table + np.arange(_UNSEEN_STEP, config.tallest_hidden, _UNSEEN_STEP)
        ground = start + np.outer(metres / max(length, 1e-6), end - start)
        points = np.repeat(ground[:, None], len(heights), 1)
        points[..., 2] = heights
        return float(points[self.wide.is_unseen(points), 2].max(initial=table))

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
        rise = config.lift + config.droop * max(_radius(item, grasp) - config.lift / 2, 0)
        height = min(grasp.position[2] + rise, self._highest)
        lift = Keyframe("lift", at_height(grasp, height), LIFTING_LEAD)
        lifting = Motion(reach, closing, lift, [], [], [])
        return lifting if shift is None else self._placing(lifting, item, shift)

    def onwards(self, before: Motion, item: SceneObject, shift: np.ndarray) -> Motion:
        """From where the hand now holds the object, which it took with an earlier motion."""
        lift = before.lift._replace(pose=self.body.grip)
        return self._placing(before._replace(reach=[], lift=lift), item, shift)

    def _placing(self, lifting: Motion, item: SceneObject, shift: np.ndarray) -> Motion:
        config, grasp, start = self.config.plan, lifting.grasp.pose, lifting.lift.pose
        place, hang = Pose(shift) @ grasp, grasp.position[2] - item.foot[2]
        crossing = self.crossing(start, place, self.others, hang, _radius(item, grasp))
        height = max(start.position[2], crossing)
        lift = lifting.lift._replace(pose=at_height(start, height))
        preplace = Keyframe(
            "preplace", raised(place, config.above_place), tolerance=config.lined_up
        )
        return lifting._replace(
            lift=lift,
            carry=[*self.between(lift.pose, preplace.pose, height), preplace],
            set_down=[Keyframe("place", place, APPROACH_LEAD, config.exact, config.creep)],
            retreat=self._retreat(place, item.top + shift[2]),
        )

    def is_clear(self, motion: Motion, item: SceneObject, opening: float) -> bool:
        """The last stretch to the object is checked elsewhere, with the hand's true shape."""
        margin, hand = self.config.plan.margin, self.body.hand
        spheres, grasp = hand_spheres(hand, opening), motion.grasp
        first = grasp if motion.reach else Keyframe("held", self.body.grip)
        loaded = _through(first, motion.lift, *motion.carry, *motion.set_down)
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
            checks.append((self.others, held, _through(motion.lift, *motion.carry), margin))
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


def _through(*keyframes: Keyframe) -> np.ndarray:
    return along([each.pose for each in keyframes])
