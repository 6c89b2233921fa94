"""Names a wrong unit, frame, axis convention or intrinsics in an episode's first frames.

The arguments of a call are redundant. The depth must show a level table, and the robot where its
pose has it. The joints and the pose must put the base upright. A mistake is named when the call
fails such a test, and passes with that mistake undone. A robot that the depth does not show is no
evidence, since a caller may imagine one.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from policy_core.geometry.hand import Hand
from policy_core.geometry.planes import LEAST_READINGS
from policy_core.geometry.pose import Pose
from policy_core.geometry.world import CallerFrame
from policy_core.reasons import Doubt
from policy_core.runtime.checks import mistakes
from policy_core.runtime.checks.call import Call
from policy_core.runtime.checks.camera import (
    mistake_in_camera,
    mistake_in_fixed_camera,
    mistake_in_target,
)
from policy_core.runtime.checks.frame import frame_doubt
from policy_core.runtime.checks.robot import (
    mistake_in_grip_frame,
    mistake_in_joints,
    mistake_in_robot_state,
)
from policy_core.runtime.observation import Observation
from policy_core.spec import CONTROL_HZ, PolicySpec

_FRAMES = 2  # Pick's first motion answers its second frame, or a later one.
_FINGER_POINTS = 20  # About half of those on a finger that is in plain view.
_GAP_SLACK = 0.002  # Metres.
_STEPS_TO_OPEN = round(1.2 * CONTROL_HZ)  # A real Hand may take a second to start a stroke.


class CallChecks:
    """For one episode. A mistake stands until the next, since only its first frames are checked.

    `camera` is the pose of a fixed camera, for calls that give none.
    """

    def __init__(
        self, spec: PolicySpec, hand: Hand, frame: CallerFrame, camera: Pose | None = None
    ) -> None:
        self._spec, self._hand, self._frame, self._camera = spec, hand, frame, camera or Pose()
        self._frames = 0
        self._mistake: Doubt | None = None

    def see(self, observation: Observation) -> None:
        if self._mistake or self._frames == _FRAMES or observation.intrinsics is None:
            return
        lens, camera = observation.intrinsics.matrix, observation.camera_pose or self._camera
        call = Call(observation.depth, lens, camera, self._hand, self._frame)
        if len(call.points) >= LEAST_READINGS:
            self._frames += 1
            self._mistake = self._mistake_in(call, observation)

    def allowed(self, action: np.ndarray, observation: Observation) -> np.ndarray:
        """What may be done of a decision's action."""
        return action

    def doubt(self, observation: Observation) -> Doubt | None:
        """The episode's mistake, or else this frame's."""
        depth, camera = observation.depth, observation.camera_pose or self._camera
        lens = observation.intrinsics or self._spec.camera.intrinsics(len(depth))
        return self._mistake or frame_doubt(depth, lens, camera, self._frame.table_z)

    def _mistake_in(self, call: Call, observation: Observation) -> Doubt | None:
        return mistake_in_fixed_camera(call, self._spec)


class CalibratedChecks(CallChecks):
    """For calls that give the camera's pose and the robot's state."""

    _target: np.ndarray | None = None
    _proven_camera: bytes | None = None
    camera_key: bytes | None = None
    """The intrinsics and the camera's pose, as the last checked call gave them."""

    def _mistake_in(self, call: Call, observation: Observation) -> Doubt | None:
        robot = observation.calibrated().robot
        call = replace(call, grip=robot.grip_pose, finger_gap=robot.finger_gap, joints=robot.joints)
        self.camera_key = call.lens.tobytes() + call.camera.matrix.tobytes()
        is_proven = self.camera_key == self._proven_camera
        return (
            mistake_in_robot_state(call)
            or (None if is_proven else mistake_in_camera(call, self._target))
            or mistake_in_grip_frame(call)
            or mistake_in_joints(call)
            or self._in_finger_gap(call)
            or mistake_in_target(call, self._target)
        )

    def _in_finger_gap(self, call: Call) -> Doubt | None:
        self._unproven_gap: Call | None = None
        if call.finger_gap > self._hand.opening / 2 + _GAP_SLACK:
            return None
        wider = mistakes.of_finger_gap(call)
        given, other = call.hand_match, wider.call.hand_match
        if given.score >= other.score + _FINGER_POINTS:
            return None
        is_wider = other.score >= given.score + _FINGER_POINTS and given.stray > _FINGER_POINTS / 2
        if is_wider and other.stray <= given.stray / 4 and self._is_suspect(call.finger_gap):
            return wider.doubt
        self._unproven_gap = call
        return None

    def _is_suspect(self, gap: float) -> bool:
        """Whether open fingers give this by mistake: one position, or two of opposite signs."""
        return min(abs(gap), abs(gap - self._hand.opening / 2)) < _GAP_SLACK


class GraspingChecks(CalibratedChecks):
    """For a policy that is given a target, and that opens its fingers before it moves.

    `proven_camera` is a `camera_key` with which an object has been lifted. It is not doubted again,
    since one false alarm among a job's many requests would end that job.
    """

    def __init__(
        self,
        spec: PolicySpec,
        hand: Hand,
        frame: CallerFrame,
        target: np.ndarray | None,
        proven_camera: bytes | None,
    ) -> None:
        super().__init__(spec, hand, frame)
        self._proven_camera = proven_camera
        self._target, self._unproven_gap, self._steps_opening = target, None, 0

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
            self._mistake = self._mistake or mistakes.of_finger_gap(call).doubt
        elif is_late or gap > self._hand.opening / 2 + _GAP_SLACK:
            self._unproven_gap = None
            return action
        return np.where(np.arange(len(action)) < 6, np.float32(0), action)
