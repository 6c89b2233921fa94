"""What recordings say of a cell's sizes and speed, and the twin that is simulated from it."""

from dataclasses import replace

import numpy as np
import pytest
from bag_builder import corrected_lift

from benchmarks.stand_in.cells import Difference, StandInWorld
from policy_core import RobotState, load_policy
from policy_core.io.cell import Cell
from policy_core.recordings.camera import CameraFrame
from policy_core.recordings.steps import Step
from policy_core.safety import METRES_PER_ACTION, SPEED_PER_OFFSET, SafetyFilter
from sim_training import TASKS, resolve
from sim_training.envs.env import TaskEnv
from sim_training.recordings.arm_speed import speed_ratios
from sim_training.recordings.episodes import RecordedEpisode, recorded_episodes
from sim_training.recordings.identification import Identified, identify
from sim_training.recordings.loading import load
from sim_training.runs.collector_process import open_source
from sim_training.runs.plan import RunPlan
from sim_training.runs.trainer import weights_of

STACK, NUT = TASKS["Stack"], TASKS["NutAssemblyRound"]
FLAT_SUPPORT = {"small_cube": (0.7, 0.7, 1.8), "large_cube": (1.3, 1.3, 0.6)}


@pytest.mark.parametrize(
    ("half", "scale"), [((0.021, 0.021, 0.022), None), ((0.032, 0.032, 0.01), (1.52, 1.52, 0.71))]
)
def test_a_cube_is_measured_in_the_depth(half, scale, tmp_path, spec, cell):
    corrected_lift(tmp_path / "bag", cell, half=np.array(half))
    episodes = load((str(tmp_path),), "Lift", recorded_episodes).learned
    assert not identify(TASKS["Lift"], spec, episodes).scales  # One scene is too little.
    found = identify(TASKS["Lift"], spec, episodes * 3)
    assert found.scales.get("cube") == (scale and pytest.approx(scale, rel=0.1))
    assert found.arm_speed[2] > 2  # The bag's hand comes down at 0.2 m/s.
    assert (replace(found, arm_speed=None).tasks(TASKS["Lift"])[1] is None) == (scale is None)


def driven(difference):
    """To and fro for four seconds, and the metres that the hand went."""
    spec = load_policy("Stack").spec
    cell = Cell.trained_for(spec)
    world, steps = StandInWorld(spec, cell, 0.1, STACK, difference), []
    safety = SafetyFilter(cell.limits, (cell.workspace.low, cell.workspace.high), cell.table_height)
    safety.reset(world.arm_state().grip)
    for number in range(80):
        state, action = world.arm_state(), np.array([0, 0.15 * np.cos(number / 7), 0, 0, 0, 0, -1])
        frame = CameraFrame(number * 50_000_000, 0, None, None, None)
        steps.append(Step(frame, RobotState(state.grip, 0.08), "person", action, False, 1))
        world.advance(0.05, safety.target(action, state.grip, state.force))
    episode = RecordedEpisode([], cell, {}, speed_ratios(steps, cell), None)
    path = [step.robot.grip_pose.position[1] for step in steps]
    return identify(STACK, spec, [episode] * 2).arm_speed, np.ptp(path)


def test_an_arms_speed_is_measured_against_the_simulators():
    usual, way = driven(Difference())
    assert usual is None
    for stiffness in (0.5, 2):
        (_, speed, _), own_way = driven(Difference(stiffness=stiffness))
        assert speed == pytest.approx(own_way / way, rel=0.15) and abs(speed - 1) > 0.25


def test_a_fast_arms_teacher_lands_it_no_faster_than_a_usual_arm_may():
    task, twin = Identified({}, (2.5, 2.5, 2.5), STACK.goal).tasks(STACK)
    assert twin.teacher is task.teacher
    env, landing = TaskEnv(twin, "deploy"), []
    env.begin(1000)
    while not env.has_succeeded and env.steps < 300:
        action = twin.teacher(env.scene)
        if env.scene.grip_pose().position[2] < 0.87:
            landing.append(-action[2] * METRES_PER_ACTION * SPEED_PER_OFFSET * 2.5)
        assert not env.advance(action).reflex
    assert env.has_succeeded
    assert max(landing) == pytest.approx(STACK.limits.landing_speed)


@pytest.mark.parametrize(
    ("task", "scales"), [(STACK, FLAT_SUPPORT), (NUT, dict.fromkeys(("nut", "peg"), (1.3, 1.3, 1)))]
)
def test_a_teacher_does_its_task_with_other_sizes(task, scales):
    env = TaskEnv(Identified(scales, None, task.goal).tasks(task)[1])
    env.begin(1000)
    while not env.has_succeeded and env.steps < 300:
        env.advance(task.teacher(env.scene))
    assert env.has_succeeded


def test_two_of_three_episodes_are_played_in_the_twin():
    task, twin = Identified(FLAT_SUPPORT, None, STACK.goal).tasks(STACK)
    changes = {"look": "train", "collection": {"episode_steps": 8, "clutter_share": 0}}
    source = open_source(RunPlan(task, "fast", resolve(task, "fast", changes, ""), twin=twin))
    episodes = source.collect(0, weights_of(load_policy("Stack").networks))
    heights = np.array([episode["concepts"][-1, 1:3, 2] - 0.8 for episode in episodes])
    usual, flat = (0.02, 0.025), (0.036, 0.015)
    assert heights == pytest.approx(np.array([usual, flat, flat, usual]), abs=0.002)


@pytest.mark.parametrize(("height", "box"), [(0.87, (0.85, 0.89)), (0.845, (0.83, 0.89))])
def test_the_goal_takes_in_the_height_at_which_trials_left_the_object(height, box, spec, cell):
    goal = identify(STACK, spec, [RecordedEpisode([], cell, {}, np.zeros((0, 3)), height)] * 3).goal
    assert (goal.low[2], goal.high[2]) == pytest.approx(box)
    assert (goal.low[:2], goal.high[:2]) == (STACK.goal.low[:2], STACK.goal.high[:2])


def test_a_larger_nut_and_its_peg_are_labelled_further_from_its_handle():
    names, peg = ("handle", "nut", "peg"), (0.1, 0.06, np.nan)
    concepts = np.array([[(0, 0, 0), (0.06, 0, 0), peg], [(0.1, 0, 0), (0.1, 0.06, 0), peg]])
    found = Identified({"nut": (1.5, 1.5, 1)}, None, NUT.goal)
    peg = (0.1, 0.09, np.nan)
    expected = np.array([[(0, 0, 0), (0.09, 0, 0), peg], [(0.1, 0, 0), (0.1, 0.09, 0), peg]])
    relabelled = found.relabelled({"concepts": concepts}, names)["concepts"]
    assert relabelled == pytest.approx(expected, nan_ok=True)
