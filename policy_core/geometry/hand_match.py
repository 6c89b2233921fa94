"""Counts the points round the hand that lie on its model, and those that lie where it has air."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from policy_core.geometry.hand import Hand

_VOXEL = 0.004  # Metres, as are the next.
_ON, _OFF = 0.006, 0.012  # From the model. Points between the two are put down to noise.
_ASIDE, _AHEAD = 0.12, 0.1  # The air that is judged: round the hand's axis, and past the grip.
_SEARCH = 8  # Voxels each way, or 32 mm, for the calibration's error.
_MOST_POINTS = 400


class Match(NamedTuple):
    on: int
    stray: int

    @property
    def score(self) -> int:
        return self.on - self.stray


def match_hand(points: np.ndarray, hand: Hand, finger_gap: float) -> Match:
    """`points` are in the grip's frame. They are shifted together to where they match best."""
    labels, origin = _labels(hand, round(finger_gap, 3))
    voxels = np.rint((points - origin) / _VOXEL).astype(int)
    margin = _SEARCH + 2
    voxels = voxels[((voxels >= margin) & (voxels < np.array(labels.shape) - margin)).all(1)]
    every = max(1, -(-len(voxels) // _MOST_POINTS))
    strides = np.array(labels.strides)
    at = voxels[::every] @ strides
    for reach, step in ((_SEARCH, 2), (1, 1)):
        shifts = _shifts(reach, step) @ strides
        at += shifts[labels.take(at + shifts[:, None]).sum(1, dtype="i2").argmax()]
    found = labels.take(at)
    return Match(every * int((found > 0).sum()), every * int((found < 0).sum()))


@functools.cache
def _shifts(reach: int, step: int) -> np.ndarray:
    line = np.arange(-reach, reach + 1, step)
    shifts = np.stack(np.meshgrid(line, line, line), -1).reshape(-1, 3)
    lengths = np.linalg.norm(shifts, axis=1)
    return shifts[np.argsort(lengths, kind="stable")][: (lengths < reach + 1).sum()]


@functools.lru_cache(8)
def _labels(hand: Hand, finger_gap: float) -> tuple[np.ndarray, np.ndarray]:
    """Voxels that are 1 on the hand, -1 in the air and 0 if unknown, and the first one's place."""
    air = np.array([(-_ASIDE, -_ASIDE, hand.housing[0][2] + _OFF), (_ASIDE, _ASIDE, _AHEAD)])
    border = (2 * _SEARCH + 2) * _VOXEL
    origin = air[0] - border
    labels = np.zeros(np.ceil((air[1] + border - origin) / _VOXEL).astype(int), np.int8)

    def fill(box: np.ndarray, margin: float, label: int) -> None:
        low, high = np.rint((box + [[-margin], [margin]] - origin) / _VOXEL).astype(int)  # noqa: RUF005
        labels[tuple(map(slice, low, high + 1))] = label

    fill(air, 0, -1)
    if finger_gap < hand.widest_object:  # The fingers may be holding an object.
        fill(air * (0, 1, 1) + [(-finger_gap / 2, 0, 0), (finger_gap / 2, 0, 0)], 0, 0)
    for margin, label in ((_OFF, 0), (_ON, 1)):
        for box in hand.boxes(finger_gap):
            fill(np.sort(box, axis=0), margin, label)
    return labels, origin
