"""One of robosuite's tasks in front of franky-sim's arm."""

from __future__ import annotations

import mujoco
import numpy as np

from cggt_sim.plants import Plant
from cggt_sim.worlds import Score
from cggt_sim.worlds.franky_world import FrankyWorld
from cggt_sim.worlds.replica import Replica
from policy_core.io.cell import Cell, mounting_of
from policy_core.safety import Target
from policy_core.spec import PolicySpec
from sim_training.simulator.scene import Scene
from sim_training.tasks import Task


class FrankyTaskWorld(FrankyWorld):
    """robosuite lays the objects, and judges success on a copy of franky-sim's state."""

    def __init__(
        self, spec: PolicySpec, cell: Cell, spawn: float, plant: Plant, task: Task
    ) -> None:
        self._scene = scene = Scene(task)
        if scene.has_spawn:
            scene.set_spawn(spawn)
        self._base_height = -cell.table_height
        self._origin = cell.world_in_base(mounting_of(spec)).position
        self._reset(0)
        self._replica = Replica(scene, self._origin)
        super().__init__(spec, cell, spawn, plant, self._replica)
        model = self.model
        self._joints = [model.joint(f"robot0_fr3_joint{n}").qposadr[0] for n in range(1, 8)]
        self._is_arm = model.body_rootid == model.body_rootid[model.body("robot0_hand").id]
        self._is_object = np.isin(
            range(model.nbody), [model.body(n).id for n in self._replica.free]
        )

    def advance(self, seconds: float, target: Target | None, payload: float = 0.0) -> float:
        passed = super().advance(seconds, target)
        self._pipe.send(("judge", self._is_done()))
        return passed

    def place(self, seed: int) -> None:
        self._reset(seed)
        poses = {name: self._own_pose(name).copy() for name in self._replica.free}
        for name, pose in poses.items():
            pose[:3] += self._origin
            self.data.joint(name).qpos = pose
        self._pipe.send(("lay", poses))
        self._score = Score()

    def _reset(self, seed: int) -> None:
        self._scene.reset(np.random.default_rng(seed))
        self._scene.stand_in_cell(self._base_height)

    def _own_pose(self, name: str) -> np.ndarray:
        return self._scene.data.joint(self._scene.model.body(name).jntadr[0]).qpos

    def _is_done(self) -> bool:
        scene, data = self._scene, self.data
        scene.data.qpos[scene.arms[0].joints] = data.qpos[self._joints]
        for name in self._replica.free:
            self._own_pose(name)[:] = data.joint(name).qpos - np.append(self._origin, np.zeros(4))
        mujoco.mj_fwdPosition(scene.model, scene.data)
        if not scene.env._check_success():
            return False
        # The copy's fingers stay open, so robosuite cannot tell whether the object has been let go.
        mujoco.mj_fwdPosition(self.model, data)
        touching = self.model.geom_bodyid[data.contact.geom]
        return not (self._is_arm[touching].any(1) & self._is_object[touching].any(1)).any()
