"""A simulated D435i, with the faults that a real one has."""

from __future__ import annotations

import numpy as np

from cggt_sim.worlds import World
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.runtime.preprocessing import to_millimetres
from sim_training.envs.free_rig import DEGREES_PER_METRE, pose_error
from sim_training.randomisation.depth_sensor import REAL_HOLE_SHARES, DepthSensor

FRAME_SECONDS = 1 / 30
_JITTER_SECONDS = 0.002
_SHIFT_METRES = 0.05


class SimulatedCamera:
    def __init__(self, cell: Cell, seed: int, calibration_error: float = 0.0) -> None:
        """It stands this many metres from where the cell has it, and is turned in proportion."""
        self.intrinsics: Intrinsics = cell.camera.intrinsics
        error = pose_error(
            calibration_error,
            calibration_error * DEGREES_PER_METRE,
            np.random.default_rng([seed, 2]),
        )
        self._mounted = self._pose = cell.camera.pose @ error
        self._rng = np.random.default_rng(seed)
        self._knocks = np.random.default_rng([seed, 1])  # They do not depend on the frames so far.
        self.sensor = DepthSensor.lacking(self._rng.uniform(*REAL_HOLE_SHARES))
        self._fault, self._jitter = "none", 0.0
        self._last: tuple[np.ndarray, np.ndarray] | None = None

    def inject(self, fault: str) -> None:
        """A shift is 5 cm in a random direction."""
        self._fault, self._pose = fault, self._mounted
        if fault == "shifted_camera":
            direction = self._knocks.normal(size=3)
            self._pose @= Pose(direction / np.linalg.norm(direction) * _SHIFT_METRES)

    def next_interval(self) -> float:
        """Each frame is a little early or late, and the rate does not drift."""
        before, self._jitter = self._jitter, self._rng.uniform(-_JITTER_SECONDS, _JITTER_SECONDS)
        return FRAME_SECONDS + self._jitter - before

    def capture(self, world: World) -> tuple[np.ndarray, np.ndarray] | None:
        """Colour, and raw depth in millimetres."""
        if self._fault == "dead_camera":
            return None
        if self._fault == "covered_lens":
            shape = (self.intrinsics.height, self.intrinsics.width)
            return self._rng.integers(0, 12, (*shape, 3), np.uint8), np.zeros(shape, np.uint16)
        if self._fault != "frozen_camera" or self._last is None:
            rgb, depth, _ = world.render(self._pose, self.intrinsics)
            self._last = (
                rgb,
                to_millimetres(self.sensor.measure(depth, self.intrinsics.fx, self._rng)),
            )
        return self._last
