"""A request of Pick, and what the policy node answers. Both cross ROS as JSON."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from cggt_robot.status.codes import NO_CAUSE, Cause
from cggt_robot.status.records import PoseValues
from policy_core.geometry.pose import Pose
from policy_core.geometry.region import Region
from policy_core.pick.request import Held, Request
from policy_core.reasons import Reason
from policy_core.records import Record, Vector
from policy_core.runtime.output import FoundObject

LOOKING = "looking"
"""The stage in which the hand has no object in view of taking yet."""
ENDED = "ended"
"""An answer's id from an episode's end until the next selection."""


class SeenObject(Record):
    """An object on the table. Lengths are metres, in the base frame."""

    id: int
    position: Vector
    """Of its middle."""
    size: Vector
    """The width, length and height of what shows."""
    is_pickable: bool | None
    """None if it was not considered."""
    reason: Reason | None
    """Why it cannot be picked."""
    point: Vector
    """On its surface."""
    outline: Region
    is_selected: bool

    @staticmethod
    def of(found: FoundObject) -> SeenObject:
        values = {name: getattr(found, name) for name in SeenObject.model_fields}
        rounded = {name: values[name].round(4).tolist() for name in ("position", "size", "point")}
        return SeenObject.model_validate(values | rounded)

    def __str__(self) -> str:
        x, y, z = self.point
        sizes = " x ".join(f"{100 * each:.1f}" for each in self.size)
        return f"{sizes} cm at {x:.3f} {y:.3f} {z:.3f}"


class Selection(Record):
    """On `cggt/selection`."""

    id: str = Field(min_length=1, max_length=64)
    request: Request


class Answer(Record):
    """On `cggt/answer`, whenever it changes."""

    id: str = ""
    """Of the selection, and empty after a click."""
    doubt: Cause = NO_CAUSE
    stage: str = ""
    objects: tuple[SeenObject, ...] = ()
    fixtures: tuple[SeenObject, ...] = ()
    interrupted: Request | None = None
    """The last one that was started and did not end well, if it is safe to go on with."""

    @property
    def selected(self) -> SeenObject | None:
        return next((each for each in (*self.objects, *self.fixtures) if each.is_selected), None)


Contour = tuple[tuple[int, int], ...]


class Preview(Answer):
    """On `cggt/preview`, twice a second while anyone listens: all that a view draws of Pick."""

    request: Request = Request()
    contours: dict[int, Contour] = Field(default_factory=dict)
    """Of each object's mask by its id, in the camera's pixels."""
    grasp: PoseValues | None = None
    """Of the grip site."""
    opening: float = 0.0
    path: tuple[Vector, ...] = ()

    @property
    def grasp_pose(self) -> Pose | None:
        return Pose.from_xyzw(np.array(self.grasp[:3]), self.grasp[3:]) if self.grasp else None

    @property
    def is_before_grasp(self) -> bool:
        is_held = isinstance(self.request.target, Held)
        return self.stage in ("", LOOKING, "reaching", "grasping") and not is_held

    @property
    def standing(self) -> list[SeenObject]:
        """The objects and fixtures that are still where they were seen."""
        everything = (*self.fixtures, *self.objects)
        return [each for each in everything if self.is_before_grasp or not each.is_selected]
