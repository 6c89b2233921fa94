"""What the simulated cell reports on `diagnostics`."""

from __future__ import annotations

from pydantic import Field, Json

from cggt_robot.status.records import Status
from policy_core.records import Vector


class CellStatus(Status):
    """From `success` on, it is a world's `Score`."""

    name = "cggt_cell"
    arm: str
    placements: int
    stamp: int
    """The last frame's, in nanoseconds."""
    fault: str
    fault_since: float
    """On the monotonic clock."""
    fault_stamp: int
    object_name: str | None = Field(None, alias="thing")
    target: Json[Vector] | Vector | None = None
    place: Json[Vector | None] | Vector | None = None
    """For a policy that needs a target, a point on that object, and where to put it."""
    success: bool
    peak_contact_force: float
    peak_table_force: float
    held_seconds: float
    peak_fall_speed: float

    def values(self) -> dict[str, str]:
        return ({"place": "null"} if self.target else {}) | super().values()
