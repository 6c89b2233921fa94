"""All that a plan is made from. Nothing in it changes, so planning can go on beside the frames."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from policy_core.pick.config import PickConfig
from policy_core.pick.grasp.poses import thinned
from policy_core.pick.plan.obstacles import Obstacles, forearm_spheres, hand_spheres, swept
from policy_core.pick.plan.paths import Paths
from policy_core.pick.plan.reach import Reach
from policy_core.pick.scene.model import Scene
from policy_core.pick.scene.robot_body import RobotBody
from policy_core.pick.scene.view import View
from policy_core.pick.segment.objects import SceneObject

_WIDE = (144, 0.009)  # Pixels, and metres for each, of the view in which paths are checked.
_RAISED = 0.02  # Metres. Far from the objects the table reads less true.
_VOXEL = 0.007


@dataclass(frozen=True, eq=False)
class Snapshot:
    view: View
    wide: View
    body: RobotBody
    start: RobotBody
    """At the request's first frame."""
    offset: np.ndarray
    config: PickConfig

    @staticmethod
    def of(scene: Scene, point: np.ndarray, start: RobotBody, config: PickConfig) -> Snapshot:
        views = scene.view_at(point), scene.view_at(point, *_WIDE)
        return Snapshot(*views, scene.body, start, scene.calibration.offset, config)

    @cached_property
    def reach(self) -> Reach:
        return Reach(self.start, self.body, self.offset, self.config)

    def paths(self, item: SceneObject | None = None) -> Paths:
        """For a hand that will hold this object."""
        others = self._obstacles
        if item is not None:
            own = np.insert(thinned(item.points, _VOXEL), 3, 0, axis=1)
            others = others.without(own, self.config.plan.own_margin)
        return Paths(
            self.body, self.start.grip, self._obstacles, others, self.reach, self.wide, self.config
        )

    @cached_property
    def _obstacles(self) -> Obstacles:
        """What already touches the arm, such as its cable, is taken to be a part of it."""
        body, table = self.body, self.view.table
        points = np.concatenate([each.cloud[each.is_solid] for each in (self.view, self.wide)])
        spheres = swept(hand_spheres(body.hand, body.finger_gap), body.grip.matrix[None])
        if body.base is not None and body.joints is not None:
            spheres = np.vstack([spheres, forearm_spheres(body.joints[None], body.base)])
        points = thinned(points[points[:, 2] > table + _RAISED], _VOXEL)
        return Obstacles(points, table).without(spheres, self.config.plan.headroom)
