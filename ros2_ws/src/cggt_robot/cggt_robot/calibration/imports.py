"""Reads calibrations that other tools have saved. Keys that we have no use for are let be."""

from __future__ import annotations

from pathlib import Path
from typing import Self

import numpy as np
import pydantic
from pydantic import Field, field_validator, model_validator

from policy_core.camera import ImageSide, Intrinsics
from policy_core.cell import Metres
from policy_core.geometry import Pose, unit_length
from policy_core.records import validate
from policy_core.yaml_files import read_yaml

_LINK_TO_OPTICAL = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
# The colour camera's optical frame in each of a D435i's frames, by the end of that frame's name.
_COLOUR_IN = {
    "color_optical_frame": Pose(),
    "depth_optical_frame": Pose(np.array([-0.015, 0, 0])),
    "color_frame": Pose(rotation=_LINK_TO_OPTICAL),
    "_link": Pose(np.array([0, 0.015, 0]), _LINK_TO_OPTICAL),
}


def _colour_in(frame: str) -> Pose:
    for end, pose in _COLOUR_IN.items():
        if frame.lower().endswith(end):
            return pose
    raise ValueError(f"'{frame}' does not end in one of: {', '.join(_COLOUR_IN)}")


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

    @model_validator(mode="after")
    def _is_a_rotation(self) -> Self:
        unit_length((self.x, self.y, self.z, self.w))
        return self


class _Transform(_Foreign):
    translation: _Translation
    rotation: _Rotation


class _Parameters(_Foreign):
    calibration_type: str
    tracking_base_frame: str

    @field_validator("calibration_type")
    @classmethod
    def _is_fixed(cls, kind: str) -> str:
        if kind.lower() not in ("eye_on_base", "eye_to_hand"):
            raise ValueError(f"cggt needs a fixed camera, eye_on_base, and this is {kind}")
        return kind

    @field_validator("tracking_base_frame")
    @classmethod
    def _is_known(cls, frame: str) -> str:
        _colour_in(frame)
        return frame


class _HandEyeFile(_Foreign):
    parameters: _Parameters
    transform: _Transform


class _Matrix(_Foreign):
    data: list[float] = Field(min_length=9, max_length=9)

    @field_validator("data")
    @classmethod
    def _has_focal_lengths(cls, data: list[float]) -> list[float]:
        if min(data[0], data[4]) <= 0:
            raise ValueError("the first and fifth numbers are focal lengths, and must be positive")
        return data


class _CameraInfoFile(_Foreign):
    image_width: ImageSide
    image_height: ImageSide
    camera_matrix: _Matrix


def read_easy_handeye(path: Path) -> Pose:
    """The colour camera's optical frame in the base frame, from easy_handeye2's `.calib` file."""
    saved = validate(_HandEyeFile, read_yaml(path), path)
    position, rotation = (list(part.values()) for part in saved.transform.model_dump().values())
    return Pose.from_xyzw(position, rotation) @ _colour_in(saved.parameters.tracking_base_frame)


def read_camera_info(path: Path) -> Intrinsics:
    saved = validate(_CameraInfoFile, read_yaml(path), path)
    return Intrinsics.from_matrix(saved.camera_matrix.data, saved.image_width, saved.image_height)
