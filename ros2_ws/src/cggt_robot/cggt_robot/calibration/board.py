"""The ChArUco board that the gripper holds."""

from __future__ import annotations

import io
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw

from policy_core.errors import InputError
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.io.files import write_atomically

SQUARES = (7, 5)
SQUARE_METRES = 0.025
_LEAST_CORNERS = 12
_PIXELS_PER_MM = 12


class Corners(NamedTuple):
    on_board: np.ndarray
    pixels: np.ndarray
    """With the lens's distortion taken out."""
    board_in_camera: Pose


class Board:
    def __init__(self, square_metres: float = SQUARE_METRES) -> None:
        markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
        self._board = cv2.aruco.CharucoBoard(SQUARES, square_metres, 0.72 * square_metres, markers)
        self._detector = cv2.aruco.CharucoDetector(self._board)

    def picture(self, square_pixels: int) -> np.ndarray:
        return self._board.generateImage((SQUARES[0] * square_pixels, SQUARES[1] * square_pixels))

    def write_pdf(self, path: Path) -> None:
        """An A4 page, to be printed at 100%."""
        millimetres = round(SQUARE_METRES * 1000)
        page = Image.new("L", (297 * _PIXELS_PER_MM, 210 * _PIXELS_PER_MM), 255)
        picture = Image.fromarray(self.picture(millimetres * _PIXELS_PER_MM))
        page.paste(
            picture, ((page.width - picture.width) // 2, (page.height - picture.height) // 2)
        )
        caption = f"Print at 100%: the pattern is {SQUARES[0] * millimetres} mm wide."
        ImageDraw.Draw(page).text(
            (page.width / 2, page.height - 240), caption, 0, anchor="mm", font_size=54
        )
        content = io.BytesIO()
        page.convert("1", dither=Image.Dither.NONE).save(
            content, "PDF", resolution=25.4 * _PIXELS_PER_MM
        )
        write_atomically(path, content.getvalue())

    def find(self, rgb: np.ndarray, lens: Intrinsics, distortion: np.ndarray) -> Corners:
        found, ids, _, _ = self._detector.detectBoard(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
        count = 0 if ids is None else len(ids)
        if count < _LEAST_CORNERS:
            raise InputError(
                f"the camera sees {count} of the board's corners, and needs {_LEAST_CORNERS}"
            )
        on_board = np.array(self._board.getChessboardCorners(), float)[ids.ravel().astype(int)]
        # OpenCV 4 gives corners as (N, 1, 2), and OpenCV 5 as (N, 2).
        pixels = cv2.undistortPoints(
            found.reshape(-1, 1, 2), lens.matrix, distortion, P=lens.matrix
        )
        pixels = pixels.reshape(-1, 2).astype(float)
        _, turn, position = cv2.solvePnP(on_board, pixels, lens.matrix, np.zeros(5))
        return Corners(on_board, pixels, Pose.from_rotvec(position.ravel(), turn.ravel()))
