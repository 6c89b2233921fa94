"""robosuite's scene and arm, in the fast simulator."""

from __future__ import annotations

import mujoco
import numpy as np

from cggt_robot.arm.driver import ELBOW, STRAIGHTEST_ELBOW, ArmState
from cggt_sim.worlds import Score, set_object_mass
from cggt_sim.worlds.referee import Referee
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.hand import FRANKA_HAND
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell, mounting_of
from policy_core.safety import Target
from policy_core.spec import CONTROL_HZ, PolicySpec
from sim_training.envs.real_arm import action_towards, gripper_towards
from sim_training.simulator.controller import FastController
from sim_training.simulator.renderers import FastRenderer, Picture
from sim_training.simulator.scene import Scene
from sim_training.tasks import Task, find_task


class RobosuiteWorld:
    def __init__(
        self,
        spec: PolicySpec,
        cell: Cell,
        spawn: float,
        task: Task | None = None,
        object_mass: float = 0.0,
    ) -> None:
        self._scene = scene = Scene(task or find_task(spec.task))
        self.model, self.data = scene.model, scene.data
        scene.use_real_fingers()
        if object_mass:
            set_object_mass(scene.model, object_mass)
        if scene.has_spawn:  # The nuts have places of their own.
            scene.set_spawn(spawn)
        elbow = scene.model.dof_jntid[scene.arms[0].dofs[ELBOW]]
        scene.model.jnt_range[elbow, 1] = STRAIGHTEST_ELBOW
        self._controller = FastController(scene)
        self._renderer = FastRenderer(scene.model, scene.data)
        self._to_base = cell.world_in_base(mounting_of(spec))
        self._base_height = -cell.table_height
        hand = scene.model.site_bodyid[scene.arms[0].site]
        self._referee = Referee(scene.model, scene.data, hand, scene.table_geom)
        self._time, self._gripper_time = 0.0, 0.0
        self._reset(0)
        self._target = Target(self._to_base @ scene.grip_pose(), False)

    def advance(self, seconds: float, target: Target | None, payload: float = 0.0) -> float:
        scene, self._target = self._scene, target or self._target
        # robosuite's fingers move by a fixed amount for each command, so they get 20 a second.
        self._gripper_time += seconds * CONTROL_HZ
        moves, self._gripper_time = min(1, int(self._gripper_time)), self._gripper_time % 1
        gap = 0.0 if self._target.gripper_closed else self._target.opening or FRANKA_HAND.opening
        grip = moves * gripper_towards(scene, gap)
        action = action_towards(
            self._to_base.inverse() @ self._target.pose, scene.grip_pose(), grip
        )
        self._push_up(payload)
        self._controller.step(action, seconds * CONTROL_HZ)
        self._time += seconds
        self._referee.watch(seconds, scene.env._check_success())
        return seconds

    def arm_state(self) -> ArmState:
        scene = self._scene
        joints = scene.data.qpos[scene.arms[0].joints]
        grip = self._to_base @ scene.grip_pose()
        return ArmState(self._time, joints, grip, self._referee.force, scene.finger_gap())

    def render(self, camera: Pose, intrinsics: Intrinsics) -> Picture:
        return self._renderer.render_from(self._to_base.inverse() @ camera, intrinsics)

    def place(self, seed: int) -> None:
        scene, arm = self._scene, self._scene.arms[0]
        kept = np.concatenate([arm.joints, arm.fingers])
        positions, gripper = scene.data.qpos[kept], arm.gripper.current_action
        self._reset(seed)
        scene.data.qpos[kept], arm.gripper.current_action = positions, gripper
        mujoco.mj_forward(scene.model, scene.data)

    def inject(self, fault: str) -> None:
        self._referee.inject(fault)

    def score(self) -> Score:
        return self._referee.score

    def close(self) -> None:
        """Nothing runs outside this process."""

    def _push_up(self, newtons: float) -> None:
        """Through the joints, so that it is no external force."""
        jacobian = np.zeros((3, self.model.nv))
        mujoco.mj_jacSite(self.model, self.data, jacobian, None, self._scene.arms[0].site)
        self.data.qfrc_applied[:] = newtons * jacobian[2]

    def _reset(self, seed: int) -> None:
        self._scene.reset(np.random.default_rng(seed))
        self._scene.stand_in_cell(self._base_height)
        self._renderer.refresh()
        self._referee.restart()
