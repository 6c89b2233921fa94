"""Measures forces, applies a fault's, and keeps the score, in either world's MuJoCo model."""

from __future__ import annotations

from dataclasses import dataclass

import mujoco
import numpy as np

from cggt_sim.worlds import Score, free_bodies

_HOLD_SECONDS = 0.5  # Ten control steps.
_SETTLE_SECONDS = 0.15  # robosuite drops its objects from a centimetre up.
_SENSOR_SECONDS = 0.01  # About as slow as the robot's own estimate of force.
# The push is over the safety filter's limit, and under the reflex threshold.
_FAULT_FORCES = {"push": (0, 27.0, 0), "load": (0, 0, -0.3 * 9.81)}


@dataclass
class Referee:
    model: mujoco.MjModel
    data: mujoco.MjData
    hand_body: int
    table_geom: int

    def __post_init__(self) -> None:
        self._arm = self.model.body_rootid == self.model.body_rootid[self.hand_body]
        self._rises = self.model.body_dofadr[free_bodies(self.model)] + 2
        self.force = np.zeros(3)
        """What contacts and faults exert on the arm."""
        self.restart()

    def restart(self) -> None:
        self.score, self._seconds = Score(), 0.0

    def inject(self, fault: str) -> None:
        self.data.xfrc_applied[self.hand_body, :3] = _FAULT_FORCES.get(fault, 0)

    def watch(self, seconds: float, is_done: bool) -> None:
        """Call after each step. `is_done` is the task's own test, which has to hold for a while."""
        mujoco.mj_rnePostConstraint(self.model, self.data)
        reading = self.data.cfrc_ext[self._arm, 3:].sum(0)
        self.force = self.force + min(1, seconds / _SENSOR_SECONDS) * (reading - self.force)
        self._seconds += seconds
        has_settled = self._seconds > _SETTLE_SECONDS
        on_table = self._table_force() if has_settled else 0.0
        fall = -self.data.qvel[self._rises].min(initial=0) if has_settled else 0.0
        held = self.score.held_seconds + seconds if is_done else 0.0
        self.score = Score(
            self.score.success or held >= _HOLD_SECONDS,
            max(self.score.peak_contact_force, float(np.linalg.norm(self.force))),
            max(self.score.peak_table_force, on_table),
            held,
            max(self.score.peak_fall_speed, float(fall)),
        )

    def _table_force(self) -> float:
        """The normal force on the table: the objects' weight, and whatever the arm adds."""
        wrench, total = np.zeros(6), 0.0
        for index in np.flatnonzero((self.data.contact.geom == self.table_geom).any(1)):
            mujoco.mj_contactForce(self.model, self.data, int(index), wrench)
            total += wrench[0]
        return float(total)
