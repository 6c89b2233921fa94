"""Pick's view: a gaze that follows the thing, from a calibrated camera that stands anywhere."""

from __future__ import annotations

import functools
from dataclasses import replace

import numpy as np

from policy_core.errors import InputError
from policy_core.gaze import Gaze, yawed
from policy_core.observation import Observation
from policy_core.pick.doubts import Doubt, doubt_of, is_hand_missing, unseen_below
from policy_core.pick.errand import Errand
from policy_core.pick.terms import OPEN_GAP, TABLE_Z, GazeFrame, geometry
from policy_core.preprocessing import to_millimetres
from policy_core.views import PolicyOutput, View

_LOOKS_WITHOUT_HAND = 3


class PickView(View):
    """Stands between the world and Pick's networks, and holds the errand."""

    answers_held_steps = False

    def reset(self, target: np.ndarray | None, place: np.ndarray | None) -> None:
        super().reset(target, place)
        for name, point in {"target": target, "place": place}.items():
            if point is not None and not -0.1 < point[2] - TABLE_Z < 0.5:
                raise InputError(
                    f"{name} has z = {point[2]:.3g}, and the table's top is at z = {TABLE_Z}. "
                    "Give metres in robosuite's world, not in the base frame"
                )
        self.errand = None if target is None else Errand(target, place, TABLE_Z)
        self._looks_without_hand = 0

    def frame(self, observation: Observation) -> GazeFrame:
        if self.errand is None:
            raise InputError("this checkpoint needs a target: call reset(target=(x, y, z)) first")
        errand, robot = self.errand, observation.robot
        lens, camera = observation.intrinsics, observation.camera_pose
        self.check_needs(observation)
        assert lens is not None and camera is not None and robot is not None
        situation = errand.feel(robot)
        self._gaze = gaze = Gaze(camera.position, errand.aim)
        self._paint = functools.partial(gaze.paint, lens=lens, camera=camera)
        self._unseen_below = functools.partial(unseen_below, lens=lens, camera=camera)
        rgb, depth = gaze.resample(observation.rgb, observation.depth, lens, camera)
        depth_mm = to_millimetres(depth)
        self._level = gaze.table_level(depth, TABLE_Z)
        is_missing = is_hand_missing(robot.grip_pose, observation.depth, lens, camera)
        self._looks_without_hand = (self._looks_without_hand + 1) * is_missing
        table = errand.alignment.level if self._level is None else self._level
        placed = geometry(gaze, table, robot.grip_pose, robot.finger_gap)
        return GazeFrame(rgb, depth_mm, placed, np.array(situation, "f4"))

    def to_world(self, output: PolicyOutput, further: dict[str, np.ndarray]) -> PolicyOutput:
        errand, frame = self.errand, self._gaze.frame
        assert errand is not None
        was_ready = errand.belief.is_settled or errand.aside is not None or not errand.is_reaching
        top, depth = frame.apply(further["top"]), output.frame.depth_mm / 1000
        seen = further | {
            "top": top,
            "mask": output.mask,
            "unseen_below": np.array(
                self._unseen_below(top, errand.alignment.level, self._gaze, depth, output.mask)
            ),
            "hand_offset": frame.rotation @ further["hand_offset"],
        }
        errand.see(seen, self._gaze, depth, self._level)
        is_hand_lost = self._looks_without_hand >= _LOOKS_WITHOUT_HAND
        doubt = Doubt.DISAGREEMENT if is_hand_lost else doubt_of(errand)
        concepts = {
            "gripper": errand.grip.position + errand.alignment.offset,
            "target": errand.grasp,
            "heading": errand.grasp + yawed(errand.heading)[:, 0] * OPEN_GAP / 2,
            "place": errand.grasp if errand.place is None else errand.place,
        }
        still = np.append(np.zeros(6, "f4"), np.float32(1 if errand.attempt.is_shut else -1))
        return replace(
            output,
            action=output.action if was_ready and not doubt else still,
            concepts=concepts,
            doubt=doubt and str(doubt),
            is_done=errand.is_done,
            paint=self._paint,
        )

    def acted(self, action: np.ndarray) -> None:
        if self.errand is not None:
            self.errand.attempt.acted(action)
