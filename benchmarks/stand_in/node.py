"""A stand-in cell as a node, with a script for the person who corrects the arm.

The person reaches the graph through `cggt/teleop`.
"""

import sys
from dataclasses import replace

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Joy

from benchmarks.stand_in.cells import DIFFERENCES, StandInWorld
from cggt_robot import messages, names
from cggt_robot.nodes.base import run_node
from cggt_robot.status.codes import Mode
from cggt_robot.status.records import ArmStatus
from cggt_sim.nodes.cell import CellNode
from cggt_sim.worlds import World
from policy_core.spec import CONTROL_HZ
from sim_training.tasks import Task

_PATIENCE_SECONDS, _DISAGREEMENT, _MEMORY = 12, 0.35, 0.9
_TREMOR, _REACTION_SECONDS = 0.03, 0.7


class StandInCell(CellNode):
    def __init__(self) -> None:
        super().__init__()
        self._camera.sensor = replace(self._camera.sensor, **self._stand_in.difference.sensor)
        if self.parameter("person", False):
            self._mode, self._rng = Mode.DISARMED, np.random.default_rng(self._seed)
            self._steps, self._disagreement = 0, 0.0
            self._teleop = self.create_publisher(Joy, names.TELEOP, 5)
            self.listen(Joy, names.ACTION, self._watch)
            self.listen(DiagnosticArray, names.DIAGNOSTICS, self._on_report, QoSProfile(depth=20))

    def robosuite_world(self, spawn: float, task: Task, mass: float) -> World:
        difference = DIFFERENCES[self.parameter("difference", "none")]
        self._stand_in = StandInWorld(self._spec, self._cell, spawn, task, difference)
        return self._stand_in

    def _place(self, seed: int) -> None:
        """The arm is put at home too, since driving there would take longer than a trial."""
        self._stand_in.restart(seed)
        self._target = None

    def _on_report(self, message: DiagnosticArray) -> None:
        if arm := ArmStatus.find(message):
            self._mode = arm.mode

    def _watch(self, policy: Joy) -> None:
        """The person takes over from a policy that goes astray, stops or takes too long."""
        taught, stiffness = self._stand_in.persons_action(), self._stand_in.difference.stiffness
        if self._mode == Mode.RUNNING:
            gap = stiffness * float(np.linalg.norm(taught[:3] - policy.axes[:3]))
            self._steps += 1
            self._disagreement += (1 - _MEMORY) * (gap - self._disagreement)
        elif self._mode not in (Mode.STOPPED, Mode.TELEOPERATED):
            self._steps, self._disagreement = 0, 0.0
        has_stopped = self._steps > 0 and self._mode != Mode.RUNNING
        seconds = self._steps / CONTROL_HZ
        has_noticed = self._disagreement > _DISAGREEMENT and seconds > _REACTION_SECONDS
        is_astray = has_noticed or seconds > _PATIENCE_SECONDS
        is_held = (has_stopped or is_astray) and not self._world.score().success
        action = taught + self._rng.normal(0, _TREMOR / stiffness, 7) * (1, 1, 1, 0, 0, 1, 0)
        action = np.append(action[:6].clip(-1, 1), np.sign(action[6]))
        self._teleop.publish(messages.teleop("script", action, is_held, self._stamp))


if __name__ == "__main__":
    sys.exit(run_node(StandInCell))
