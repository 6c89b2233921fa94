"""Names a wrong unit, frame, axis convention or intrinsics in an episode's first frames.

The arguments of a call are redundant. The depth must show a level table, and the robot where its
pose has it. The joints and the pose must put the base upright. A mistake is named when the call
fails such a test, and passes with that mistake undone. A robot that the depth does not show is no
evidence, since a caller may imagine one.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from policy_core import mistakes
from policy_core.call import Call
from policy_core.camera_checks import mistake_in_camera, mistake_in_fixed_camera, mistake_in_target
from policy_core.cell import mounting_of
from policy_core.hand_shape import Hand
from policy_core.observation import Observation
from policy_core.planes import LEAST_READINGS
from policy_core.robot_checks import (
    mistake_in_grip_frame,
    mistake_in_joints,
    mistake_in_robot_state,
)
from policy_core.spec import CONTROL_HZ, PolicySpec

_FRAMES = 2  # Pick's first motion answers its second frame, or a later one.
_FINGER_POINTS = 20  # About half of those on a finger that is in plain view.
_GAP_SLACK = 0.002  # Metres.
_STEPS_TO_OPEN = round(1.2 * CONTROL_HZ)  # A real Hand may take a second to start a stroke.


class CallChecks:
    """For one episode. A mistake stands until the next, since only its first frames are checked."""

    def __init__(self, spec: PolicySpec, hand: Hand, target: np.ndarray | None) -> None:
        self._spec, self._hand = spec, hand
        self._target = target if spec.takes_target else None
        self._frames, self._steps_opening = 0, 0
        self._unproven_gap: Call | None = None
        self.mistake: str | None = None

    def see(self, observation: Observation) -> None:
        if self.mistake or self._frames == _FRAMES or observation.intrinsics is None:
            return
        camera = observation.camera_pose or self._spec.camera.optical_pose
        call = Call(observation.depth, observation.intrinsics.matrix, camera, self._hand)
        if len(call.points) < LEAST_READINGS:
            return
        self._frames += 1
        if not self._spec.is_free:
            self.mistake = mistake_in_fixed_camera(call, self._spec)
            return
        robot = observation.robot
        assert robot is not None
        call = replace(call, grip=robot.grip_pose, finger_gap=robot.finger_gap, joints=robot.joints)
        base_xy = mounting_of(self._spec).base_xy
        self.mistake = (
            mistake_in_robot_state(call, base_xy)
            or mistake_in_camera(call, base_xy, self._target)
            or mistake_in_grip_frame(call, base_xy)
            or mistake_in_joints(call)
            or self._in_finger_gap(call)
            or mistake_in_target(call, self._target)
        )

    def allowed(self, action: np.ndarray, observation: Observation) -> np.ndarray:
        """A decision's action, with the arm still for as long as the finger gap is unproven.

        The hand often hides its fingers from the camera. A true gap then widens when they are
        told to open, and one finger's position stops at half of the opening.
        """
        if self._unproven_gap is None or observation.robot is None or action[6] >= 0:
            return action
        gap, is_late = observation.robot.finger_gap, self._steps_opening >= _STEPS_TO_OPEN
        self._steps_opening += self._spec.architecture.action_repeat
        if is_late and self._is_suspect(gap):
            call = replace(self._unproven_gap, finger_gap=gap)
            self.mistake = self.mistake or mistakes.of_finger_gap(call).sentence
        elif is_late or gap > self._hand.opening / 2 + _GAP_SLACK:
            self._unproven_gap = None
            return action
        return np.where(np.arange(len(action)) < 6, np.float32(0), action)

    def _is_suspect(self, gap: float) -> bool:
        """Whether open fingers give this by mistake: one position, or two of opposite signs."""
        return min(abs(gap), abs(gap - self._hand.opening / 2)) < _GAP_SLACK

    def _in_finger_gap(self, call: Call) -> str | None:
        self._unproven_gap = None
        if call.finger_gap > self._hand.opening / 2 + _GAP_SLACK:
            return None
        sentence, wider = mistakes.of_finger_gap(call)
        given, other = call.hand_match, wider.hand_match
        if given.score >= other.score + _FINGER_POINTS:
            return None
        is_wider = other.score >= given.score + _FINGER_POINTS and given.stray > _FINGER_POINTS / 2
        if is_wider and other.stray <= given.stray / 4 and self._is_suspect(call.finger_gap):
            return sentence
        self._unproven_gap = call if self._spec.takes_target else None
        return None
