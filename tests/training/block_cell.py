"""Pick and one block in the fast simulator."""

from dataclasses import replace

import mujoco
import numpy as np

from benchmarks.pick_runs import run
from policy_core import RobotState, load_policy
from policy_core.geometry.pose import Pose
from policy_core.io import cell as cell_file
from policy_core.io.cell_camera import aimed
from sim_training.pick.env import pick_env
from sim_training.pick.objects import shapes
from sim_training.pick.objects.rigid import RigidObject
from sim_training.pick.objects.tabletop import Tabletop
from sim_training.pick.task import PICK

SEED = 2000
ORIGIN, PLACE = np.array([0, -0.12, 0.8]), np.array([0, 0.12, 0.8])
FRONT, ABOVE = aimed((0.65, 0, 1.35), (0, 0, 0.85)), aimed((-0.05, 0.01, 1.8), (-0.06, 0, 0.8))
FAR = aimed((0.75, 0, 1.35), (0, 0, 0.98))  # Unlike FRONT, it sees the hand at home.


class Cell:
    """One block on a bare table, and a record of the heights at which it was told to open."""

    def __init__(self, size=(0.04, 0.05, 0.04), spare=None):
        sizes = (size, spare or size)
        block, other = (RigidObject.of_solids("block", [shapes.box(each)]) for each in sizes)
        self.env = pick_env(replace(PICK, things=(Tabletop([block], spare=[other]),)))
        self.policy, self.spare, self.top = load_policy("Pick"), 2, size[2]
        self.policy.use_cell(cell_file.Cell.trained_for(self.policy.spec))

    def start(self, place=None, camera=FRONT):
        env = self.env
        env.rig.cameras, env.rig.calibration_error = [camera], (0.0, 0.0)
        env.begin(SEED)
        self.put(0, ORIGIN)
        env.scenario.table.place_point, self.opened_at = place, []
        self.policy.reset(ORIGIN + np.array([0, 0, self.top]), place)

    def put(self, index, foot):
        scene = self.env.scene
        self.env.scenario.table.put(
            scene.model, scene.data, index, None if foot is None else Pose(foot)
        )
        mujoco.mj_forward(scene.model, scene.data)

    @property
    def height(self):
        return self.env.scenario.table.pose(self.env.scene.data, 0).position[2] - 0.8

    @property
    def is_over_place(self):
        return np.hypot(*(self.env.scene.grip_pose().position - PLACE)[:2]) < 0.02

    @property
    def phase(self):
        return self.policy.pipeline and self.policy.pipeline.phase

    def run(self, sense=None, act=np.copy):
        def recorded(action):
            if action[6] < 0:
                self.opened_at.append(self.height)
            return act(action.copy())

        return run(self.env, self.policy, sense, recorded)

    def with_gap(self, gap):
        frame = self.env.frame()
        return replace(frame, robot=RobotState(frame.robot.grip_pose, gap, frame.robot.joints))

    def keeps_its_grip(self):
        """It never asked to open in the air, and does not in the second after the run."""
        later = [self.policy.answer(self.env.frame()).action for _ in range(20)]
        return max(self.opened_at) < 0.005 and np.array_equal(later, [[0] * 6 + [1]] * 20)
