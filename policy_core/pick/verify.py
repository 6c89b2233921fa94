"""The verify stage: whether the depth bears out what the fingers report."""

from __future__ import annotations

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from policy_core.pick.config import PickConfig
from policy_core.pick.plan.placement import Placement
from policy_core.pick.scene.model import Scene
from policy_core.pick.scene.object_shape import ObjectShape
from policy_core.reasons import Reason
from policy_core.runtime.observation import CalibratedFrame

_SHIFTS = np.mgrid[-5:6, -5:6, :1].reshape(3, -1).T * 0.006
"""Metres from the place, at which the object is sought."""


class Verifier:
    """For one lift or one release. Each of its checks takes one frame."""

    def __init__(self, scene: Scene, config: PickConfig) -> None:
        self._scene, self._config, self._sag = scene, config.verify, config.scene.sag
        self._latest: Reason | None = None
        self._good_frames = self._bad_frames = 0
        self._has_begun = False

    @property
    def is_confirmed(self) -> bool:
        return self._good_frames >= self._config.frames_to_confirm

    @property
    def failure(self) -> Reason | None:
        """What the frames have shown for long enough."""
        return self._latest if self._bad_frames >= self._config.frames_to_doubt else None

    def forget_failures(self) -> None:
        self._bad_frames = 0

    def check_lift(self, frame: CalibratedFrame, lifted: float, hang: float) -> Reason | None:
        """`lifted` is how far the hand has risen, and `hang` how far the object hangs below it."""
        scene = self._scene
        if lifted < self._config.clear_of_origin:
            scene.origin.forget()
            return None
        scene.fuse(scene.origin, frame, hang)
        self._note(Reason.NOT_LIFTED if self._is_left_behind(lifted - self._sag) else None)
        return self.failure

    def check_place(self, frame: CalibratedFrame, placement: Placement) -> Reason | None:
        """This frame's doubt, which may pass."""
        if not self._has_begun:
            placement.fusion.forget()
        self._has_begun = True
        self._scene.fuse(placement.fusion, frame)
        self._note(self._find_at(placement))
        return self._latest

    def _is_left_behind(self, below: float) -> bool:
        """Whether the part of the object under this height still shows where it stood."""
        if (shape := self._scene.shape) is None:
            return False
        seen, through = shape.match(self._scene.origin.fused(), shape.foot, 0, below)
        return bool(seen >= self._config.left_behind and seen > 3 * through)

    def _find_at(self, placement: Placement) -> Reason | None:
        config, shape, distances = self._config, self._scene.shape, np.linalg.norm(_SHIFTS, axis=1)
        assert shape is not None
        fused, foot = placement.fusion.fused(), placement.foot
        seen, through = shape.match(fused, foot + _SHIFTS, 0.4 * shape.height, np.inf)
        best = np.argmax(seen - through - config.shift_cost * distances)
        placement.note_hidden(fused.share_behind_arm(foot + shape.points))
        if (
            seen[best] >= config.least_seen
            and through[best] <= config.most_seen_through * seen[best]
        ):
            error = max(distances[best], self._error_of_whole(fused.points - foot, shape))
            return None if error <= config.placed else Reason.NOT_PLACED
        is_gone = through[distances.argmin()] >= config.least_seen
        return Reason.NOT_PLACED if is_gone else Reason.PLACING_UNSEEN

    def _error_of_whole(self, points: np.ndarray, shape: ObjectShape) -> float:
        """How far the middle of a long object lies from the place, which is the points' origin.

        The mask may have held only a part of it, and a part matches anywhere along its length. So
        this takes all the points that are joined to that part.
        """
        heights, above = points[:, 2], shape.config.above_support
        points = points[(heights > max(above, shape.height / 2)) & (heights < shape.height + above)]
        if not (is_own := shape.outside(points) < 0).any():
            return 0.0
        tree = KDTree(points)
        labels = connected_components(tree.sparse_distance_matrix(tree, self._config.link))[1]
        whole = points[np.isin(labels, labels[is_own]), :2]
        sizes, axes = np.linalg.svd(whole - whole.mean(0), full_matrices=False)[1:]
        if len(sizes) < 2 or sizes[0] < self._config.elongation * sizes[1]:
            return 0.0
        along = whole @ axes[0]
        return float(np.hypot((along.min() + along.max()) / 2, np.mean(whole @ axes[1])))

    def _note(self, reason: Reason | None) -> None:
        self._latest = reason
        self._good_frames = 0 if reason else self._good_frames + 1
        self._bad_frames += bool(reason)
