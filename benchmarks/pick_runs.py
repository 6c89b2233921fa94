"""Runs Pick until it says that it is done or doubts, and compares that with the simulator."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.reasons import Reason
from policy_core.runtime.observation import Observation, RobotState
from policy_core.runtime.output import PolicyOutput
from policy_core.runtime.policy import Policy
from sim_training.evaluation.runner import Until, run_episode
from sim_training.pick.env import PickEnv


@dataclass
class Run:
    reason: Reason | None = None
    is_done: bool = False
    is_true: bool = False
    """When it says that it is done, the object is really lifted, or really at its place."""
    has_moved: bool = False
    newtons: float = 0.0

    @property
    def outcome(self) -> str:
        if self.is_done:
            return "done" if self.is_true else "claimed falsely"
        if self.reason is None:
            return "reflex or out of time"
        return f"{'doubted after moving' if self.has_moved else 'refused'}: {self.reason}"


def run(
    env: PickEnv,
    policy: Policy,
    sense: Callable[[], Observation] | None = None,
    act: Callable[[np.ndarray], np.ndarray] = np.copy,
) -> Run:
    """Both have been reset. `sense` and `act` may stand between them."""
    result = Run()

    def decide() -> PolicyOutput | np.ndarray:
        return policy.answer((sense or env.frame)()) if policy.decides_next else policy.hold()

    def actuate(action: np.ndarray) -> np.ndarray:
        result.has_moved |= bool(action[:6].any())
        return act(action)

    def feel() -> None:
        result.newtons = max(result.newtons, float(np.linalg.norm(env.scene.external_force())))

    after_step, env.after_step = env.after_step, feel
    ended = run_episode(env, decide, Until.DONE, actuate)
    env.after_step = after_step
    result.reason, result.is_done = ended.reason, ended.is_done
    # A stacked object jitters in the simulator, so it has a quarter of a second to be at rest.
    for _ in range(5 * result.is_done):
        result.is_true |= env.scenario.table.has_arrived(env.scene.data)
        env.advance(np.append(np.zeros(6), policy.hold()[6]))
    return result


def run_on_raised_table(env: PickEnv, policy: Policy, seed: int, metres: float) -> Run:
    """The table is this much higher than the cell says. The base, the safety filter and the poses
    that the policy is told all keep to the cell's."""
    stated, to_cell = env.scene.mounting, Pose(np.array([0, 0, metres]))
    assert stated is not None
    workspace = tuple((x, y, z - metres) for x, y, z in stated.workspace)
    lowered = {"table_z": stated.table_z - metres, "workspace": workspace}
    env.scene.mounting = stated.model_copy(update=lowered)
    try:
        env.begin(seed)
    finally:
        env.scene.mounting = stated

    def sense() -> Observation:
        frame = env.frame()
        assert frame.robot is not None
        robot = RobotState(
            to_cell @ frame.robot.grip_pose, frame.robot.finger_gap, frame.robot.joints
        )
        return replace(frame, camera_pose=to_cell @ env.rig.told_pose, robot=robot)

    policy.use_cell(Cell.trained_for(policy.spec))
    policy.reset(to_cell.apply(env.scenario.target))
    return run(env, policy, sense)
