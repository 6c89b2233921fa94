"""What a policy is given at one control step, whether by a camera, a bag or the simulator."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from policy_core.errors import InputError
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose

if TYPE_CHECKING:
    from policy_core.geometry.virtual_camera import VirtualCamera

_WIDEST_GAP = 0.2  # Metres.
_HIGHEST = 10.0  # Metres. The world's origin is free in x and y, but its table is at z = 0.8.
_FURTHEST_TURN = 2 * np.pi  # Radians. No joint of a Franka passes 4.6.
_SHORTEST_FOCAL = 0.15  # Of the image's width: a view of 147 degrees.


@dataclass(frozen=True, init=False, eq=False)
class RobotState:
    """The pose of robosuite's grip site, the metres between the fingers, and joints in radians."""

    grip_pose: Pose
    finger_gap: float
    joints: np.ndarray | None

    def __init__(
        self, grip_pose: Pose | ArrayLike, finger_gap: float, joints: ArrayLike | None = None
    ) -> None:
        gap = float(numbers("finger_gap", finger_gap, ()))
        if abs(gap) > _WIDEST_GAP:
            raise InputError(f"finger_gap is {gap:g}, which looks like millimetres. Give metres")
        angles = None if joints is None else numbers("joints", joints, (7,))
        if angles is not None and (furthest := np.abs(angles).max()) > _FURTHEST_TURN:
            raise InputError(f"joints reach {furthest:.0f}, which looks like degrees. Give radians")
        vars(self).update(grip_pose=as_pose("grip_pose", grip_pose), finger_gap=gap, joints=angles)


class CalibratedFrame(NamedTuple):
    """An observation that lacks nothing."""

    rgb: np.ndarray
    depth: np.ndarray
    intrinsics: Intrinsics
    camera_pose: Pose
    robot: RobotState

    def through(self, camera: VirtualCamera) -> tuple[np.ndarray, np.ndarray]:
        """Colour and depth as this virtual camera has them."""
        return camera.resample(self.rgb, self.depth, self.intrinsics, self.camera_pose)


@dataclass(frozen=True, eq=False)
class Observation:
    """One checked frame, and what is known of the camera and the arm when it was taken."""

    rgb: np.ndarray
    """Upright uint8, height x width x 3."""
    depth: np.ndarray
    """Metres, aligned to colour, with 0 or NaN for no reading."""
    intrinsics: Intrinsics | None = None
    camera_pose: Pose | None = None
    """Of the colour camera's optical frame."""
    robot: RobotState | None = None

    @staticmethod
    def of(
        rgb: ArrayLike,
        depth: ArrayLike,
        intrinsics: Intrinsics | ArrayLike | None = None,
        camera_pose: Pose | ArrayLike | None = None,
        robot: RobotState | None = None,
    ) -> Observation:
        """Check what a caller passed, or say what is wrong with it."""
        rgb, depth = _images(np.asarray(rgb), np.asarray(depth))
        if not isinstance(robot, RobotState | None):
            raise InputError(f"robot must be a RobotState, not a {type(robot).__name__}")
        lens = None if intrinsics is None else _lens(intrinsics, *depth.shape)
        pose = None if camera_pose is None else as_pose("camera_pose", camera_pose)
        return Observation(rgb, depth, lens, pose, robot)

    def carried_by(self, frame: Pose) -> Observation:
        """With its poses in the parent of `frame`, which is the frame that they are in."""
        robot = self.robot
        robot = robot and RobotState(frame @ robot.grip_pose, robot.finger_gap, robot.joints)
        return replace(self, camera_pose=self.camera_pose and frame @ self.camera_pose, robot=robot)

    def calibrated(self) -> CalibratedFrame:
        """For a policy whose `needs` have been checked."""
        assert self.intrinsics and self.camera_pose and self.robot
        return CalibratedFrame(self.rgb, self.depth, self.intrinsics, self.camera_pose, self.robot)


def numbers(name: str, value: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """A caller's argument as finite floats of this shape."""
    try:
        array = np.array(value, float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if array.shape != shape or not np.isfinite(array).all():
        wanted = f"{'x'.join(map(str, shape))} finite numbers" if shape else "a finite number"
        raise InputError(f"{name} must be {wanted}, not {value!r:.60}")
    return array


def as_pose(name: str, pose: Pose | ArrayLike) -> Pose:
    """A caller's `Pose` or 4x4 matrix."""
    if isinstance(pose, Pose):
        numbers(name, np.column_stack([pose.rotation, pose.position]), (3, 4))
    else:
        matrix = numbers(name, pose, (4, 4))
        if not np.allclose(matrix[3], (0, 0, 0, 1)):
            if np.allclose(matrix[:, 3], (0, 0, 0, 1)):
                raise InputError(
                    f"{name} has its position in its last row, as a column-major matrix such as "
                    "libfranka's has when it is read by rows. Pass its transpose"
                )
            raise InputError(f"{name} must hold a rotation and a position, over a row of 0 0 0 1")
        pose = Pose(matrix[:3, 3], matrix[:3, :3])
    rotation = np.asarray(pose.rotation)
    if np.abs(rotation @ rotation.T - np.eye(3)).max() > 0.01 or np.linalg.det(rotation) < 0:
        raise InputError(f"{name} must hold a rotation: three right-handed axes of length 1")
    if abs(height := pose.position[2]) > _HIGHEST:
        raise InputError(
            f"{name} has z = {height:.0f}, which looks like millimetres or centimetres. Give metres"
        )
    return pose


def _lens(intrinsics: Intrinsics | ArrayLike, height: int, width: int) -> Intrinsics:
    if not isinstance(intrinsics, Intrinsics):
        intrinsics = Intrinsics.from_matrix(intrinsics, width, height)
    if (width, height) != (intrinsics.width, intrinsics.height):
        raise InputError(
            f"the image is {width}x{height}, but the intrinsics are for "
            f"{intrinsics.width}x{intrinsics.height}"
        )
    if (focal := min(intrinsics.fx, intrinsics.fy)) < _SHORTEST_FOCAL * width:
        raise InputError(
            f"the intrinsics have a focal length of {focal:.3g}, which looks normalised, or like "
            f"millimetres. Give fx, fy, cx and cy in the pixels of this {width}x{height} image"
        )
    return intrinsics


def _images(rgb: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if rgb.ndim != 3 or rgb.shape[2] != 3:
        raise InputError(f"rgb must have shape height x width x 3, not {rgb.shape}")
    if rgb.dtype != np.uint8:
        raise InputError(f"rgb must be uint8 (0 to 255), not {rgb.dtype}")
    if depth.ndim == 3 and depth.shape[2] == 1:
        depth = depth[..., 0]
    if depth.shape != rgb.shape[:2]:
        raise InputError(
            f"depth has shape {depth.shape} and rgb {rgb.shape}: depth must be aligned to colour"
        )
    if depth.dtype.kind != "f":
        raise InputError(
            f"depth is {depth.dtype}, which looks like millimetres. "
            "Depth must be floats in metres: divide by 1000"
        )
    return rgb, depth
