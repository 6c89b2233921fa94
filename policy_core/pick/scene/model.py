"""What Pick knows of the scene from the depth alone, without its networks."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from policy_core.geometry.virtual_camera import VirtualCamera
from policy_core.pick.scene.memory import DepthMemory
from policy_core.pick.scene.registration import Registration
from policy_core.pick.scene.view import View
from policy_core.pick.terms import PIXEL, SIDE
from policy_core.runtime.observation import CalibratedFrame


class Scene(Registration):
    """It also remembers the depth."""

    carried: np.ndarray | None = None
    """The corners of a box in the grip's frame, which counts as the arm."""

    def add(self, frame: CalibratedFrame) -> None:
        super().add(frame)
        self.memory.add(frame.rgb, frame.depth, self._is_arm)

    def camera_at(self, point: np.ndarray, side: int = SIDE, pixel: float = PIXEL) -> VirtualCamera:
        return VirtualCamera(self.memory.camera.position, point, side, pixel)

    def view_at(self, point: np.ndarray, side: int = SIDE, pixel: float = PIXEL) -> View:
        return self.memory.view(self.camera_at(point, side, pixel), self.calibration.level)

    def local_view_at(self, point: np.ndarray) -> View:
        """A small one, with the table's height as it reads just there."""
        view, most = (
            self.memory.view(
                VirtualCamera(self.memory.camera.position, point), self.calibration.level
            ),
            self._config.table_warp,
        )
        local = view.camera.table_level(view.depth, view.table, most)
        return (
            view if local is None or abs(local - view.table) > most else replace(view, table=local)
        )

    def _start_from(self, frame: CalibratedFrame) -> None:
        """A camera that has moved begins a new memory."""
        super()._start_from(frame)
        stride = int(self._config.coarsest_pixel * self._lens.fx / self._distance)
        self.memory = DepthMemory(self._lens, self.camera, max(stride, 1), self._config)

    def _is_arm(self, points: np.ndarray) -> np.ndarray:
        is_arm = self.body.contains(points)
        if self.carried is not None:
            local = self.body.grip.inverse().apply(points.T)
            is_arm |= ((local > self.carried[0]) & (local < self.carried[1])).all(1)
        return is_arm
