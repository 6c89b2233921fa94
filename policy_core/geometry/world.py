"""robosuite's world frame, in which the simulator works and `Policy.step` is called."""

from __future__ import annotations

from typing import NamedTuple

from policy_core.geometry.pose import Pose

TABLE_Z = 0.8
"""Metres from the world's origin up to the table's top."""

_WORLD, _BASE = "robosuite's world", "the base frame"


class CallerFrame(NamedTuple):
    """The frame in which a policy's caller gives and gets poses."""

    name: str
    other: str
    """The name of the frame that is mistaken for it."""
    in_base: Pose
    table_z: float

    @staticmethod
    def world(in_base: Pose) -> CallerFrame:
        return CallerFrame(_WORLD, _BASE, in_base, TABLE_Z)

    @staticmethod
    def base(table_height: float) -> CallerFrame:
        return CallerFrame(_BASE, _WORLD, Pose(), table_height)

    @property
    def base_xy(self) -> tuple[float, float]:
        """Where the robot's base usually stands."""
        x, y, _ = self.in_base.inverse().position
        return x, y
