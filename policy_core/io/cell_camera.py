"""The camera's part of the cell file."""

from __future__ import annotations

from typing import Any

import numpy as np
from pydantic import BaseModel, Field, model_validator

from policy_core.geometry.camera import D435I_COLOUR, Intrinsics
from policy_core.geometry.pose import Pose, Quaternion
from policy_core.io.lengths import Position
from policy_core.records import Record, Vector


def aimed(position: Vector, target: Vector, roll_degrees: float = 0.0) -> Pose:
    """An upright optical frame, then rolled clockwise as seen from behind it.

    Looking straight down, the top of an upright picture is towards -x, where the base is.
    """
    forward = np.subtract(target, position)
    if np.linalg.norm(forward) < 0.01:
        raise ValueError("look_at must differ from the camera's position")
    right = np.cross(forward, (0, 0, 1)) if np.hypot(*forward[:2]) > 1e-6 else np.array([0, 1, 0])
    axes = np.stack([right, np.cross(forward, right), forward], axis=1)
    upright = Pose(np.array(position, float), axes / np.linalg.norm(axes, axis=0))
    return upright @ Pose.from_rotvec((0, 0, 0), (0, 0, np.radians(roll_degrees)))


class _Aim(BaseModel, allow_inf_nan=False):
    position: Position
    look_at: Position
    roll_degrees: float = Field(0.0, ge=-360, le=360)


class CellCamera(Record):
    """The pose is that of the colour camera's optical frame."""

    position: Position
    quaternion_xyzw: Quaternion
    intrinsics: Intrinsics = D435I_COLOUR
    look_at: None = Field(None, exclude=True, repr=False)
    """A point in the middle of the picture. It and the roll are read into the quaternion."""
    roll_degrees: None = Field(None, exclude=True, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _from_aim(cls, values: Any) -> Any:
        if not isinstance(values, dict) or not values.keys() & {"look_at", "roll_degrees"}:
            return values
        if "quaternion_xyzw" in values:
            raise ValueError("give quaternion_xyzw, or look_at and roll_degrees, but not both")
        aim = _Aim.model_validate(values)
        quaternion = tuple(aimed(aim.position, aim.look_at, aim.roll_degrees).xyzw.round(6))
        return values | {"quaternion_xyzw": quaternion, "look_at": None, "roll_degrees": None}

    @staticmethod
    def at(pose: Pose, intrinsics: Intrinsics = D435I_COLOUR) -> CellCamera:
        position, quaternion = tuple(pose.position.round(5)), tuple(pose.xyzw.round(6))
        return CellCamera(position=position, quaternion_xyzw=quaternion, intrinsics=intrinsics)

    @property
    def pose(self) -> Pose:
        return Pose.from_xyzw(self.position, self.quaternion_xyzw)
