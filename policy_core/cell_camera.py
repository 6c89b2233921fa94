"""The camera's part of the cell file."""

from __future__ import annotations

from policy_core.camera import D435I_COLOUR, Intrinsics
from policy_core.geometry import Pose, Quaternion
from policy_core.lengths import Position
from policy_core.records import Record


class CellCamera(Record):
    """The pose is that of the colour camera's optical frame."""

    position: Position
    quaternion_xyzw: Quaternion
    intrinsics: Intrinsics = D435I_COLOUR

    @staticmethod
    def at(pose: Pose, intrinsics: Intrinsics = D435I_COLOUR) -> CellCamera:
        position, quaternion = tuple(pose.position.round(5)), tuple(pose.xyzw.round(6))
        return CellCamera(position=position, quaternion_xyzw=quaternion, intrinsics=intrinsics)

    @property
    def pose(self) -> Pose:
        return Pose.from_xyzw(self.position, self.quaternion_xyzw)
