"""Views. Each turns observations into what a policy's networks read."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from policy_core.cell import Cell, mounting_of
from policy_core.errors import InputError
from policy_core.hand_shape import FRANKA_HAND, Hand
from policy_core.observation import Observation
from policy_core.preprocessing import Frame, painted, remapped, to_millimetres
from policy_core.recollection import Recollection
from policy_core.spec import PolicySpec

_HEIGHT_SPANS = ((-0.02, 0.2), (0.025, 0.06))  # Metres from dark to bright, in red and in green.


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
    doubt: str | None = None
    """None, or a sentence that says why this answer should not be acted on. With one, `action`
    moves no arm, and repeats each gripper's last undoubted command."""
    is_done: bool = False
    """The policy has done what it was told. Only one that is given a target ever says so."""
    paint: Callable[[np.ndarray], np.ndarray] = field(default=np.copy, repr=False)
    """Carries a picture of the view's into the pixels of the frame that was passed."""

    @cached_property
    def camera_mask(self) -> np.ndarray:
        """`mask`, in the pixels of the frame that was passed. It is 0 outside the view."""
        return self.paint(self.mask)


class View(ABC):
    """Stands between the world and the networks, on the way in and on the way out."""

    answers_held_steps = True
    """Otherwise a step that only holds an action repeats the last answer, and costs nothing."""

    def __init__(self, spec: PolicySpec) -> None:
        self.spec = spec

    def use_cell(self, cell: Cell) -> None:  # noqa: B027
        """Hear of the cell's hand and limits."""

    def reset(self, target: np.ndarray | None, place: np.ndarray | None) -> None:
        """Begin an episode, with the points that the operator gave, if any."""
        self.target, self.place = target, place

    @abstractmethod
    def frame(self, observation: Observation) -> Any:
        """What the networks' `sense` takes."""

    def check_needs(self, observation: Observation) -> None:
        """Refuse one that lacks what the spec cannot do without."""
        if missing := [name for name in self.spec.needs if getattr(observation, name, 0) is None]:
            raise InputError(f"this checkpoint needs step's {' and '.join(missing)}")

    def to_world(self, output: PolicyOutput, further: dict[str, np.ndarray]) -> PolicyOutput:
        """The answer to the last frame, for a view whose networks work in a frame of its own."""
        return output

    def acted(self, action: np.ndarray) -> None:  # noqa: B027
        """Hear which values of the free actions were taken at a decision."""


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
        self._live = observation.intrinsics or self._intrinsics
        return remapped(observation, self._intrinsics)

    def to_world(self, output: PolicyOutput, further: dict[str, np.ndarray]) -> PolicyOutput:
        return replace(output, paint=partial(painted, training=self._intrinsics, live=self._live))


class FreeView(View):
    """The training camera's picture, made from the points that a camera anywhere has seen.

    Its colours are heights above the table, which are the same from every side. Blue is the hand.
    """

    def __init__(self, spec: PolicySpec) -> None:
        super().__init__(spec)
        self._hand = FRANKA_HAND
        camera, self._mounting = spec.camera.optical_pose, mounting_of(spec)
        self._rises = spec.camera.intrinsics(spec.image_size).rays() @ camera.rotation[2]
        self._eye_height = camera.position[2] - self._mounting.table_z

    def use_cell(self, cell: Cell) -> None:
        self._hand = Hand.of(cell.fingers)

    def reset(self, target: np.ndarray | None, place: np.ndarray | None) -> None:
        super().reset(target, place)
        spec = self.spec
        self._known = Recollection(spec.camera, spec.image_size, self._mounting, self._hand)

    def frame(self, observation: Observation) -> Frame:
        self.check_needs(observation)
        lens, camera, robot = observation.intrinsics, observation.camera_pose, observation.robot
        assert lens is not None and camera is not None and robot is not None
        to_millimetres(observation.depth[::8, ::8])  # It refuses depth in another unit.
        unmarked = np.zeros(observation.depth.shape, bool)
        is_hand, depth = self._known.see(unmarked, observation.depth, lens, camera, robot)
        heights = self._eye_height + depth * self._rises
        shades = [np.interp(heights, span, (0, 1)) for span in _HEIGHT_SPANS]
        rgb = np.dstack([*shades, is_hand]) * (255 * (depth > 0))[..., None]
        return Frame(rgb.astype(np.uint8), to_millimetres(depth))

    def to_world(self, output: PolicyOutput, further: dict[str, np.ndarray]) -> PolicyOutput:
        return replace(output, paint=self._known.paint)
