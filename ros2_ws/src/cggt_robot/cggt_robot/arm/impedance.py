"""The two sets of Cartesian impedance gains. Neither depends on the arm's friction or rotors."""

from __future__ import annotations

from dataclasses import dataclass

import franky
import numpy as np

from cggt_robot.arm.driver import ELBOW, STRAIGHTEST_ELBOW
from cggt_robot.arm.priority import realtime_priority
from policy_core.io.cell import Cell
from policy_core.safety import SPEED_PER_OFFSET

HOME_POSTURE = np.array([0, np.pi / 16, 0, -np.pi * 5 / 6, 0, np.pi - 0.2, np.pi / 4])
JOINT_LIMITS = {
    "panda": (
        (-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973),
        (2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973),
    ),
    "fr3": (
        (-2.7437, -1.7837, -2.9007, -3.0421, -2.8065, 0.5445, -3.0159),
        (2.7437, 1.7837, 2.9007, -0.1518, 2.8065, 4.5169, 3.0159),
    ),
}
_POSTURE_STIFFNESS = 5.0
_MOST_TORQUE = 10.0  # Newton metres. The wrist's joints can give 12.


@dataclass(frozen=True)
class ImpedanceGains:
    """Each pair is along an axis and about one, in newtons, metres, radians and seconds."""

    stiffness: tuple[float, float]
    damping: tuple[float, float]
    least_error: float
    """Metres. Where the force limit would be reached before this, the gains are lowered."""

    def start(self, robot: franky.Robot, cell: Cell) -> franky.CartesianImpedanceTracker:
        """It takes over from a running motion within the same control loop."""
        (linear, angular), most_force = self.stiffness, cell.limits.max_force
        share = self._share(cell)
        lower, upper = np.array(JOINT_LIMITS[cell.robot])
        upper[ELBOW] = STRAIGHTEST_ELBOW
        friction = 0.8 * np.array(cell.dynamics.friction)  # All of it could run away.
        with realtime_priority():  # franky's control thread inherits it.
            return franky.CartesianImpedanceTracker(
                robot,
                translational_stiffness=share * linear,
                rotational_stiffness=angular,
                damping=np.repeat(np.multiply(self.damping, (share, 1)), 3),
                translational_error_clip=np.full(3, most_force / (share * linear)),
                rotational_error_clip=np.full(3, _MOST_TORQUE / angular),
                posture_task=franky.PostureTask(HOME_POSTURE, _POSTURE_STIFFNESS, max_torque=2.0),
                friction=franky.FrictionCompensationParams(
                    coulomb=friction, max_torque=friction + 0.01
                ),
                gains_time_constant=0.01,  # It starts with less damping than it is given.
                lower_joint_limits=lower,
                upper_joint_limits=upper,
            )

    def velocity_to_lift(self, newtons: float, cell: Cell) -> np.ndarray:
        """franky has no feed-forward force, but its damper turns a target's velocity into one.
        Unlike an offset of the target, that uses up none of the clipped position error."""
        return np.array([0, 0, newtons / (self._share(cell) * self.damping[0])])

    def velocity_past_clip(self, error: np.ndarray, measured: np.ndarray, cell: Cell) -> np.ndarray:
        """The damper would take up all of a clipped spring's force at 12 cm/s. This makes up for
        the clip, but never exceeds the measured velocity, so a blocked hand pushes no harder."""
        most = cell.limits.max_force / (self._share(cell) * self.stiffness[0])
        lacking = (error - error.clip(-most, most)) * self.stiffness[0] / self.damping[0]
        return lacking.clip(np.minimum(measured, 0), np.maximum(measured, 0))

    def _share(self, cell: Cell) -> float:
        return min(1.0, cell.limits.max_force / self.least_error / self.stiffness[0])


FOLLOWING = ImpedanceGains((1250, 45), (1250 / SPEED_PER_OFFSET, 45 / SPEED_PER_OFFSET), 0.02)
"""Stiffness over damping is robosuite's, so an offset gives the same speed as it does there."""
HOLDING = ImpedanceGains((3000, 150), FOLLOWING.damping, 0.003)
"""Stiff enough that friction cannot keep the hand from its target."""
