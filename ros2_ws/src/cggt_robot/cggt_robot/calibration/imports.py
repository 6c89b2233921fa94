"""Reads the intrinsics that other tools have saved. Keys that we have no use for are let be."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import pydantic
from pydantic import AfterValidator, Field, field_validator

from cggt_robot.calibration.saved.transform import words
from policy_core.geometry.camera import ImageSide, Intrinsics
from policy_core.io.validation import validate
from policy_core.io.yaml_files import read_yaml


class _Foreign(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(allow_inf_nan=False)


def _has_focal_lengths(numbers: list[float]) -> list[float]:
    if min(numbers[0], numbers[4]) <= 0:
        raise ValueError("the first and fifth numbers are focal lengths, and must be positive")
    return numbers


_CameraMatrix = Annotated[
    list[float], Field(min_length=9, max_length=9), AfterValidator(_has_focal_lengths)
]


class _Matrix(_Foreign):
    data: _CameraMatrix


class _CameraInfoFile(_Foreign):
    image_width: ImageSide
    image_height: ImageSide
    camera_matrix: _Matrix


class _Header(_Foreign):
    frame_id: str | None = None

    @field_validator("frame_id")
    @classmethod
    def _is_not_depths(cls, frame: str | None) -> str | None:
        said = {*words(frame or "")}
        if said & {"depth", "infra"} and not said & {"color", "colour", "rgb"}:
            raise ValueError(f"'{frame}' is the depth sensor's. Save color/camera_info instead")
        return frame


class _CameraInfoMessage(_Foreign):
    header: _Header = _Header()
    width: ImageSide
    height: ImageSide
    k: _CameraMatrix


def read_camera_info(path: Path) -> Intrinsics:
    """camera_calibration's file, or the first message that `ros2 topic echo` printed."""
    values = read_yaml(path, is_stream=True)
    if "camera_matrix" not in values and values.keys() & {"header", "k"}:
        message = validate(_CameraInfoMessage, values, path)
        return Intrinsics.from_matrix(message.k, message.width, message.height)
    saved = validate(_CameraInfoFile, values, path)
    return Intrinsics.from_matrix(saved.camera_matrix.data, saved.image_width, saved.image_height)
