"""Pick's view: a gaze that follows the thing, from a calibrated camera that stands anywhere."""

from __future__ import annotations

import functools
from dataclasses import replace

import numpy as np

from policy_core.cell import Cell
from policy_core.errors import InputError
from policy_core.gaze import Gaze, yawed
from policy_core.observation import Observation
from policy_core.pick.doubts import doubt_of, is_hand_missing, unseen_below
from policy_core.pick.errand import Errand
from policy_core.pick.reach import Reach
from policy_core.pick.reasons import Doubt
from policy_core.pick.terms import TABLE_Z, GazeFrame, geometry
from policy_core.preprocessing import to_millimetres
from policy_core.views import PolicyOutput, View

_LOOKS_WITHOUT_HAND = 3


class PickView(View):
    """Stands between the world and Pick's networks, and holds the errand."""

    answers_held_steps = False
    _reach = Reach()

    def use_cell(self, cell: Cell) -> None:
        self._reach = Reach.of(cell)

    def reset(self, target: np.ndarray | None, place: np.ndarray | None) -> None:
        super().reset(target, place)
        for name, point in {"target": target, "place": place}.items():
            if point is not None and not -0.1 < point[2] - TABLE_Z < 0.5:
                raise InputError(
                    f"{name} has z = {point[2]:.3g}, and the table's top is at z = {TABLE_Z}. "
                    "Give metres in robosuite's world, not in the base frame"
                )
        self.errand = None if target is None else Errand(target, place, TABLE_Z, self._reach)
        self._looks_without_hand = 0

    def frame(self, observation: Observation) -> GazeFrame:
        if self.errand is None:
            raise InputError("this checkpoint needs a target: call reset(target=(x, y, z)) first")
        errand, robot = self.errand, observation.robot
        lens, camera = observation.intrinsics, observation.camera_pose
        self.check_needs(observation)
        assert lens is not None and camera is not None and robot is not None
        situation = errand.feel(robot)
        errand.inspect(observation)
        self._gaze = gaze = Gaze(camera.position, errand.aim)
        self._paint = functools.partial(gaze.paint, lens=lens, camera=camera)
        self._unseen_below = functools.partial(unseen_below, lens=lens, camera=camera)
        rgb, depth = gaze.resample(observation.rgb, observation.depth, lens, camera)
        depth_mm = to_millimetres(depth)
        # Behind a tall object's top, the gaze may show another desk and little of this one.
        low = Gaze(camera.position, np.append(gaze.point[:2], errand.alignment.level))
        low_depth = low.resample(observation.rgb, observation.depth, lens, camera)[1]
        errand.see_table([(low, low_depth), (gaze, depth)])
        level = errand.alignment.level_in(gaze, depth)
        grip = errand.reach.hand.stock_grip(robot.grip_pose)
        is_missing = is_hand_missing(grip, observation.depth, lens, camera)
        self._looks_without_hand = (self._looks_without_hand + 1) * is_missing
        placed = geometry(gaze, level, grip, robot.finger_gap)
        return GazeFrame(rgb, depth_mm, placed, np.array(situation, "f4"))

    def to_world(self, output: PolicyOutput, further: dict[str, np.ndarray]) -> PolicyOutput:
        errand, frame = self.errand, self._gaze.frame
        assert errand is not None
        hand, was_uncovering = errand.reach.hand, errand.aside is not None
        top, depth = frame.apply(further["top"]), output.frame.depth_mm / 1000
        seen = further | {
            "top": top,
            "mask": output.mask,
            "unseen_below": np.array(
                self._unseen_below(top, errand.alignment.level, self._gaze, depth, output.mask)
            ),
            "hand_offset": frame.rotation @ further["hand_offset"],
        }
        errand.see(seen, self._gaze, depth)
        is_hand_lost = self._looks_without_hand >= _LOOKS_WITHOUT_HAND
        doubt = Doubt.DISAGREEMENT if is_hand_lost else doubt_of(errand)
        concepts = {
            "gripper": errand.grip.position + errand.alignment.offset,
            "target": errand.grasp,
            "heading": errand.grasp + yawed(errand.heading)[:, 0] * hand.opening / 2,
            "place": errand.grasp if errand.place is None else errand.place,
        }
        # The actor chose before this frame was seen, so a sidestep that begins or ends waits.
        is_stale = was_uncovering != (errand.aside is not None)
        return replace(
            output,
            action=errand.still if doubt or is_stale else errand.allowed(output.action),
            concepts=concepts,
            doubt=doubt and doubt.sentence(hand),
            is_done=errand.is_done and not doubt,
            paint=self._paint,
        )

    def acted(self, action: np.ndarray) -> None:
        if self.errand is not None:
            self.errand.acted(action)
