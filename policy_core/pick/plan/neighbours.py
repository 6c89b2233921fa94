"""What stands round a place, as far as it shows and as far as it may go on unseen."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from policy_core.pick.config import PickConfig
from policy_core.pick.grasp.poses import thinned
from policy_core.pick.scene.view import View
from policy_core.pick.segment.objects import SceneObject

_STEP = 0.02  # Metres between the points that stand in for an unseen part.
_VOXEL = 0.006


class Neighbours:
    """`seen` are the points on the table, but for those of the object that is to be placed."""

    def __init__(self, item: SceneObject, view: View, config: PickConfig) -> None:
        points = view.cloud[view.is_solid & (view.cloud[..., 2] > view.table)]
        self.seen = points[item.distances(points) > config.plan.own_margin]
        self._view, self._config = view, config

    @cached_property
    def supposed(self) -> np.ndarray:
        """With a hidden side behind each, and a top on each that the picture's edge cuts off."""
        view, config = self._view, self._config
        points = thinned(self.seen[self.seen[:, 2] > view.table + _STEP], _VOXEL)
        rises = np.outer(np.arange(_STEP, config.plan.tallest_hidden, _STEP), (0, 0, 1))
        is_cut = np.isinf(view.beyond(points + rises[0])) & np.isinf(view.beyond(points + rises[2]))
        points = np.concatenate([points, *(points[is_cut] + rises[:, None])])
        away = (points - view.camera.eye) * (1, 1, 0)
        away /= np.linalg.norm(away, axis=1, keepdims=True)
        depths = np.arange(0, config.place.hidden_side + _STEP / 2, _STEP)
        return thinned(np.concatenate([points + depth * away for depth in depths]), _VOXEL)
