"""A simulated calibration: a camera, a bare table, and an arm that shows it the board."""

from __future__ import annotations

import cv2
import numpy as np

from cggt_robot.calibration.board import SQUARE_METRES, SQUARES, Board
from cggt_robot.calibration.procedure import Sample
from policy_core.geometry.camera import D435I_COLOUR
from policy_core.geometry.pose import Pose

_SQUARE_PIXELS = 100
_OVERSAMPLING = 2
_BOARD_IN_GRIP = Pose.from_rotvec((-0.08, 0.01, 0.03), (1.5, 0.1, -0.05))
_GREY_NOISE = 4.0
_ARM_METRES, _ARM_RADIANS = 0.0002, 0.0005  # Standard errors of the pose that the arm reports.


class BoardRig:
    def __init__(self, camera: Pose, rng: np.random.Generator, table_height: float = 0.0) -> None:
        self.camera, self._rng, self._table_height = camera, rng, table_height
        self.lens = D435I_COLOUR.resized(1280, 720)
        self.tilt = np.array([0.45, 0.45, 0.5])
        """The most by which the board turns about each of the camera's axes, in radians."""
        self._picture = np.pad(Board().picture(_SQUARE_PIXELS), _SQUARE_PIXELS, constant_values=255)

    def sample(self) -> Sample:
        """Each sample has the board in a new pose."""
        rng = self._rng
        position = rng.uniform((-0.12, -0.06, 0.42), (0.12, 0.06, 0.62))
        centred = Pose(-np.array([*SQUARES, 0]) * SQUARE_METRES / 2)
        board = Pose.from_rotvec(position, rng.uniform(-self.tilt, self.tilt)) @ centred
        error = Pose.from_rotvec(rng.normal(0, _ARM_METRES, 3), rng.normal(0, _ARM_RADIANS, 3))
        grip = self.camera @ board @ _BOARD_IN_GRIP.inverse() @ error
        return Sample(self._photograph(board), self._table_depth(), self.lens, np.zeros(5), grip)

    def _photograph(self, board: Pose) -> np.ndarray:
        lens, metres = self.lens, SQUARE_METRES / _SQUARE_PIXELS
        first = (
            metres / 2 - SQUARE_METRES
        )  # The first pixel's centre, a square outside the pattern.
        to_board = np.array([[metres, 0, first], [0, metres, first], [0, 0, 1]])
        large = lens.resized(lens.width * _OVERSAMPLING, lens.height * _OVERSAMPLING)
        warp = large.matrix @ np.column_stack([board.rotation[:, :2], board.position]) @ to_board
        drawn = cv2.warpPerspective(
            self._picture, warp, (large.width, large.height), borderValue=(120,)
        )
        grey = cv2.GaussianBlur(
            cv2.resize(drawn, (lens.width, lens.height), interpolation=cv2.INTER_AREA), (0, 0), 0.7
        )
        noisy = 30 + 0.7 * grey + _GREY_NOISE * self._rng.standard_normal(grey.shape, np.float32)
        return np.repeat(noisy.clip(0, 255).astype(np.uint8)[..., None], 3, 2)

    def _table_depth(self) -> np.ndarray:
        descent = self.lens.rays() @ self.camera.rotation[2]
        depth = (self._table_height - self.camera.position[2]) / np.minimum(descent, -0.1)
        return depth + 0.004 * depth**2 * self._rng.standard_normal(depth.shape, np.float32)
