"""Notices an arm that swings to and fro with nothing asking it to."""

from __future__ import annotations

from collections import deque

import numpy as np

from cggt_robot.arm.driver import ArmState
from cggt_robot.status.codes import NO_CAUSE, Cause, Code
from policy_core.geometry.pose import Pose

_SAMPLE_SECONDS = 0.05
_SAMPLES = 160
_SWEEPS = 3
_LEAST_SWEEP = np.radians(3)
# What a target's own travel can explain, even near full reach.
_RADIANS_PER_METRE = 6.0
_RADIANS_PER_RADIAN = 1.5


class OscillationCheck:
    def __init__(self) -> None:
        self._samples: deque[np.ndarray] = deque(maxlen=_SAMPLES)
        self._first, self._time = Pose(), 0.0

    def reset(self) -> None:
        self._samples.clear()

    def see(self, state: ArmState, target: Pose) -> Cause:
        """A cause, if a joint has swept to and fro by more than the target explains."""
        if not self._samples:
            self._first = target
        elif abs(state.time - self._time) < _SAMPLE_SECONDS:
            return NO_CAUSE
        self._time = state.time
        self._samples.append(np.r_[target.position, self._first.turn_to(target), state.joints])
        positions, turns, joints = np.split(np.array(self._samples), (3, 6), axis=1)
        metres, radians = (np.linalg.norm(np.ptp(each, axis=0)) for each in (positions, turns))
        allowed = _LEAST_SWEEP + _RADIANS_PER_METRE * metres + _RADIANS_PER_RADIAN * radians
        for number, angles in enumerate(joints.T, 1):
            off_middle = angles - np.median(angles)
            sides = off_middle[np.abs(off_middle) > allowed / 2] > 0
            if np.count_nonzero(np.diff(sides)) >= _SWEEPS:
                return Cause(
                    f"the arm oscillates, with joint {number} moving by "
                    f"{np.degrees(np.ptp(angles)):.0f} degrees, so its motion was ended. Set "
                    "dynamics.friction to zeros in the cell file, and check the load in Desk",
                    Code.OSCILLATION,
                )
        return NO_CAUSE
