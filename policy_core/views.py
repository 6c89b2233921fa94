"""Views. Each turns observations into what a policy's networks read."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from policy_core.errors import InputError
from policy_core.observation import Observation
from policy_core.preprocessing import Frame, remapped
from policy_core.spec import PolicySpec


@dataclass(frozen=True)
class PolicyOutput:
    """A policy's answer to one frame."""

    action: np.ndarray
    """robosuite's full action vector, with frozen degrees of freedom at zero."""
    mask: np.ndarray
    """image_size x image_size, in [0, 1]. All ones unless `spec.has_mask`."""
    concepts: dict[str, np.ndarray]
    """Name -> xyz in metres, in robosuite's world frame. Empty if `spec.concepts` is."""
    frame: Any
    """The input, as the view made it: from the fixed view, a `Frame`."""


class View(ABC):
    """Stands between the world and the networks, on the way in and on the way out."""

    def __init__(self, spec: PolicySpec) -> None:
        self.spec = spec

    def reset(self, target: np.ndarray | None, place: np.ndarray | None) -> None:
        """Begin an episode, with the points that the operator gave, if any."""
        self.target, self.place = target, place

    @abstractmethod
    def frame(self, observation: Observation) -> Any:
        """What the networks' `sense` takes."""

    def to_world(self, output: PolicyOutput, further: dict[str, np.ndarray]) -> PolicyOutput:
        """The answer to the last frame, for a view whose networks work in a frame of its own."""
        return output


class FixedView(View):
    """The training camera's picture, from a camera that stands where that one stood."""

    def __init__(self, spec: PolicySpec) -> None:
        super().__init__(spec)
        self._intrinsics = spec.camera.intrinsics(spec.image_size)

    def frame(self, observation: Observation) -> Frame:
        if observation.camera_pose is not None:
            metres, degrees = observation.camera_pose.distance_to(self.spec.camera.optical_pose)
            trained = self.spec.tolerance
            if not trained.allows_camera(metres, degrees):
                raise InputError(
                    f"camera_pose is {metres * 1000:.0f} mm and {degrees:.1f} degrees from the "
                    f"checkpoint's camera, which was trained for {trained.camera_metres * 1000:.0f}"
                    f" mm and {trained.camera_degrees:.1f} degrees"
                )
        return remapped(observation, self._intrinsics)
