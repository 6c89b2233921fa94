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
    """To the pregrasp pose."""
    grasp: Keyframe
    lift: Keyframe
    carry: list[Keyframe]
    set_down: list[Keyframe]
    retreat: list[Keyframe]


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
        return min(height + config.headroom, self.reach.ceiling - config.under_ceiling)

    def _top_of_unseen(self, start: np.ndarray, end: np.ndarray) -> float:
        """How high an object could stand unseen on the way between two points. The ends are left
        out, since the object and the hand hide their own ground."""
        config, table, length = self.config.plan, self.wide.table, np.hypot(*(end - start)[:2])
        metres = np.arange(config.corridor, length - config.corridor / 2, _UNSEEN_STEP)
        heights = table + np.arange(_UNSEEN_STEP, config.tallest_hidden, _UNSEEN_STEP)
        points = np.repeat(
            (start + np.outer(metres / max(length, 1e-6), end - start))[:, None], len(heights), 1
        )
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
        radius = float(np.hypot(*(item.points - grasp.position)[:, :2].T).max())
        lift = config.lift + config.droop * max(radius - config.lift / 2, 0)
        height = min(grasp.position[2] + lift, self.reach.ceiling - config.under_ceiling)
        if shift is None:
            return Motion(
                reach, closing, Keyframe("lift", at_height(grasp, height), LIFTING_LEAD), [], [], []
            )
        place, hang = Pose(shift) @ grasp, grasp.position[2] - item.foot[2]
        height = max(height, self.crossing(grasp, place, self.others, hang, radius))
        preplace = raised(place, config.above_place)
        carry = [
            *self.between(at_height(grasp, height), preplace, height),
            Keyframe("preplace", preplace, tolerance=config.lined_up),
        ]
        set_down = Keyframe("place", place, APPROACH_LEAD, config.exact, config.creep)
        away, top = backed_off(place), item.top + shift[2] + self.body.hand.opening
        way_home = max(away.position[2], top, self.crossing(away, self.home, self.others))
        way_home = min(way_home, self.reach.ceiling - config.under_ceiling)
        retreat = [
            Keyframe("retreat", away, LIFTING_LEAD),
            Keyframe("clear", at_height(away, way_home)),
        ]
        return Motion(
            reach,
            closing,
            Keyframe("lift", at_height(grasp, height), LIFTING_LEAD),
            carry,
            [set_down],
            retreat,
        )

    def is_clear(self, motion: Motion, item: SceneObject, opening: float) -> bool:
        """The last stretch to the object is checked elsewhere, with the hand's true shape."""
        config, grasp = self.config.plan, motion.grasp.pose
        spheres = hand_spheres(self.body.hand, opening)
        reach = along([self.body.grip, *(each.pose for each in motion.reach)])
        if self.everything.clearance(swept(spheres, reach)) < config.margin:
            return False
        loaded = along(
            [grasp, *(each.pose for each in (motion.lift, *motion.carry, *motion.set_down))]
        )
        housing = spheres[spheres[:, 2] < self.body.hand.palm_z]
        if self.others.clearance(swept(housing, loaded)) < 0:
            return False
        if motion.carry:
            held = np.insert(grasp.inverse().apply(item.some_points(40)), 3, 0, axis=1)
            crossing = along([motion.lift.pose, *(each.pose for each in motion.carry)])
            if self.others.clearance(swept(held, crossing)) < config.margin:
                return False
            leaving = along(
                [
                    *(each.pose for each in motion.retreat),
                    at_height(
                        self.home, max(self.home.position[2], motion.retreat[-1].pose.position[2])
                    ),
                ]
            )
            if self.others.clearance(swept(spheres, leaving)) < 0:
                return False
            loaded = np.concatenate([loaded, leaving])
        return self.arm_is_clear(
            np.concatenate([reach, along([motion.reach[-1].pose, grasp]), loaded[::2]])
        )

    def arm_is_clear(self, grips: np.ndarray) -> bool:
        joints, is_within = self.reach.joints(grips, in_turn=True)
        if joints is None or self.body.base is None:
            return True
        return (
            bool(is_within.all())
            and self.others.clearance(forearm_spheres(joints, self.body.base)) > 0
        )
