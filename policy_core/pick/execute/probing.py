"""Feels for the way round an object on which a finger has landed.

An object that nearly fills the hand leaves each finger less room than a calibration is off by.
"""

from __future__ import annotations

import math

import numpy as np

from policy_core.geometry.pose import Pose
from policy_core.pick.config import ExecuteConfig
from policy_core.pick.plan.keyframes import Keyframe


class Probing:
    """Shifts one grasp along the fingers' stroke.

    `lead` is that with which the hand first crept in. A probe is too short to find its own, and
    would press ever harder.
    """

    def __init__(self, grasp: Keyframe, lead: float, config: ExecuteConfig) -> None:
        self._grasp, self._lead, self._config = grasp, lead, config
        self._shift = self._step = 0.0

    def after(self, stalled: Pose) -> list[Keyframe]:
        """The next way in, which first draws the hand back.

        A finger that lands tips the hand, which tells on which side it needs room. When the side
        changes, the way in lies between the last two tries.
        """
        grasp, config = self._grasp, self._config
        tip = grasp.pose.turn_to(stalled) @ grasp.pose.rotation[:, 1]
        size = abs(self._step) / (2 if tip * self._step < 0 else 1) or config.probe_step
        self._step = math.copysign(size, tip)
        self._shift += self._step
        back = config.probe_clearance - grasp.pose.inverse().apply(stalled.position)[2]
        pose = grasp.pose @ Pose(np.array([self._shift, 0, 0]))
        return [
            Keyframe("probe", pose @ Pose(np.array([0, 0, -back])), grasp.lead, grasp.tolerance),
            grasp._replace(pose=pose, lead=self._lead, creep=back + config.probe_clearance),
        ]
