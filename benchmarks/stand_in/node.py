"""A simulated cell that training never drew, with a script for the person who corrects the arm.

Only this node knows how the cell differs. The person reaches the graph through `cggt/teleop`.
"""

import sys
from collections import deque
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Joy

from cggt_robot import messages, names
from cggt_robot.nodes.base import run_node
from cggt_robot.status.codes import Mode
from cggt_robot.status.records import ArmStatus
from cggt_sim.nodes.cell import CellNode
from cggt_sim.worlds import World
from cggt_sim.worlds.robosuite_world import RobosuiteWorld
from policy_core.safety import Target
from policy_core.spec import CONTROL_HZ
from sim_training.simulator.things import Things
from sim_training.tasks import Task

_SCALES = {"cubeA_main": (0.9, 0.9, 1.4), "cubeB_main": (1.15, 1.15, 0.65)}
_SCALES |= dict.fromkeys(("RoundNut_main", "peg2"), (0.85, 0.85, 1))
_SENSOR = {"noise_at_one_metre": 0.014, "hole_width": 2.0, "hole_share": 0.25, "scale": 0.98}
_LATE_ARM, _LATE_FINGERS = 5, 36  # Frames: 170 ms and 1.2 s. Training draws up to 100 and 300 ms.
_PATIENCE_SECONDS, _DISAGREEMENT, _MEMORY = 12, 0.35, 0.9
_TREMOR = 0.03


@dataclass(frozen=True)
class ScaledBodies(Things):
    def add_to(self, root: Element) -> None:
        for body in (each for each in root.iter("body") if each.get("name") in _SCALES):
            for part in (*body.iter("geom"), *body.iter("site")):
                for key in {"size", "pos"} & set(part.keys()):
                    values = np.array(part.attrib[key].split(), float)
                    is_round = len(values) < 3  # A cylinder has a radius and a half-height.
                    values *= _SCALES[body.attrib["name"]][:: 1 + is_round][: len(values)]
                    part.set(key, " ".join(map(str, values)))


class StandInWorld(RobosuiteWorld):
    """Its arm may get each target late, and its fingers later still."""

    late: deque[Target | None]

    def advance(self, seconds: float, target: Target | None, payload: float = 0.0) -> float:
        self.late.append(target)
        arm, fingers = self.late[-min(len(self.late), 1 + _LATE_ARM)], self.late[0]
        if arm and fingers:
            arm = replace(fingers, pose=arm.pose)
        return super().advance(seconds, arm, payload)

    def taught_action(self) -> np.ndarray:
        assert self._scene.task.teacher is not None
        return self._scene.task.teacher(self._scene)


class StandInCell(CellNode):
    def __init__(self) -> None:
        super().__init__()
        if self._difference == "sizes":
            self._camera.sensor = replace(self._camera.sensor, **_SENSOR)  # type: ignore[arg-type]
        if self.parameter("person", False):
            self._mode, self._rng = Mode.DISARMED, np.random.default_rng(self._seed)
            self._steps, self._disagreement = 0, 0.0
            self._teleop = self.create_publisher(Joy, names.TELEOP, 5)
            self.listen(Joy, names.ACTION, self._watch)
            self.listen(DiagnosticArray, names.DIAGNOSTICS, self._on_report, QoSProfile(depth=20))

    def robosuite_world(self, spawn: float, task: Task, mass: float) -> World:
        self._difference = self.parameter("difference", "none")
        if self._difference == "sizes":
            task = replace(task, things=(*task.things, ScaledBodies()))
        self._stand_in = StandInWorld(self._spec, self._cell, spawn, task, mass)
        self._stand_in.late = deque(maxlen=1 + _LATE_FINGERS * (self._difference == "dynamics"))
        return self._stand_in

    def _on_report(self, message: DiagnosticArray) -> None:
        if arm := ArmStatus.find(message):
            self._mode = arm.mode

    def _watch(self, policy: Joy) -> None:
        """The person takes over from a policy that goes astray, stops or takes too long."""
        taught = self._stand_in.taught_action()
        if self._mode == Mode.RUNNING:
            gap = float(np.linalg.norm(taught[:3] - policy.axes[:3]))
            self._steps += 1
            self._disagreement += (1 - _MEMORY) * (gap - self._disagreement)
        elif self._mode not in (Mode.STOPPED, Mode.TELEOPERATED):
            self._steps, self._disagreement = 0, 0.0
        has_stopped = self._steps > 0 and self._mode != Mode.RUNNING
        is_astray = (
            self._disagreement > _DISAGREEMENT or self._steps > _PATIENCE_SECONDS * CONTROL_HZ
        )
        is_held = (has_stopped or is_astray) and not self._world.score().success
        action = taught + self._rng.normal(0, _TREMOR, 7) * (1, 1, 1, 0, 0, 1, 0)
        action = np.append(action[:6].clip(-1, 1), np.sign(action[6]))
        self._teleop.publish(messages.teleop("script", action, is_held, self._stamp))


if __name__ == "__main__":
    sys.exit(run_node(StandInCell))
