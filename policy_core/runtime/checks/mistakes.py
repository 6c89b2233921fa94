"""The usual mistakes in a call of `Policy.step`: each one's sentence, and the call without it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from policy_core.geometry.pose import Pose
from policy_core.reasons import Doubt, Reason
from policy_core.runtime.checks.call import Call
from policy_core.runtime.checks.frame import UPSIDE_DOWN, WRONG_SCALES, wrong_scale

_DEPTH_TO_COLOUR_FOCAL = 1 / 0.69  # Of a D435, whose depth sensor has the wider lens.
_OFF_CENTRE = 0.08  # Of the image's size. A lens's principal point is within 0.03 of the centre.
_TABLE_DISTANCES = (0.35, 2.0)  # Metres from a camera, with room to spare.
_OPTICAL_IN_OPENGL = Pose(rotation=np.diag([1.0, -1, -1]))
_OPTICAL_IN_LINK = Pose(rotation=np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]]))
_OPTICAL = "Pass the pose of the colour optical frame, with x right, y down and z forward"


class Correction(NamedTuple):
    reason: Reason
    sentence: str
    call: Call

    @property
    def doubt(self) -> Doubt:
        return Doubt(self.reason, self.sentence)


def in_other_frame(name: str, call: Call) -> str:
    frame = call.frame
    return (
        f"{name} seems to be in {frame.other}. "
        f"Pass it in {frame.name}, where the table's top is at z = {frame.table_z:g}"
    )


def of_intrinsics(call: Call) -> Iterator[Correction]:
    (fx, _, cx), (_, fy, cy), _ = call.lens
    height, width = call.depth.shape
    middle = np.array([width - 1, height - 1]) / 2
    if (np.abs((cx, cy) - middle) > _OFF_CENTRE * np.array([width, height])).any() and cy > 0:
        sentence = (
            f"the intrinsics seem to be those of another resolution: they are centred on pixel "
            f"({cx:.0f}, {cy:.0f}). Pass those of this {width}x{height} image"
        )
        # A camera crops to change its aspect ratio, and a program that resizes may stretch.
        for scale in ((middle[1] / cy,) * 2, (middle[0] / max(cx, 1), middle[1] / cy)):
            lens = np.column_stack([np.diag([fx, fy]) * scale, middle])
            yield Correction(
                Reason.WRONG_INTRINSICS, sentence, replace(call, lens=np.vstack([lens, (0, 0, 1)]))
            )
    for factor, sentence in {
        _DEPTH_TO_COLOUR_FOCAL: f"the intrinsics seem to be the depth sensor's: fx = {fx:.0f} is "
        "too short for what the depth shows. Pass the colour camera's, to which depth is aligned",
        1 / _DEPTH_TO_COLOUR_FOCAL: f"the intrinsics' fx = {fx:.0f} is too long for what the depth "
        "shows. Pass depth that is aligned to colour, and the colour camera's intrinsics",
    }.items():
        yield Correction(
            Reason.WRONG_INTRINSICS,
            sentence,
            replace(call, lens=call.lens @ np.diag([factor, factor, 1])),
        )


def of_image(call: Call) -> Iterator[Correction]:
    height, width = call.depth.shape
    flip = np.array([[1, 0, 0], [0, -1, height - 1], [0, 0, 1]])
    mirror = np.array([[-1, 0, width - 1], [0, 1, 0], [0, 0, 1]])
    yield Correction(Reason.WRONG_IMAGE, UPSIDE_DOWN, replace(call, lens=flip @ call.lens))
    yield Correction(
        Reason.WRONG_IMAGE,
        "the frame seems mirrored. Pass rgb[:, ::-1] and depth[:, ::-1]",
        replace(call, lens=mirror @ call.lens),
    )


def of_scale(call: Call) -> Iterator[Correction]:
    for scale in WRONG_SCALES:
        if _TABLE_DISTANCES[0] < call.nearer_depth / scale < _TABLE_DISTANCES[1]:
            yield Correction(
                Reason.WRONG_DEPTH, wrong_scale(scale), replace(call, depth_scale=1 / scale)
            )


def of_ranges(call: Call) -> Correction:
    return Correction(
        Reason.WRONG_DEPTH,
        "the depth seems to be the range along each ray. Pass metres along the optical axis",
        replace(call, is_range=True),
    )


def of_camera(call: Call, base: Pose) -> Iterator[Correction]:
    """`base` is the robot's, as well as it is known."""
    camera = call.camera
    for sentence, pose in (
        (in_other_frame("camera_pose", call), base @ camera),
        (
            f"camera_pose seems to have OpenGL's or MuJoCo's axes. {_OPTICAL}",
            camera @ _OPTICAL_IN_OPENGL,
        ),
        (
            f"camera_pose seems to have the axes of ROS's camera_link. {_OPTICAL}",
            camera @ _OPTICAL_IN_LINK,
        ),
        *_of_any_pose("camera_pose", camera),
    ):
        yield Correction(Reason.WRONG_CAMERA_POSE, sentence, replace(call, camera=pose))


def of_grip_frame(call: Call) -> Iterator[Correction]:
    """The other frames of the hand, which differ from the grip site along and about its z."""
    grip, hand = call.grip, call.hand
    assert grip is not None
    to_grip = Pose(np.array([0, 0, hand.flange_to_grip]))
    for passed, grip_in_frame in {
        "O_T_EE, or to have its axes": hand.grip_in_end_effector,
        "at the flange": to_grip,
        "the frame panda_hand": to_grip @ Pose(rotation=hand.grip_in_end_effector.rotation),
        "the flange's frame, panda_link8": hand.grip_in_flange,
    }.items():
        turn = np.degrees(np.arctan2(*grip_in_frame.rotation[1::-1, 0]))
        turned = f", and turn it by {turn:.0f} degrees about that axis" if round(turn) else ""
        sentence = (
            f"grip_pose seems to be {passed}. Pass robosuite's grip site: move it by "
            f"{1000 * grip_in_frame.position[2]:.1f} mm along its own z{turned}"
        )
        yield Correction(
            Reason.WRONG_ROBOT_STATE, sentence, replace(call, grip=grip @ grip_in_frame)
        )


def of_robot(call: Call) -> Iterator[Correction]:
    assert call.grip is not None
    yield from of_grip_frame(call)
    for sentence, pose in _of_any_pose("grip_pose", call.grip):
        yield Correction(Reason.WRONG_ROBOT_STATE, sentence, replace(call, grip=pose))
    if call.joints is not None:
        yield Correction(
            Reason.WRONG_ROBOT_STATE,
            "joints seem to be in reverse order. Pass joint 1, at the base, first",
            replace(call, joints=call.joints[::-1]),
        )


def of_finger_gap(call: Call) -> Correction:
    gap, opening = call.finger_gap, call.hand.opening
    if gap < opening / 10:
        sentence = (
            f"finger_gap is {gap:.3f}, but the fingers seem to be open. robosuite's two finger "
            "positions have opposite signs: pass the metres between the fingers, their difference"
        )
        return Correction(Reason.WRONG_ROBOT_STATE, sentence, replace(call, finger_gap=opening))
    sentence = (
        f"finger_gap is {gap:.3f}, which seems to be one finger's position. "
        "Pass the metres between the fingers, which is twice that"
    )
    return Correction(Reason.WRONG_ROBOT_STATE, sentence, replace(call, finger_gap=2 * gap))


def _of_any_pose(name: str, pose: Pose) -> Iterator[tuple[str, Pose]]:
    yield f"{name} seems inverted. Pass the pose in the world, not the world in it", pose.inverse()
    yield (
        f"{name} seems to have its rotation transposed. Pass one whose columns are its axes",
        Pose(pose.position, pose.rotation.T),
    )
    swapped = (
        f"{name} seems to come from a quaternion in the wrong order. "
        "Use Pose.from_xyzw for ROS's and scipy's, and Pose.from_wxyz for MuJoCo's"
    )
    yield swapped, Pose.from_xyzw(pose.position, pose.wxyz)
    yield swapped, Pose.from_wxyz(pose.position, pose.xyzw)
