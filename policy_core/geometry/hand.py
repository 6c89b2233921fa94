"""The one model of the Franka Hand, as boxes in the frame of robosuite's grip site.

The fingers close along x, and point along z. Lengths are in metres. Longer fingers take the grip
site and `O_T_EE` with them, so in this frame it is the housing that moves back.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from policy_core.geometry.pose import Pose

_FLANGE_TO_GRIP, _FLANGE_TO_END_EFFECTOR = 0.0965, 0.1034
_HALF_LENGTH, _HALF_WIDTH = 0.1, 0.028
_FLAT_HALF_WIDTH = 0.022  # Of the housing's ends, where it is slimmer than at the wrist.
_BACK_Z, _WRIST_Z, _PALM_Z = -0.1, -0.09, -0.031
_SHELL = np.array(
    [
        ((-_HALF_LENGTH, -0.019, -0.09), (_HALF_LENGTH, 0.019, _PALM_Z)),
        ((-0.093, -0.021, -0.103), (0.093, 0.021, -0.085)),
    ]
)
# The housing's thick end, its back plate, the last link's buttons, and the Hand's plug.
_FITTINGS = np.array(
    [
        ((-0.097, -0.023, -0.098), (-0.079, 0.023, -0.058)),
        ((-0.089, -0.027, -0.102), (-0.025, 0.027, -0.091)),
        ((-0.086, -0.033, -0.133), (-0.025, 0.033, -0.108)),
        ((0.02, -0.005, -0.12), (0.102, 0.005, -0.088)),
    ]
)
_CYLINDERS = np.array([(0.0315, -0.107, -0.089), (0.044, -0.15, -0.106)])
_WRIST = np.array([((-0.058, -0.058, -0.3), (0.058, 0.058, -0.15))])
_GRASP_CLEARANCE = 0.002  # Between each open finger and the widest object.
_SLACK = 0.015  # For the depth's noise and the calibration.
_SPACING = 0.005
# The free view's checkpoints were trained on a hand drawn with its fingertips here.
_DRAWN_TIP_Z = 0.014


@dataclass(frozen=True)
class Hand:
    """The Franka Hand, with its own fingers or with a cell's."""

    opening: float = 0.08
    """The gap between the open fingers."""
    extra_length: float = 0.0
    """How much further the fingers reach than Franka's."""

    fingertip_reach: ClassVar[float] = 0.016
    """From the grip site to the fingertips."""
    finger_width: ClassVar[float] = 0.021
    """Across the direction in which the fingers close."""
    finger_thickness: ClassVar[float] = 0.014
    """At the fingertip, along that direction. A finger is twice as thick at the palm."""
    finger_joint: ClassVar[float] = 0.0584
    """From the flange to where Franka's model attaches the fingers."""

    @property
    def widest_object(self) -> float:
        """The widest that the open fingers can be brought round."""
        return self.opening - 2 * _GRASP_CLEARANCE

    @property
    def flange_to_grip(self) -> float:
        return _FLANGE_TO_GRIP + self.extra_length

    @property
    def flange_to_end_effector(self) -> float:
        return _FLANGE_TO_END_EFFECTOR + self.extra_length

    @property
    def end_effector_in_flange(self) -> Pose:
        """`F_T_EE`, as Desk should have it."""
        return _along_z(self.flange_to_end_effector, -math.pi / 4)

    @property
    def grip_in_end_effector(self) -> Pose:
        """The grip site in the frame of `O_T_EE`. It is the same for all fingers."""
        return _along_z(_FLANGE_TO_GRIP - _FLANGE_TO_END_EFFECTOR, -math.pi / 2)

    @property
    def grip_in_flange(self) -> Pose:
        return self.end_effector_in_flange @ self.grip_in_end_effector

    @property
    def palm_z(self) -> float:
        """The housing's face between the fingers."""
        return _PALM_Z - self.extra_length

    @property
    def housing(self) -> tuple[np.ndarray, np.ndarray]:
        """The low and the high corner of its box."""
        low = np.array([-_HALF_LENGTH, -_FLAT_HALF_WIDTH, _BACK_Z - self.extra_length])
        return low, np.array([_HALF_LENGTH, _FLAT_HALF_WIDTH, self.palm_z])

    def boxes(self, finger_gap: float) -> np.ndarray:
        """(N, 2, 3): low and high corners that follow its outline to within a few millimetres."""
        inner, half = finger_gap / 2, self.finger_width / 2
        tip = (inner + self.finger_thickness, half, self.fingertip_reach)
        root = (inner + 2 * self.finger_thickness - 0.003, half, self.palm_z + 0.016)
        finger = np.array([((inner, -half, self.palm_z), end) for end in (tip, root)])
        other = finger[:, ::-1] * (-1, -1, 1)
        other[..., 2] = finger[..., 2]
        return np.concatenate([_SHELL - (0, 0, self.extra_length), finger, other])

    @property
    def wrist_boxes(self) -> np.ndarray:
        """Round the wrist, whose shape turns with the last joint."""
        return _WRIST - (0, 0, self.extra_length)

    @property
    def fittings(self) -> tuple[np.ndarray, np.ndarray]:
        """What turns with the hand behind its housing: boxes, and cylinders about z as their
        radius and their lowest and highest z."""
        return _FITTINGS - (0, 0, self.extra_length), _CYLINDERS - (0, *[self.extra_length] * 2)

    def stock_grip(self, grip: Pose) -> Pose:
        """Where the grip site would be with Franka's fingers. Networks were trained on that."""
        return grip @ _along_z(-self.extra_length, 0)

    def points(self, finger_gap: float) -> np.ndarray:
        """(N, 3), on its surface."""
        palm, finger = self._surfaces
        finger = finger + np.array([finger_gap / 2, 0, 0])
        return np.concatenate([palm, finger, finger * (-1, 1, 1)])

    def arm_and_fingers(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which points must be the arm's, and which others may be the fingers'."""
        x, y, z = np.abs(points[:, 0]), np.abs(points[:, 1]), points[:, 2]
        is_in_line = (x < _HALF_LENGTH + _SLACK) & (y < _HALF_WIDTH + _SLACK)
        is_arm = (z < _WRIST_Z - self.extra_length) | is_in_line & (z < self.palm_z + _SLACK / 2)
        is_near = (x < 0.06 + _SLACK) & (y < 0.01 + _SLACK) & (z < _DRAWN_TIP_Z + _SLACK / 3)
        return is_arm, ~is_arm & is_near

    def is_pinched(self, points: np.ndarray, finger_gap: float) -> np.ndarray:
        """Whether each point may belong to an object between the fingers."""
        x, y, z = points.T
        is_between = (np.abs(x) < finger_gap / 2 + _SLACK) & (np.abs(y) < 0.04)
        return is_between & (z > self.palm_z) & (z < _DRAWN_TIP_Z)

    @cached_property
    def _surfaces(self) -> tuple[np.ndarray, np.ndarray]:
        """The palm, slimmer than the real one so that it hides less, and one finger."""
        back, front = -0.08 - self.extra_length, -0.045 - self.extra_length
        palm = _surface((-_HALF_LENGTH, -0.015, back), (_HALF_LENGTH, 0.015, front))
        return palm, _surface((0, -0.009, front), (0.016, 0.009, _DRAWN_TIP_Z))


def _along_z(metres: float, radians: float) -> Pose:
    sin, cos = math.sin(radians), math.cos(radians)
    return Pose(np.array([0, 0, metres]), np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]))


def _surface(low: tuple[float, ...], high: tuple[float, ...]) -> np.ndarray:
    lines = (np.linspace(a, b, 2 + int((b - a) / _SPACING)) for a, b in zip(low, high, strict=True))
    lattice = np.stack(np.meshgrid(*lines), -1).reshape(-1, 3)
    return lattice[((lattice == low) | (lattice == high)).any(1)]


FRANKA_HAND = Hand()
"""With Franka's own fingers."""
