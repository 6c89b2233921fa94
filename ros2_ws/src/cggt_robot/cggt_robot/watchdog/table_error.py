"""Whether the table is at the height that a task's policy takes for granted.

A table that reads high may be high, or the camera may be off. Those policies are trained to
overlook the second and not the first, so the table is measured against the hand.
"""

from __future__ import annotations

from collections import deque

import numpy as np

from cggt_robot.status.codes import NO_CAUSE, Cause, Code
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.hand_fit import camera_at_hand, fit_hand
from policy_core.geometry.pose import Pose
from policy_core.geometry.virtual_camera import VirtualCamera
from policy_core.io.cell import Cell

# Metres.
_MOST_ERROR = 0.013  # Lift copes with 10 mm. At 20 mm it misses the cube, or presses on the table.
_UNSEEN_CALIBRATION = 0.007  # Put down to the camera while the hand cannot be found.
_SEARCH = 0.06
_LEAST_HAND_HEIGHT = 0.12  # Lower, the hand hides the table and mingles with the objects.
_FRAMES_PER_MEASUREMENT = 3
_MEASUREMENTS = 9


class TableError:
    def __init__(self, cell: Cell) -> None:
        self._table, self._camera = cell.table_height, cell.camera.pose
        self._hand = cell.fingers.hand
        middle = np.mean([cell.workspace.low, cell.workspace.high], 0)
        self._on_table = VirtualCamera(self._camera.position, np.append(middle[:2], self._table))
        self._levels: deque[float] = deque(maxlen=_MEASUREMENTS)
        self._hand_offsets: deque[float] = deque(maxlen=_MEASUREMENTS)
        self._frames = 0

    @property
    def metres(self) -> float:
        """By which the table is higher than the cell says."""
        if not self._levels:
            return 0.0
        seen = np.median(self._levels) - self._table
        unseen = np.clip(seen, -_UNSEEN_CALIBRATION, _UNSEEN_CALIBRATION)
        return float(seen - (np.median(self._hand_offsets) if self._hand_offsets else unseen))

    @property
    def objection(self) -> Cause:
        if abs(error := self.metres) <= _MOST_ERROR:
            return NO_CAUSE
        return Cause(
            f"the table is {abs(error) * 1000:.0f} mm {'higher' if error > 0 else 'lower'} than "
            "the cell file says. Measure it with any mat on it, and correct table_height",
            Code.WRONG_TABLE_HEIGHT,
        )

    def see(self, depth: np.ndarray, lens: Intrinsics, grip: Pose) -> None:
        """It matters before a start, so the fingers are taken to be open."""
        self._frames += 1
        is_low = grip.position[2] < self._table + _LEAST_HAND_HEIGHT
        if is_low or self._frames % _FRAMES_PER_MEASUREMENT:
            return
        on_hand = camera_at_hand(self._camera.position, grip, self._hand)
        table, hand = (
            virtual.resample(depth[..., None], depth, lens, self._camera)[1]
            for virtual in (self._on_table, on_hand)
        )
        if (level := self._on_table.table_level(table, self._table, _SEARCH)) is not None:
            self._levels.append(level)
        if fit := fit_hand(on_hand, hand, grip, self._hand.opening, self._hand):
            self._hand_offsets.append(float(fit[0][2]))
