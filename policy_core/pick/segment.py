"""The segment stage: the masks of the selected object and of the hand, and their concepts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.geometry.virtual_camera import SIDE, VirtualCamera
from policy_core.pick.config import SegmentConfig

# Shares of an object's height, and metres to either side.
_UNDER_A_TOP = np.array([(up, x) for up in np.linspace(0.1, 0.6, 8) for x in (-0.006, 0, 0.006)]).T


@dataclass(frozen=True, eq=False)
class Segmentation:
    """What the networks make of one picture of a virtual camera."""

    camera: VirtualCamera
    depth: np.ndarray
    mask: np.ndarray
    sight: np.ndarray
    """The chance of each `Sight`."""
    top: np.ndarray
    """The middle of the object's top."""
    top_std: float
    base: np.ndarray
    """The height above the table of what it stands on."""
    headings: np.ndarray
    """For each of `HEADINGS`, from the virtual camera's x: the logits of a firm grip and of room
    for the hand, and the object's width."""
    hand_offset: np.ndarray
    """From where the arm has its hand to where the camera sees it."""
    hand_std: float

    @staticmethod
    def of(answer: dict[str, np.ndarray], camera: VirtualCamera, depth: np.ndarray) -> Segmentation:
        """The networks answer in the virtual camera's frame."""
        return Segmentation(
            camera,
            depth,
            answer["mask"],
            answer["sight"],
            camera.frame.apply(answer["top"]),
            float(answer["top_std"]),
            answer["base"],
            answer["headings"],
            camera.frame.rotation @ answer["hand_offset"],
            float(answer["hand_std"]),
        )

    def is_clear(self, config: SegmentConfig) -> bool:
        """Whether the arm leaves the object in view."""
        return self.camera.overhung(self.depth) < config.most_overhung

    def unseen_below(
        self, table: float, lens: Intrinsics, camera_pose: Pose, config: SegmentConfig
    ) -> float:
        """The share of what holds the top up that gives no depth, or that the camera sees through.

        A clear bottle's cap or label gives depth, and would pass for an object of its own. What
        lies beyond the real camera's picture tells nothing.
        """
        (shares, aside), top, camera = _UNDER_A_TOP, self.top, self.camera
        points = top + np.outer(aside, camera.frame.rotation[:, 0])
        points[:, 2] = table + shares * (top[2] - table)
        _, is_pictured = lens.pixels_of(camera_pose.inverse().apply(points))
        points = camera.optical.inverse().apply(points)
        pixels = np.rint(points[:, :2] / points[:, 2:] * camera.focal + (SIDE - 1) / 2).astype(int)
        inside = ((pixels >= 0) & (pixels < SIDE)).all(1) & is_pictured
        if top[2] - table < config.least_standing or not inside.any():
            return 0.0
        at = tuple(pixels[inside].T[::-1])
        is_behind = (self.depth[at] > points[inside, 2] + 0.01) & (self.mask[at] < 0.5)
        return float(np.mean(is_behind | (self.depth[at] == 0)))
