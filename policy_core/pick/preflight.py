"""Accepts or refuses the object and its place together, before the arm sets off."""

from __future__ import annotations

import numpy as np

from policy_core.gaze import Gaze
from policy_core.observation import Observation
from policy_core.pick.alignment import Alignment
from policy_core.pick.beliefs import TargetBelief
from policy_core.pick.inspection import Inspection
from policy_core.pick.object_shape import ObjectShape
from policy_core.pick.reach import Reach
from policy_core.pick.reasons import Doubt
from policy_core.pick.refusals import LEAST_ROOM, chance_of_room, grasp_point, of_object
from policy_core.pick.survey import FRAMES, Survey
from policy_core.pick.terms import HEADINGS

# Stands in for a target that the arm hides, so that a bad place is refused before any sidestep.
_SMALL_OBJECT = np.array([(0.01, 0, 0.02), (0, 0.01, 0.02)])
_NEAR_TARGET = 0.1  # Metres, within which that hidden target may be what occupies the place.


class Preflight:
    """It gives its first answer at the fifth frame, which is the tenth step."""

    def __init__(self, inspection: Inspection, alignment: Alignment, reach: Reach) -> None:
        self._inspection, self._alignment, self._reach = inspection, alignment, reach
        self.has_passed = False
        self.refusal: Doubt | None = None
        self.needs_sidestep = False
        """The arm hides the place, and nothing else is wrong."""
        self._frames = self._good_frames = 0
        self._due = FRAMES

    @property
    def has_waited(self) -> bool:
        return self._frames >= FRAMES

    def wait(self, frames: int) -> None:
        """Give no answer until the depth has been fused over this many more frames."""
        self._due, self.refusal = self._frames + frames, None

    def look_again_at(self, point: np.ndarray) -> None:
        """After a miss the object may lie otherwise, so its shape is measured again."""
        self._inspection.origin = Survey(point)

    def inspect(self, observation: Observation, belief: TargetBelief) -> None:
        inspection = self._inspection
        self._frames += 1
        if not self.has_passed or belief.looks < FRAMES:
            inspection.add(inspection.origin, observation)
        if inspection.placement is not None:
            inspection.add(inspection.placement.survey, observation)

    def judge(
        self, belief: TargetBelief | None, gaze: Gaze, mask: np.ndarray, has_stepped_aside: bool
    ) -> None:
        """`belief` is None while the arm hides the target. `mask` is a picture of `gaze`."""
        inspection, placement = self._inspection, self._inspection.placement
        if belief and belief.is_settled and (not self.has_passed or belief.looks <= FRAMES):
            foot = np.append(belief.top[:2], self._alignment.level + belief.base)
            inspection.measure_shape(gaze, mask, foot)
        if self.has_passed:
            shape = inspection.shape
            self.refusal = placement.intrusion(shape) if placement and shape else None
        elif self._frames >= self._due:
            is_known = belief and belief.is_settled and belief.looks >= FRAMES
            self._decide(belief if is_known else None, gaze.point, has_stepped_aside)

    def _decide(
        self, belief: TargetBelief | None, target: np.ndarray, has_stepped_aside: bool
    ) -> None:
        placement = self._inspection.placement
        if belief is None:
            self.refusal = self._of_place_alone(target) if self._frames == FRAMES else self.refusal
            return
        doubt = of_object(belief, self._alignment, self._reach) or self._of_place(belief)
        self._good_frames = 0 if doubt else self._good_frames + 1
        is_behind_arm = placement is not None and placement.is_behind_arm
        self.needs_sidestep = (
            doubt is Doubt.PLACE_UNSEEN and is_behind_arm and not has_stepped_aside
        )
        if doubt:
            self.refusal = None if self.needs_sidestep else doubt
        # A refusal ends with its cause, but not with one lucky frame.
        elif self.refusal is None or self._good_frames >= FRAMES:
            self.has_passed, self.refusal = True, None

    def _of_place(self, belief: TargetBelief) -> Doubt | None:
        placement, shape = self._inspection.placement, self._inspection.shape
        if placement is None:
            return None
        if shape is None:
            return Doubt.TOO_LITTLE_DEPTH
        grip = max(grasp_point(belief, self._alignment, self._reach)[2], self._reach.floor)
        if doubt := placement.refusal(shape, grip - self._alignment.table - belief.base):
            return doubt
        has_room = chance_of_room(belief, placement.room(HEADINGS)) >= LEAST_ROOM
        return None if has_room else Doubt.PLACE_NO_ROOM

    def _of_place_alone(self, target: np.ndarray) -> Doubt | None:
        placement = self._inspection.placement
        if placement is None or np.hypot(*(placement.place - target)[:2]) < _NEAR_TARGET:
            return None
        doubt = placement.refusal(ObjectShape(target, _SMALL_OBJECT), 0.0)
        is_unsure = placement.is_behind_arm or doubt is Doubt.PLACE_BEYOND_LIMITS
        return None if is_unsure else doubt
