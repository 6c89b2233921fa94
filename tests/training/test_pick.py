"""The shipped Pick in the fast simulator, on robosuite's groceries, which training never drew."""

import json

import gymnasium
import mujoco
import numpy as np
import pytest

from benchmarks import pick_doubts
from policy_core import CggtError, RobotState, load_policy
from policy_core.geometry.kinematics import grip_in_base
from policy_core.geometry.pose import Pose
from policy_core.io.cell_camera import aimed
from policy_core.io.checkpoint import Checkpoint
from policy_core.pick.terms import Phase
from policy_core.runtime.checks.frame import frame_doubt
from sim_training.cli import main as cggt
from sim_training.envs.free_rig import LENS
from sim_training.evaluation.evaluator import play

SEED = 2000
ON_THE_FLOOR = Pose(np.array([1.5, 0, 0]))


@pytest.fixture(scope="module")
def env():
    return pick_doubts.make_env()


@pytest.fixture
def policy(env):
    env.scenario.table.goal, env.rig.calibration_error = "lift", (0.0, 0.0)
    return load_policy("Pick")


def test_it_puts_an_object_in_a_tray(env, policy):
    env.scenario.table.goal = "tray"
    result = play(env, policy, env.look, SEED + 1, until_success=True)
    assert result.success, result


def test_an_object_that_is_knocked_from_the_fingers_is_picked_again(env, policy):
    env.rig.calibration_error = (0.015, 1.0)
    env.begin(SEED + 1)
    policy.reset(env.scenario.target)
    table, scene = env.scenario.table, env.scene
    where, succeeded, has_closed = table.pose(scene.data, table.target), False, False
    while not succeeded and env.steps < env.horizon:
        out = policy.answer(env.frame()) if policy.decides_next else None
        assert out is None or not out.doubt
        succeeded = env.advance(out.action if out else policy.hold()).succeeded
        pipeline = policy.pipeline
        has_closed |= pipeline.phase is Phase.GRASPING and bool(out) and out.action[6] > 0
        if pipeline.attempts == 1 and has_closed:
            is_clear = (
                scene.grip_pose().position[2]
                > where.position[2] + 0.02 + table.target_object.height
            )
            table.put(scene.model, scene.data, table.target, where if is_clear else ON_THE_FLOOR)
            mujoco.mj_forward(scene.model, scene.data)
    assert (succeeded, pipeline.attempts) == (True, 2)


def test_low_objects_are_targets_as_often_as_tall_ones(env):
    table, rng, heights = env.scenario.table, np.random.default_rng(0), []
    table.goal = "lift"
    for _ in range(30):
        table.place(env.scene.model, env.scene.data, rng)
        heights.append(table.target_object.height)
    assert 0.3 < np.mean(np.less(heights, 0.1)) < 0.7  # Three of the six groceries are.


def test_a_table_that_the_calibration_lowers_is_not_taken_for_a_flipped_frame():
    camera = aimed((0, -0.1, 1.6), (0, 0, 0.8))
    depth = (0.8 - camera.position[2]) / (LENS.rays(1) @ camera.rotation[2])
    lowered = Pose(np.array([0, 0, -0.04])) @ camera
    assert frame_doubt(depth, LENS, lowered, 0.8) is None


@pytest.mark.parametrize("cause", pick_doubts.CAUSES, ids=lambda cause: cause.__name__)
def test_each_cause_is_doubted_in_time_and_named_rightly(env, policy, cause):
    found = pick_doubts.doubts_at(cause, env, policy, 15, SEED)
    assert found.count(pick_doubts.CAUSES[cause]) >= 14, found


def test_the_worlds_origin_and_heading_change_nothing(env, policy):
    env.begin(SEED + 2)
    seen, answers = env.observe(), []
    robot, lens = env.told()["robot"], env.rig.lens
    for world in (Pose(), Pose.from_rotvec((3, -2, 0), (0, 0, 2))):
        policy.reset(world.apply(env.scenario.target))
        moved = RobotState(world @ robot.grip_pose, robot.finger_gap, robot.joints)
        for _ in range(9):
            out = policy.step(
                seen["rgb"], seen["depth"], lens.matrix, world @ env.rig.told_pose, moved
            )
        back = world.inverse()
        answers.append([*back.apply(out.concepts["target"]), *back.rotation @ out.action[:3]])
    assert np.abs(answers[0][3:]).max() > 0.1
    (grasp, way), (other_grasp, other_way) = (np.split(np.array(each), 2) for each in answers)
    # Grasps are drawn along the world's axes, so the best of them differs a little.
    assert grasp == pytest.approx(other_grasp, abs=0.02)
    assert way @ other_way > 0.99 * np.linalg.norm(way) * np.linalg.norm(other_way)
    kept, true = out.camera_mask > 0.5, seen["mask"] > 0
    assert (kept & true).sum() / (kept | true).sum() > 0.6


def test_what_is_missing_is_named(env, policy):
    env.begin(SEED)
    seen = env.observe()
    with pytest.raises(CggtError, match="needs a target"):
        policy.answer(env.frame())
    with pytest.raises(CggtError, match="not in the base frame"):
        policy.reset((0.5, 0, 0.03))
    policy.reset(env.scenario.target)
    with pytest.raises(CggtError, match="camera_pose and robot"):
        policy.step(seen["rgb"], seen["depth"], env.rig.lens)


def test_the_base_follows_from_the_grip_and_the_joints(env):
    env.begin(SEED)
    robot = env.told()["robot"]
    base = robot.grip_pose @ grip_in_base(robot.joints).inverse()
    assert base.position == pytest.approx(env.scene.data.xpos[env.scene.arms[0].base], abs=0.002)


def test_a_users_part_trains_and_is_judged(tmp_path, capsys):
    part, small = ["--things", "box:30x50x40"], ["--collection.episode-steps", "10"]
    small += ["--collection.random-steps", "10", "--collection.steps-per-update", "5"]
    small += ["--stills-per-moment", "2", "--learning.batch", "8"]
    train = ["train", "Pick", *part, "--start-from", "Pick", *small, "--out", str(tmp_path)]
    assert cggt([*train, "--steps", "20"]) == cggt([*train, "--steps", "30", "--dry-run"]) == 0
    before, after = Checkpoint.read("Pick"), Checkpoint.read(tmp_path)
    assert after.training["updates"] == 2
    changed = {n.split(".")[0] for n, w in after.weights.items() if (w != before.weights[n]).any()}
    assert changed >= {"actor", "segmenter", "scorer"}
    capsys.readouterr()
    assert cggt(["evaluate", str(tmp_path), *part, "--episodes", "1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["looks"]["deploy"]["by_thing"] == {part[1]: [1, 1]}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train Pick --things box:90x90x90", "too wide"),
        ("train Pick --method svea", "cannot train Pick"),
        ("train TwoArmLift --view free", "one arm at a table"),
        ("evaluate Pick --scene pile --goal stack", "needs --scene spaced"),
        ("evaluate Lift --goal place", "--goal is for Pick"),
        ("evaluate Lift --calibration-error 5", "the free view"),
        ("preview Pick --out preview.jpg", ".png"),
    ],
)
def test_a_mistake_is_refused(arguments, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert cggt(arguments.split()) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_gymnasium_id_gives_frames_of_its_spaces_and_the_request():
    env = gymnasium.make("sim_training:cggt/Pick-v0", things=["box:30x50x40"], goal="place")
    seen, info = env.reset(seed=SEED + 2)
    assert seen in env.observation_space and seen["mask"].sum() >= 50
    assert info["place"][2] == pytest.approx(0.8)
    assert np.linalg.norm(info["target"] - seen["concepts"][1]) < 0.05
    assert env.step(np.zeros(7, "f4"))[4].keys() == {"success", "target", "place", "told"}


def test_the_base_stands_at_each_episodes_own_height(env):
    heights = []
    for seed in range(SEED, SEED + 4):
        env.reset(seed=seed)
        base = env.scene.arms[0].base
        heights.append(env.scene.data.xpos[base, 2])
        assert heights[-1] == pytest.approx(env.scene.model.body_pos[base, 2])
    assert np.ptp(heights) > 0.01
