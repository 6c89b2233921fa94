"""Reads calibrations that other tools have saved. Keys that we have no use for are let be."""

from __future__ import annotations

from pathlib import Path

import pydantic
from pydantic import Field, field_validator

from cggt_robot.calibration.readings import readings_of
from cggt_robot.calibration.saved import read_transforms
from policy_core.camera import ImageSide, Intrinsics
from policy_core.geometry import Pose
from policy_core.records import validate
from policy_core.yaml_files import read_yaml


class _Foreign(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(allow_inf_nan=False)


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
    """The colour camera's optical frame in the base frame, taking the file at its word."""
    return readings_of(read_transforms(path))[0].camera


def read_camera_info(path: Path) -> Intrinsics:
    saved = validate(_CameraInfoFile, read_yaml(path), path)
    return Intrinsics.from_matrix(saved.camera_matrix.data, saved.image_width, saved.image_height)
