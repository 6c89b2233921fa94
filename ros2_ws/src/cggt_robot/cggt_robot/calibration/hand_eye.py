"""Finds a fixed camera's pose from views of a board that the gripper holds."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares

from cggt_robot.calibration.board import Corners
from policy_core.errors import InputError
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose

LEAST_VIEWS = 10
_LEAST_STD_DEGREES = 6.0
# A real arm's views lie a pixel or two from the solution, at 1280x720.
_WORST_PIXELS = 3.0
_OUTLIER_OVER_MEDIAN = 2.5
_MOST_DROPPED = 0.25


class View(NamedTuple):
    grip: Pose
    corners: Corners


@dataclass(frozen=True)
class HandEye:
    camera: Pose
    """The optical frame in the base frame."""
    board_in_grip: Pose
    pixel_errors: np.ndarray
    """Each used view's root mean square."""
    dropped: dict[int, float] = field(default_factory=dict)
    """The views that were left out, by index, and their errors."""

    def camera_from(self, view: View) -> Pose:
        """Where the camera is now, roughly, from one view of the same board in the same grip."""
        return view.grip @ self.board_in_grip @ view.corners.board_in_camera.inverse()


def solve(views: list[View], lens: Intrinsics) -> HandEye:
    """Leaves out the worst view and solves again, for as long as one stands out from the rest."""
    kept, dropped = dict(enumerate(views)), dict[int, float]()
    while True:
        _check_rotations(list(kept.values()))
        found = _fit(list(kept.values()), lens)
        typical, worst = np.median(found.pixel_errors), float(found.pixel_errors.max())
        if worst <= max(_WORST_PIXELS, _OUTLIER_OVER_MEDIAN * typical):
            break
        index = list(kept)[found.pixel_errors.argmax()]
        if len(kept) == LEAST_VIEWS or len(dropped) + 1 > _MOST_DROPPED * len(views):
            raise InputError(
                f"view {index + 1} is off by {worst:.1f} pixels, and no more can be left out. "
                "The board has slipped or the arm was moving. Take more views"
            )
        dropped[index] = worst
        del kept[index]
    if typical > _WORST_PIXELS:
        raise InputError(
            f"half the views are off by {typical:.1f} pixels or more. "
            "The board has slipped, the arm was moving, or the squares are not the stated size"
        )
    return replace(found, dropped=dropped)


def _fit(views: list[View], lens: Intrinsics) -> HandEye:
    """OpenCV's closed form, then least squares on the pixels, which is what the noise is in."""
    bases = [view.grip.inverse() for view in views]
    boards = [view.corners.board_in_camera for view in views]
    rotation, position = cv2.calibrateHandEye(
        [pose.rotation for pose in bases],
        [pose.position for pose in bases],
        [pose.rotation for pose in boards],
        [pose.position for pose in boards],
        method=cv2.CALIB_HAND_EYE_PARK,
    )
    if not np.isfinite(rotation).all():
        raise InputError("the views contradict each other. Has the board slipped in the gripper?")
    rough_camera = Pose(position.ravel(), rotation)
    rough_board = bases[0] @ rough_camera @ boards[0]

    def poses(change: np.ndarray) -> tuple[Pose, Pose]:
        camera = rough_camera @ Pose.from_rotvec(change[:3], change[3:6])
        return camera, rough_board @ Pose.from_rotvec(change[6:9], change[9:])

    def errors(change: np.ndarray) -> list[np.ndarray]:
        camera, board = poses(change)
        return [
            (
                lens.project((camera.inverse() @ grip @ board).apply(seen.on_board)) - seen.pixels
            ).ravel()
            for grip, seen in views
        ]

    best = least_squares(
        lambda change: np.concatenate(errors(change)), np.zeros(12), loss="soft_l1"
    ).x
    pixel_errors = np.array([np.sqrt(2 * np.mean(each**2)) for each in errors(best)])
    return HandEye(*poses(best), pixel_errors)


def _check_rotations(views: list[View]) -> None:
    if len(views) < LEAST_VIEWS:
        raise InputError(f"{len(views)} views are too few: at least {LEAST_VIEWS} are needed")
    turns = np.array([views[0].grip.turn_to(view.grip) for view in views])
    stds = np.degrees(np.linalg.svd(turns - turns.mean(0), compute_uv=False)) / len(views) ** 0.5
    if stds[1] < _LEAST_STD_DEGREES:
        raise InputError(
            f"the poses are degenerate: they turn about one axis at most ({stds[1]:.1f} degrees "
            f"about the second, of {_LEAST_STD_DEGREES:g} needed). Tilt the board both ways"
        )
