"""Draws what the policy sees on the camera's own image."""

from __future__ import annotations

import textwrap

import cv2
import numpy as np

from cggt_robot.status.codes import Mode
from cggt_robot.status.records import ArmStatus
from cggt_robot.viz.outlines import CONCEPT_COLOURS, MODE_COLOURS
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.runtime.output import PolicyOutput
from policy_core.runtime.parts import policy_class
from policy_core.spec import PolicySpec

_MASK_COLOUR = np.array([0, 220, 110], np.uint8)
_LETTER_PIXELS = 7


def draw_answer(
    rgb: np.ndarray,
    out: PolicyOutput,
    spec: PolicySpec,
    camera: Pose,
    live: Intrinsics,
    arm: ArmStatus | None = None,
) -> np.ndarray:
    """The mask, the concepts, and the arm's mode with its cause or else any doubt.

    `camera` is in the concepts' frame.
    """
    if "camera_pose" in policy_class(spec).needs:  # Its view is no crop of this picture.
        picture = tinted(rgb, out.camera_mask)
    else:
        picture = draw_mask(rgb, out.mask, live, spec.camera.intrinsics(spec.image_size))
    draw_concepts(picture, out.concepts, camera, live)
    text, colour = out.doubt or "", MODE_COLOURS[arm.mode if arm else Mode.FAULT]
    if arm:
        text = ": ".join(filter(None, (arm.mode.upper(), str(arm.cause or arm.waiting or text))))
    for number, line in enumerate(
        textwrap.wrap(text, live.width // _LETTER_PIXELS, break_on_hyphens=False)[::-1]
    ):
        bottom = live.height - 15 * number
        picture[bottom - 15 : bottom] = colour
        draw_text(picture, line, 6, bottom - 4)
    return picture


def tinted(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    weight, colour = mask * np.float32(0.45), np.broadcast_to(_MASK_COLOUR, rgb.shape).copy()
    return cv2.blendLinear(np.ascontiguousarray(rgb), colour, 1 - weight, weight)


def draw_mask(
    rgb: np.ndarray, mask: np.ndarray, live: Intrinsics, training: Intrinsics
) -> np.ndarray:
    """Tint what the mask keeps, and dim what lies outside the policy's view."""
    to_live, size = (live.matrix @ np.linalg.inv(training.matrix))[:2], (live.width, live.height)
    kept = tinted(rgb, cv2.warpAffine(mask, to_live, size))
    corners = to_live @ [[-0.5, training.width - 0.5], [-0.5, training.height - 0.5], [1, 1]]
    (left, right), (top, bottom) = np.rint(corners).clip(0).astype(int)
    picture = rgb // 2
    picture[top:bottom, left:right] = kept[top:bottom, left:right]
    return picture


def draw_concepts(
    picture: np.ndarray, concepts: dict[str, np.ndarray], camera: Pose, live: Intrinsics
) -> None:
    """`camera` is the optical frame's pose in the concepts' frame."""
    # The first is drawn on top: without a place, Pick's lies on its target.
    for index, (name, position) in reversed(list(enumerate(concepts.items()))):
        colour = CONCEPT_COLOURS[index % len(CONCEPT_COLOURS)]
        seen = camera.inverse().apply(position)
        if seen[2] > 0.05:
            column, row = (round(value) for value in live.project(seen))
            cv2.circle(picture, (column, row), 4, (0, 0, 0), -1, cv2.LINE_AA)
            cv2.circle(picture, (column, row), 3, colour, -1, cv2.LINE_AA)
        cv2.circle(picture, (10, 13 + 16 * index), 3, colour, -1, cv2.LINE_AA)
        draw_text(picture, name, 18, 17 + 16 * index)


def draw_text(picture: np.ndarray, text: str, left: int, bottom: int) -> None:
    white = (255, 255, 255)
    cv2.putText(picture, text, (left, bottom), cv2.FONT_HERSHEY_SIMPLEX, 0.4, white, 1, cv2.LINE_AA)
