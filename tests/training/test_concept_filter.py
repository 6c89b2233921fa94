"""The concept filter: what it is told, how it trains, and how it is exported."""

import csv
import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from policy_core import RobotState, load_policy
from policy_core.geometry.pose import Pose
from policy_core.sensing.arm_history import ArmHistory
from sim_training import TASKS, env_for, resolve
from sim_training.cli import main as cggt
from sim_training.methods.cggt import Cggt

NUT = "NutAssemblySquare"
TINY = """
steps: 160
architecture: {image_size: 32, convolutions: [[8, 4, 4]], hidden: 16}
learning: {batch: 4, augmented: 2, masker_batch: 2, filter_batch: 8, masker_warmup_steps: 40}
collection: {episode_steps: 16, episodes_per_round: 2, random_steps: 32, steps_per_update: 4}
"""


@pytest.fixture(scope="module")
def nut():
    policy = load_policy(NUT)
    return env_for(policy.spec), policy


def test_it_places_the_nut_better_than_single_frames_do(nut):
    env, policy = nut
    errors, at = [], policy.spec.concepts.index("handle")
    for seed in range(3):
        env.begin(seed, "deploy")
        policy.reset()
        for _ in range(60):
            truth, out = env.observe()["concepts"], policy.answer(env.frame())
            both = np.array([out.measured, [*out.concepts.values()]]) - truth
            errors.append(np.linalg.norm(both[:, at] - both[:, 0], axis=1))
            env.repeat(out.action, list(range(7)), 2)
    single, filtered = np.mean(errors, 0)
    assert filtered < single < 0.03


def test_an_episode_knows_nothing_of_the_one_before(nut):
    env, policy = nut
    answers = []
    for seed in (0, 1, 0):
        env.begin(seed, "train")
        policy.reset()
        answers.append([policy.answer(env.frame()).action for _ in range(5)])
    assert np.array_equal(answers[0], answers[2]) and not np.allclose(answers[0], answers[1])


def test_a_filter_finds_a_hand_again_that_was_moved_without_it():
    policy = load_policy("PickPlaceCan")
    env = env_for(policy.spec)
    env.begin(0, "train")
    while not env.has_succeeded and env.steps < 300:
        env.advance(policy.answer(env.frame()).action)
    env.begin(1, "train")
    *_, seen = (policy.answer(env.frame()).concepts["gripper"] for _ in range(8))
    assert seen == pytest.approx(env.scene.grip_pose().position, abs=0.03)


def test_the_actor_reads_a_finger_gap_that_it_is_given_and_an_export_does_alike(nut, tmp_path):
    env, policy = nut
    file = tmp_path / "nut.onnx"
    assert cggt(["export", NUT, "--out", str(file)]) == 0
    seen, state = env.reset(seed=0)[0], env.rig.robot_state()

    def acted(policy, gap):
        policy.reset()
        robot = gap and RobotState(state.grip_pose, gap, state.joints)
        return [policy.step(seen["rgb"], seen["depth"], robot=robot).action for _ in range(5)]

    ours, theirs = ([acted(p, gap) for gap in (None, 0.002)] for p in (policy, load_policy(file)))
    assert np.allclose(ours, theirs, atol=1e-4) and not np.allclose(*ours, atol=0.01)


def test_a_run_trains_the_filter_and_its_actor_and_resumes(tmp_path):
    (config := tmp_path / "tiny.yaml").write_text(TINY)
    train, weights = ["train", NUT, "--config", str(config), "--out", str(tmp_path / "run")], []
    for steps in ("96", "160"):
        assert cggt([*train, "--steps", steps]) == 0
        weights.append(load_policy(tmp_path / "run").networks.state_dict())
    for name in ("filter.gains.0.weight", "decision.layers.0.weight"):
        assert not torch.equal(weights[0][name], weights[1][name])
    *_, last = csv.DictReader((tmp_path / "run/curves.csv").open())
    assert float(last["filter_loss"]) > 0


@pytest.mark.parametrize(("task", "is_seen"), [("Stack", False), ("PickPlaceCan", True)])
def test_a_filter_that_drifts_as_a_whole_is_corrected_where_the_goal_is_no_concept(task, is_seen):
    learner = SimpleNamespace(settings=resolve(TASKS[task], "fast", {}, "fast").learning)
    steps = SimpleNamespace(concepts=torch.zeros(4, 2, 3))
    seen = SimpleNamespace(
        filtered=steps.concepts + 0.05, batch=SimpleNamespace(concept_steps=steps)
    )
    assert (Cggt.filter_loss(learner, seen) > 0) == is_seen


def test_a_filter_without_a_teacher_is_refused(capsys):
    flags = ["--architecture.keypoints", "true", "--architecture.concept-filter", "true"]
    assert cggt(["train", NUT, "--teacher", "none", *flags, "--dry-run"]) == 1
    assert "concept_filter needs a teacher" in capsys.readouterr().err


def test_a_frame_waits_for_the_arm_only_while_the_arm_reports():
    history, millisecond = ArmHistory(), 1_000_000
    assert not history.is_due(0)
    history.add(0, Pose(np.zeros(3)), np.zeros(9))
    assert [history.is_due(late * millisecond) for late in (5, 50, 500)] == [False, True, False]


def test_between_episodes_it_finds_an_object_that_someone_has_moved():
    policy = load_policy("NutAssemblyRound")
    env, nut = env_for(policy.spec), policy.spec.concepts.index("nut")
    env.begin(1000)
    for _ in range(170):
        env.advance(policy.answer(env.frame()).action)
    policy.end()
    for seed in range(7000, 7003):
        env.begin(seed)
        for _ in range(10):
            env.advance(np.zeros(7))
        for _ in range(10):
            out = policy.answer(env.frame())
        assert math.dist(out.concepts["nut"], env.scene.concepts()[nut]) < 0.04
        assert out.doubt is None
