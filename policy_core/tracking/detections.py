"""What the detector made of one frame, in the frame of the camera's points."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from policy_core.runtime.engine import Call
from policy_core.tracking.height_map import TABLE, HeightMap, OverheadCamera

_RAISED = TABLE + 12  # Clear of the table's noise, and under a nut's top.
_MIDDLE, _AROUND = 2, 9  # Pixels to each side: within a small object, and out to a nut's ring.
_LEAST_READ, _MOST_RAISED = 6, 3


class Reading(NamedTuple):
    position: np.ndarray
    stds: np.ndarray


class Detections:
    """`logits` and `positions` are by concept, and then by cell."""

    def __init__(self, call: Call, camera: OverheadCamera, picture: HeightMap) -> None:
        votes = call("detector", **{name: each[None] for name, each in picture._asdict().items()})
        self._camera, self._tops = camera, picture.tops
        self.mask = 0.5 + 0.5 * np.tanh(votes["mask"][0] / 2)
        self.logits = votes["logits"][0]
        self.positions = camera.pose.apply(votes["positions"][0])
        self._stds = votes["stds"][0][..., [0, 0, 1]]

    def reading(self, concept: int, scores: np.ndarray) -> Reading:
        """The vote of the cell that scores highest, with those of its neighbours."""
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        cells = np.s_[concept, max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        logits, stds = self.logits[cells][..., None], self._stds[cells]
        weights = (1.001 + np.tanh(logits / 2)) / stds**2
        mean, std = (np.average(each, (0, 1), weights) for each in (self.positions[cells], stds))
        return Reading(mean, std)

    def is_bare_at(self, point: np.ndarray) -> bool:
        """Whether the table shows there, with nothing standing round it."""
        pixel = self._camera.pixel_of(point)
        middle, around = (
            self._tops[tuple(slice(*np.maximum((at - half, at + half + 1), 0)) for at in pixel)]
            for half in (_MIDDLE, _AROUND)
        )
        return bool((middle > 0).sum() >= _LEAST_READ and (around > _RAISED).sum() <= _MOST_RAISED)
