"""What the names of frames say: which is the robot's base, and where a D435i's lens is."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from cggt_robot.calibration.saved.transform import Transform, words
from policy_core.errors import InputError
from policy_core.geometry.pose import Pose

LINK_TO_OPTICAL = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
_COLOUR_FROM_DEPTH = 0.015  # A D435i's nominal distance. `camera_link` is at the depth sensor.
_BASE = re.compile(r"(.*[_/])?(link_?0|base|base_?link|base_frame)|robot|panda|fr3|franka")
_CAMERA = re.compile(r"cam|optical|realsense|d4\d\d|kinect|zed|rgb|colou?r|depth")
_ON_THE_ARM = re.compile(r"hand|link_?[1-8]|tcp|tool|flange|gripper|effector|(\b|_)ee(\b|_)")
_NO_CAMERA = {"marker", "tag", "aruco", "charuco", "board", "target", "table", "world", "map"}


def colour_in(frame: str) -> Pose | None:
    """The colour optical frame in the camera's frame of this name, if the name tells."""
    said = words(frame)
    is_colour = bool({"color", "colour", "rgb"} & {*said})
    if "optical" in said:
        is_depth = bool({"depth", "infra"} & {*said}) and not is_colour
        return Pose(np.array([-_COLOUR_FROM_DEPTH * is_depth, 0, 0]))
    if said[-1:] == ["link"] or said[-2:] in (["color", "frame"], ["depth", "frame"]):
        return Pose(np.array([0, _COLOUR_FROM_DEPTH * (not is_colour), 0]), LINK_TO_OPTICAL)
    return None


def _says_camera(frame: str) -> bool:
    return bool(_CAMERA.search(frame.lower()))


def from_the_base(transforms: list[Transform], base_frame: str = "") -> list[Transform]:
    """Those that place a camera, with the base as their parent. `base_frame` names another base."""

    def is_base(frame: str) -> bool:
        if base_frame:
            return frame.strip("/").lower() == base_frame.strip("/").lower()
        return bool(_BASE.fullmatch(frame.lower())) and not _says_camera(frame)

    def turned(each: Transform) -> Transform:
        return replace(each, pose=each.pose.inverse(), parent=each.child, child=each.parent)

    def is_camera(frame: str) -> bool:
        return _says_camera(frame) or not (
            is_base(frame) or _ON_THE_ARM.search(frame.lower()) or _NO_CAMERA & {*words(frame)}
        )

    def wrong_way(each: Transform) -> bool:
        return is_base(each.child) or (_says_camera(each.parent) and not _says_camera(each.child))

    links = [turned(each) if wrong_way(each) else each for each in transforms]
    direct = [each for each in links if not each.parent or is_base(each.parent)]
    # A launch file often places both the base and the camera in a `world`.
    through = [
        replace(second, pose=first.pose @ second.pose, parent=first.parent)
        for first in direct
        for second in links
        if first.child and first.child == second.parent and not _says_camera(first.child)
    ]
    cameras = [each for each in direct + through if is_camera(each.child)]
    if cameras:
        return [each for each in cameras if _says_camera(each.child)] or cameras
    nearest = max(links, key=lambda each: _says_camera(each.child))
    if not is_camera(nearest.child):
        raise InputError(f"{nearest.source}: the frame '{nearest.child}' is not a camera's")
    if _ON_THE_ARM.search(nearest.parent.lower()):
        raise InputError(
            f"{nearest.source}: the camera is given in '{nearest.parent}', which moves with the "
            "arm. cggt needs a fixed camera, given in the robot's base frame"
        )
    raise InputError(
        f"{nearest.source}: the camera is given in '{nearest.parent}', and not in the robot's base "
        f"frame, such as fr3_link0. If the two coincide, add --base-frame {nearest.parent}"
    )
