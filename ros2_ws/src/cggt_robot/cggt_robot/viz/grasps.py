"""Draws each object's outline, and its grasp, on the camera's own image."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from cggt_robot.viz.overlay import draw_text
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.runtime.output import FoundObject

_WITH_GRASP, _WITHOUT, _FINGERS = (0, 220, 110), (240, 70, 70), (255, 220, 0)
# Two fingers, the palm between them, and the wrist, in the grip site's frame.
_FORK = np.array(
    [
        [(-0.04, 0, 0.016), (-0.04, 0, -0.03)],
        [(0.04, 0, 0.016), (0.04, 0, -0.03)],
        [(-0.04, 0, -0.03), (0.04, 0, -0.03)],
        [(0, 0, -0.03), (0, 0, -0.07)],
    ]
)


def draw_grasps(
    rgb: np.ndarray,
    found: Sequence[tuple[FoundObject, Pose | None]],
    camera: Pose,
    lens: Intrinsics,
) -> np.ndarray:
    picture, to_optical = np.array(rgb, order="C"), camera.inverse()
    for item, grasp in found:
        edges, _ = cv2.findContours(item.mask.astype("u1"), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(picture, edges, -1, _WITH_GRASP if grasp else _WITHOUT, 1, cv2.LINE_AA)
    for item, grasp in found:
        for ends in (to_optical @ grasp).apply(_FORK) if grasp else ():
            first, second = np.rint(lens.project(ends)).astype(int).tolist()
            cv2.line(picture, first, second, _FINGERS, 2, cv2.LINE_AA)
        column, row = np.rint(lens.project(to_optical.apply(item.point))).astype(int).tolist()
        cv2.circle(picture, (column, row), 8, (0, 0, 0), -1, cv2.LINE_AA)
        draw_text(picture, str(item.id), column - 4 * len(str(item.id)), row + 4)
    return picture
