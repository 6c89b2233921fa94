"""Reads calibrations that other tools have saved. Keys that we have no use for are let be."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pydantic
from pydantic import Field

from policy_core.camera import Intrinsics
from policy_core.cell import CellCamera, Metres
from policy_core.errors import InputError
from policy_core.geometry import Pose
from policy_core.records import read_yaml, validate

_LINK_TO_OPTICAL = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
# The colour camera's optical frame in each of a D435i's frames, by the end of that frame's name.
_COLOUR_IN = {
    "color_optical_frame": Pose(),
    "depth_optical_frame": Pose(np.array([-0.015, 0, 0])),
    "color_frame": Pose(rotation=_LINK_TO_OPTICAL),
    "_link": Pose(np.array([0, 0.015, 0]), _LINK_TO_OPTICAL),
}


class _Foreign(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(allow_inf_nan=False)


class _Translation(_Foreign):
    x: Metres
    y: Metres
    z: Metres


class _Rotation(_Foreign):
    x: float
    y: float
    z: float
    w: float


class _Transform(_Foreign):
    translation: _Translation
    rotation: _Rotation


class _Parameters(_Foreign):
    calibration_type: str
    tracking_base_frame: str


class _HandEyeFile(_Foreign):
    parameters: _Parameters
    transform: _Transform


class _Matrix(_Foreign):
    data: list[float] = Field(min_length=9, max_length=9)


class _CameraInfoFile(_Foreign):
    image_width: int
    image_height: int
    camera_matrix: _Matrix


def read_easy_handeye(path: Path) -> Pose:
    """The colour camera's optical frame in the base frame, from easy_handeye2's `.calib` file."""
    saved = validate(_HandEyeFile, read_yaml(path), path)
    kind, frame = saved.parameters.calibration_type.lower(), saved.parameters.tracking_base_frame
    if kind not in ("eye_on_base", "eye_to_hand"):
        raise InputError(f"{path} is an {kind} calibration. cggt needs a fixed camera: eye_on_base")
    colour = next((pose for end, pose in _COLOUR_IN.items() if frame.lower().endswith(end)), None)
    if colour is None:
        raise InputError(
            f"{path}: tracking_base_frame '{frame}' does not end in one of: {', '.join(_COLOUR_IN)}"
        )
    position, rotation = (list(part.values()) for part in saved.transform.model_dump().values())
    return (
        validate(CellCamera, {"position": position, "quaternion_xyzw": rotation}, path).pose
        @ colour
    )


def read_camera_info(path: Path) -> Intrinsics:
    saved = validate(_CameraInfoFile, read_yaml(path), path)
    return Intrinsics.from_matrix(saved.camera_matrix.data, saved.image_width, saved.image_height)
