"""A policy's answer to one frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from policy_core.geometry.pose import Pose
from policy_core.geometry.region import Region
from policy_core.reasons import Doubt, Reason


@dataclass(frozen=True, eq=False)
class FoundObject:
    """One of the objects that Pick saw when it last made a plan."""

    id: int
    """From 1, in that picture."""
    position: np.ndarray
    """Of its middle, in the caller's frame."""
    size: np.ndarray
    """The width, length and height of what shows, in metres."""
    is_pickable: bool | None
    """None if it was not considered, as when another was pointed at."""
    reason: Reason | None
    """Why it cannot be picked."""
    point: np.ndarray
    """On its surface. As a target, it selects this object."""
    outline: Region
    """Its `height` is the object's foot, and its `rim` the object's top."""
    is_selected: bool
    paint: Callable[[], np.ndarray] = field(repr=False)

    def carried_by(self, frame: Pose) -> FoundObject:
        position, point = frame.apply([self.position, self.point])
        return replace(self, position=position, point=point, outline=self.outline.carried_by(frame))

    @cached_property
    def mask(self) -> np.ndarray:
        """In the pixels of the frame that was passed."""
        return self.paint() > 0.5


@dataclass(frozen=True)
class PolicyOutput:
    action: np.ndarray
    """robosuite's full action vector, with frozen degrees of freedom at zero."""
    mask: np.ndarray
    """image_size x image_size, in [0, 1]. All ones unless `spec.has_mask`."""
    concepts: dict[str, np.ndarray]
    """Name -> xyz in metres, in the caller's frame. Empty if `spec.concepts` is."""
    frame: Any
    """What the networks read. It has at least `rgb` and `depth_mm`."""
    doubt: str | None = None
    """None, or a sentence that says why this answer should not be acted on. With one, `action`
    moves no arm, and repeats each gripper's last undoubted command."""
    reason: Reason | None = None
    """The doubt's code."""
    is_done: bool = False
    """The policy has done its task. Only Pick, and a checkpoint that has a goal, ever say so."""
    paint: Callable[[np.ndarray], np.ndarray] = field(default=np.copy, repr=False)
    """Carries a picture of the networks' size into the pixels of the frame that was passed."""
    measured: np.ndarray | None = field(default=None, repr=False)
    """For training a concept filter: what it was given of this frame, in the training scene."""
    grasp: Pose | None = None
    """The grip site's pose at which Pick means to close its fingers, once it has a plan."""
    path: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))
    """The corners of the grip site's way in that plan, as far as the lift or the place."""
    objects: tuple[FoundObject, ...] = ()
    """What Pick has found on the table."""
    fixtures: tuple[FoundObject, ...] = ()
    """The trays, bins and walls beside them."""
    stage: str = ""
    """What Pick is doing, such as `reaching`."""
    opening: float | None = None
    """The gap that open fingers should have, for a driver that can give one."""
    is_planning: bool = False
    """Pick has neither a plan nor a refusal yet."""

    def carried_by(self, frame: Pose) -> PolicyOutput:
        """With its points and poses in the parent of `frame`."""
        return replace(
            self,
            concepts={name: frame.apply(at).astype("f4") for name, at in self.concepts.items()},
            grasp=self.grasp and frame @ self.grasp,
            path=frame.apply(self.path),
            objects=tuple(each.carried_by(frame) for each in self.objects),
            fixtures=tuple(each.carried_by(frame) for each in self.fixtures),
        )

    @cached_property
    def camera_mask(self) -> np.ndarray:
        """`mask`, in the pixels of the frame that was passed. It is 0 outside the view."""
        return self.paint(self.mask)

    def doubted(self, doubt: Doubt | None) -> PolicyOutput:
        """With this doubt, if there is one, in place of its own."""
        if doubt is None:
            return self
        return replace(
            self, doubt=doubt.sentence, reason=doubt.reason, is_done=False, is_planning=False
        )
