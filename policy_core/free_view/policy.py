"""A task's policy whose picture is made from the points that a camera anywhere has seen."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from policy_core.free_view.cloud_memory import PointCloudMemory
from policy_core.io.cell import Cell, mounting_of
from policy_core.runtime.cell_fit import check_free_camera, check_mounting
from policy_core.runtime.checks.episode import CalibratedChecks, CallChecks
from policy_core.runtime.observation import Observation
from policy_core.runtime.preprocessing import Frame, to_millimetres
from policy_core.runtime.task_policy import Paint, TaskPolicy
from policy_core.spec import PolicySpec

_HEIGHT_SPANS = ((-0.02, 0.2), (0.025, 0.06))  # Metres from dark to bright, in red and in green.


class FreeViewPolicy(TaskPolicy):
    """Its colours are heights above the table, the same from every side. Blue is the hand."""

    needs = ("intrinsics", "camera_pose", "robot")
    needs_filled_depth = False  # Seen from elsewhere, a filled hole is a lump.

    @staticmethod
    def check_cell(spec: PolicySpec, cell: Cell) -> None:
        check_free_camera(cell)
        check_mounting(spec, cell)

    def forget_points(self) -> None:
        """For a camera that has moved within an episode."""
        spec = self.spec
        self._memory = PointCloudMemory(
            spec.camera, spec.image_size, mounting_of(spec), self._hand, self._world
        )

    def view(self, observation: Observation) -> tuple[Frame, Paint]:
        frame, (eye_height, rises) = observation.calibrated(), self._rays_above_table
        to_millimetres(frame.depth[::8, ::8])  # It refuses depth in another unit.
        unmarked = np.zeros(frame.depth.shape, bool)
        is_hand, depth = self._memory.see(
            unmarked, frame.depth, frame.intrinsics, frame.camera_pose, frame.robot
        )
        shades = [np.interp(eye_height + depth * rises, span, (0, 1)) for span in _HEIGHT_SPANS]
        rgb = np.dstack([*shades, is_hand]) * (255 * (depth > 0))[..., None]
        return Frame(rgb.astype(np.uint8), to_millimetres(depth)), self._memory.paint

    @cached_property
    def _rays_above_table(self) -> tuple[float, np.ndarray]:
        """The training camera's height, and how each of its rays rises."""
        spec, camera = self.spec, self.spec.camera.optical_pose
        rises = spec.camera.intrinsics(spec.image_size).rays() @ camera.rotation[2]
        return camera.position[2] - mounting_of(spec).table_z, rises

    def _begin(self, target: np.ndarray | None, place: np.ndarray | None) -> CallChecks:
        super()._begin(target, place)
        self.forget_points()
        return CalibratedChecks(self.spec, self._hand, self._caller)
