"""How each cell differs from training. The learner is told none of this."""

from collections import deque
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cggt_sim.worlds.robosuite_world import RobosuiteWorld
from policy_core.io.cell import Cell
from policy_core.safety import Target
from policy_core.spec import PolicySpec
from sim_training.simulator.things import ScaledBodies
from sim_training.tasks import Task

_GENTLE_DESCENT = -0.22


@dataclass(frozen=True)
class Difference:
    scales: dict[str, tuple[float, float, float]] = field(default_factory=dict)
    """Of each body, along its own axes."""
    sensor: dict[str, Any] = field(default_factory=dict)
    """Changes to the `DepthSensor`."""
    stiffness: float = 1.0
    """As a multiple of robosuite's. The damping stays, so the arm is as many times as fast."""
    friction: float = 0.0
    """Newton metres in each of the first four joints."""
    finger_delay: float = 0.0
    """Seconds until the fingers obey."""


DIFFERENCES = {
    "none": Difference(),
    "sizes": Difference(
        scales={"cubeA_main": (0.7, 0.7, 1.5), "cubeB_main": (1.3, 1.3, 0.4)}
        | dict.fromkeys(("RoundNut_main", "peg2"), (1.3, 1.3, 1)),
        sensor={"noise_at_one_metre": 0.014, "hole_width": 2.0, "hole_share": 0.25, "scale": 0.98},
    ),
    "dynamics": Difference(stiffness=3, friction=2, finger_delay=0.8),
}


class StandInWorld(RobosuiteWorld):
    def __init__(
        self, spec: PolicySpec, cell: Cell, spawn: float, task: Task, difference: Difference
    ) -> None:
        things = (*task.things, ScaledBodies(difference.scales))
        super().__init__(spec, cell, spawn, replace(task, things=things))
        if difference.friction:
            self.model.dof_frictionloss[self._scene.arms[0].dofs[:4]] = difference.friction
        self.difference, self._sent = difference, deque([(0.0, self._target)], maxlen=100)

    def restart(self, seed: int) -> None:
        """With the arm at home, and the objects placed anew."""
        self._reset(seed)
        self._sent.clear()
        self._sent.append((self._time, Target(self.arm_state().grip, False)))

    def advance(self, seconds: float, target: Target | None, payload: float = 0.0) -> float:
        self._sent.append((self._time, target := target or self._sent[-1][1]))
        due = self._time - self.difference.finger_delay
        fingers = next((each for at, each in reversed(self._sent) if at <= due), self._sent[0][1])
        here = self.arm_state().grip.position
        pulled = here + self.difference.stiffness * (target.pose.position - here)
        obeyed = replace(fingers, pose=replace(target.pose, position=pulled))
        return super().advance(seconds, obeyed, payload)

    def persons_action(self) -> np.ndarray:
        """The scripted teacher's, with as light a touch as this arm needs."""
        assert self._scene.task.teacher is not None
        action = self._scene.task.teacher(self._scene)
        if self.difference.stiffness > 1:
            action[2] = max(action[2], _GENTLE_DESCENT)
            action[:3] /= self.difference.stiffness
        return action
