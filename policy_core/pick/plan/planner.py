"""Accepts or refuses the object and its place together, before the arm sets off."""

from __future__ import annotations

import numpy as np

from policy_core.geometry.pose import Pose
from policy_core.pick.config import PickConfig
from policy_core.pick.grasp import TopDownGrasps
from policy_core.pick.plan.placement import Placement
from policy_core.pick.scene.model import Scene
from policy_core.pick.scene.object_shape import ObjectShape
from policy_core.pick.segment import Segmentation
from policy_core.pick.select import TargetTracker
from policy_core.reasons import Reason
from policy_core.runtime.observation import CalibratedFrame

# Stands in for a target that the arm hides, so that a bad place is refused before any sidestep.
_SMALL_OBJECT = np.array([(0.01, 0, 0.02), (0, 0.01, 0.02)])


class Planner:
    """It gives its first answer once the depth is fused: at the fifth frame, or the tenth step."""

    def __init__(
        self,
        scene: Scene,
        grasps: TopDownGrasps,
        placement: Placement | None,
        base: Pose | None,
        config: PickConfig,
    ) -> None:
        self._scene, self._grasps, self._placement = scene, grasps, placement
        self._base, self._config, self._needed = base, config, config.scene.fused_frames
        self.has_passed = False
        self.refusal: Reason | None = None
        self.needs_sidestep = False
        """The arm hides the place, and nothing else is wrong."""
        self._frames, self._good_frames, self._due = 0, 0, self._needed

    @property
    def has_waited(self) -> bool:
        return self._frames >= self._needed

    def wait_for_depth(self) -> None:
        """Give no answer until the frames that were fused so far have been replaced."""
        self._due, self.refusal = self._frames + self._needed - 1, None

    def fuse(self, frame: CalibratedFrame, target: TargetTracker) -> None:
        self._frames += 1
        if not self.has_passed or target.frames < self._needed:
            self._scene.fuse(self._scene.origin, frame)
        if self._placement is not None:
            self._scene.fuse(self._placement.fusion, frame)

    def judge(
        self, target: TargetTracker | None, seen: Segmentation, has_stepped_aside: bool
    ) -> None:
        """`target` is None while the arm hides it."""
        scene, placement = self._scene, self._placement
        if target and target.is_settled and (not self.has_passed or target.frames <= self._needed):
            foot = np.append(target.top[:2], scene.calibration.level + target.base)
            scene.measure_shape(seen.camera, seen.mask, foot)
        if self.has_passed:
            self.refusal = placement.intrusion(scene.shape) if placement and scene.shape else None
        elif self._frames < self._due:
            return
        elif target and target.is_settled and target.frames >= self._needed:
            self._decide(target, has_stepped_aside)
        elif self._frames == self._needed:
            self.refusal = self._of_place_alone(seen.camera.point)

    def outside_workspace(self, grasp: np.ndarray) -> Reason | None:
        """The safety filter would keep the hand from getting there."""
        if (box := self._config.workspace) is None or self._base is None:
            return None
        reasons = (Reason.OUTSIDE_WORKSPACE, Reason.PLACE_OUTSIDE_WORKSPACE)
        for reason, point in zip(reasons, self._ends(grasp), strict=False):
            in_base = self._base.inverse().apply(point)
            outside = np.abs(in_base - np.clip(in_base, box.low, box.high))[:2].max()
            if outside > self._config.plan.workspace_slack:
                return reason
        return None

    def out_of_reach(self, target: np.ndarray) -> Reason | None:
        if self._base is None:
            return None
        config, reasons = self._config.plan, (Reason.OUT_OF_REACH, Reason.PLACE_OUT_OF_REACH)
        for reason, point in zip(reasons, self._ends(target), strict=False):
            distance = np.hypot(*(point - self._base.position)[:2])
            if not config.least_reach <= distance <= config.most_reach:
                return reason
        return None

    def _ends(self, start: np.ndarray) -> list[np.ndarray]:
        return [start] if self._placement is None else [start, self._placement.place]

    def _decide(self, target: TargetTracker, has_stepped_aside: bool) -> None:
        reason = self._grasps.refusal(target) or self._of_place(target)
        self._good_frames = 0 if reason else self._good_frames + 1
        is_behind_arm = self._placement is not None and self._placement.is_behind_arm
        self.needs_sidestep = (
            reason is Reason.PLACE_UNSEEN and is_behind_arm and not has_stepped_aside
        )
        if reason:
            self.refusal = None if self.needs_sidestep else reason
        # A refusal ends with its cause, but not with one lucky frame.
        elif self.refusal is None or self._good_frames >= self._needed:
            self.has_passed, self.refusal = True, None

    def _of_place(self, target: TargetTracker) -> Reason | None:
        placement, shape = self._placement, self._scene.shape
        if placement is None:
            return None
        if shape is None:
            return Reason.TOO_LITTLE_DEPTH
        hang = self._grasps.height(target) - self._scene.calibration.table - target.base
        if reason := placement.refusal(shape, hang):
            return reason
        return None if self._grasps.fits_at(target, placement.room) else Reason.PLACE_NO_ROOM

    def _of_place_alone(self, target: np.ndarray) -> Reason | None:
        placement, config = self._placement, self._config
        if placement is None or np.hypot(*(placement.place - target)[:2]) < config.plan.near_target:
            return None
        reason = placement.refusal(ObjectShape(target, _SMALL_OBJECT, config.scene), 0.0)
        is_unsure = placement.is_behind_arm or reason is Reason.PLACE_BEYOND_LIMITS
        return None if is_unsure else reason
