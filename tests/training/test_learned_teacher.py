"""`--teacher learned`, from the state to the student."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from policy_core import load_policy
from policy_core.errors import CheckpointError
from policy_core.io.checkpoint import Checkpoint
from sim_training import TASKS, RunPlan, resolve, train
from sim_training.collect.labeller import labeller
from sim_training.collect.state import teachers_state
from sim_training.collect.teacher_source import _stretched
from sim_training.envs.env import TaskEnv
from sim_training.learning.episodes import SHAPED, is_judged
from sim_training.learning.restarts import NO_LAYOUT, choose_restarts, with_promise
from sim_training.runs.collector_process import open_source
from sim_training.runs.curves import read_curves
from sim_training.runs.run_folder import RunFolder
from sim_training.runs.teachers import teacher_plan
from sim_training.runs.trainer import weights_of
from sim_training.simulator.snapshots import Snapshot

TINY = {
    "teacher": "learned",
    "look": "train",
    "steps": 96,
    "architecture": {"image_size": 32, "convolutions": [[8, 4, 4]], "hidden": 16},
    "learning": {"batch": 4, "augmented": 2, "masker_batch": 2, "state_batch": 8},
    "collection": {"episode_steps": 24, "episodes_per_round": 2, "random_steps": 16},
    "teaching": {"steps": 2500, "hidden": 32, "batch": 64, "steps_per_update": 3, "rate": 3e-3}
    | {"discount": 0.8, "restart_share": 0.25},
}


def no_script(scene):
    raise AssertionError("the script was asked")


def plan_for(name="Lift", **changes):
    task = replace(TASKS[name], teacher=no_script)
    return RunPlan(task, "fast", resolve(task, "fast", TINY | changes, "test"))


class StopError(Exception):
    pass


def test_a_teacher_learns_to_reach_resumes_and_labels_its_students_frames(tmp_path, caplog):
    plan, reported = plan_for(), []

    def stop_once(row):
        reported.append(row["steps"])
        if len(reported) == 4:
            raise StopError

    with pytest.raises(StopError):
        train(plan, tmp_path, save_seconds=0, report_teacher=stop_once)
    before = read_curves(tmp_path / "teacher")[3]
    train(plan, tmp_path, report_teacher=stop_once)
    rows = read_curves(tmp_path / "teacher")
    assert reported[3] == reported[4]
    assert rows[3] | {"seconds": 0} == before | {"seconds": 0}
    assert np.mean([row["reward"] for row in rows[-3:]]) > 2 * rows[0]["reward"]
    assert "the teacher succeeds in 0%" in caplog.text
    assert Checkpoint.read(tmp_path).training["teacher"]["steps"] == rows[-1]["steps"]
    with pytest.raises(CheckpointError, match="is a learned teacher"):
        load_policy(tmp_path / "teacher")

    taught = replace(plan, learned_teacher=tmp_path / "teacher")
    teacher = labeller(taught, open_source(taught).env.scene)
    episode = next(RunFolder(tmp_path, plan.describe()).load_rounds(range(1)))
    np.testing.assert_allclose(episode["teacher_action"], teacher(episode["state"]), atol=1e-5)


def first_round(plan):
    source, replay = open_source(plan), plan.new_replay()
    return source, replay, source.collect(0, weights_of(source.actor))


@pytest.mark.parametrize("task", ["Lift", "PickPlaceCan", "TwoArmPegInHole"])
def test_a_restart_carries_on_from_a_state_in_replay(task):
    plan = teacher_plan(plan_for(task, collection={"episode_steps": 60}))
    source, replay, episodes = first_round(plan)
    assert sum(map(is_judged, episodes)) == 2
    for episode in episodes:
        replay.add(episode)
    told = choose_restarts(replay, 5, np.random.default_rng(0))
    restarted = source.collect(1, weights_of(source.actor) | told)[len(episodes) :]
    assert len(restarted) == 5
    known = replay.columns["state"][replay.rows]
    assert all(np.abs(known - each["state"][0]).max(1).min() < 0.1 for each in restarted)


def test_the_objects_that_a_bin_lacks_stay_unfelt_after_a_restart():
    env = TaskEnv("PickPlaceCan")
    env.begin(0, None)
    env.repeat([], [], 60)
    fallen = Snapshot.of(env.scene)
    env.begin(0, None)
    fallen.restore(env.scene)
    env.repeat([], [], 1)
    assert env.scene.data.body("Milk_main").xpos[2] < -10
    assert np.abs(env.scene.data.contact.pos).max() < 3


def test_the_critic_learns_from_rewards_whose_faint_values_stand_apart():
    _, replay, (episode, *_) = first_round(teacher_plan(plan_for()))
    rewards, shaped = episode["reward"][:-1], episode[SHAPED][:-1]
    assert (np.argsort(rewards) == np.argsort(shaped)).all()
    assert np.ptp(shaped) > 2 * np.ptp(rewards)
    replay.add(episode)
    assert replay.columns["return"][len(rewards) - 1] == pytest.approx(shaped[-1])


def test_an_even_chance_of_success_is_worth_more_than_hovering_over_the_goal():
    grasped, hovering, solved = _stretched({"reward": np.array([0.35, 0.7, 1.0])})[SHAPED]
    assert (grasped + solved) / 2 > 1.5 * hovering


def test_the_states_before_one_lucky_reward_are_often_chosen():
    _, replay, episodes = first_round(teacher_plan(plan_for(collection={"episode_steps": 200})))
    episodes[3]["reward"][50] = 1
    for episode in episodes:
        replay.add(with_promise(episode))
    chosen = choose_restarts(replay, 500, np.random.default_rng(0))["restart/snapshot"]
    before = episodes[3]["snapshot"][41:51]
    assert 0.1 < (chosen[:, None] == before).all(2).any(1).mean() < 0.25


@pytest.mark.parametrize("solved", [False, True])
def test_once_restarts_solve_the_task_they_start_from_whole_episodes(solved):
    _, replay, episodes = first_round(teacher_plan(plan_for()))
    lucky = episodes[3]
    lucky["reward"][:], lucky["restarted"][:], lucky["solved"][-1] = 1, True, solved
    for episode in episodes:
        replay.add(with_promise(episode))
    chosen = choose_restarts(replay, 50, np.random.default_rng(0))["restart/layout"]
    assert (lucky["layout"][0] in chosen) != solved


@pytest.mark.parametrize("failures", [0, 1])
def test_restarts_practise_the_layouts_that_whole_episodes_still_fail(failures):
    _, replay, (lucky, *whole) = first_round(teacher_plan(plan_for()))
    lucky["restarted"][:] = True
    for episode in (lucky, *whole[failures:]):
        episode["reward"][:], episode["solved"][-1] = 1, True
    for episode in (lucky, *whole):
        replay.add(with_promise(episode))
    chosen = choose_restarts(replay, 50, np.random.default_rng(0))["restart/layout"]
    assert len(chosen) == 50
    assert (set(chosen) == {whole[0]["layout"][0]}) == bool(failures)


def test_a_two_armed_teacher_labels_its_students_state(tmp_path):
    plan = plan_for("TwoArmLift", teaching=TINY["teaching"] | {"steps": 400})
    train(plan, tmp_path)
    episode = next(RunFolder(tmp_path, plan.describe()).load_rounds(range(1)))
    assert episode["teacher_action"].shape[1] == 10
    assert episode["teacher_action"].std(0).all()
    handle = episode["concepts"][2:8, 2]
    assert np.ptp(handle[:, :2], axis=0).max() < 0.002, "the pot was moved under the hands"


def test_a_teacher_whose_hand_turns_knows_how_a_box_faces_up_to_half_a_turn():
    env, frozen = TaskEnv("PickPlaceCereal"), ("roll", "pitch")
    env.begin(0, None)
    states = []
    for _ in range(3):
        states.append(teachers_state(np.zeros(0), env.scene, env.task, frozen))
        env.scene.spin("Cereal_main", np.pi / 2)
    assert np.abs(states[1] - states[0]).max() > 2
    np.testing.assert_allclose(states[2], states[0], atol=1e-3)


def test_no_restart_is_from_a_real_arm_whose_commands_are_on_their_way():
    plan = teacher_plan(plan_for(look="deploy"))
    _, replay, episodes = first_round(plan)
    kept = [each for each in episodes if each["layout"][0] != NO_LAYOUT]
    assert 0 < len(kept) < len(episodes)
    for episode in episodes:
        replay.add(episode)
    chosen = choose_restarts(replay, 50, np.random.default_rng(0))["restart/layout"]
    assert set(chosen) == {each["layout"][0] for each in kept}


def test_the_example_with_a_mesh_installs_and_trains(command, tmp_path):
    source = shutil.copytree(Path(__file__).parents[2] / "examples/push_wedge", tmp_path / "source")
    install = ["install", "--no-deps", "--no-build-isolation", "--no-index", "--target"]
    subprocess.run([sys.executable, "-m", "pip", *install, tmp_path / "site", source], check=True)
    shutil.rmtree(source)
    (tmp_path / "tiny.yaml").write_text(str(TINY))
    flags = ["--config", tmp_path / "tiny.yaml", "--teaching.steps", 400, "--out", tmp_path / "run"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = command("cggt", "train", "PushWedge", *flags, env=environment)
    assert done.returncode == 0, done.stderr
    assert load_policy(tmp_path / "run").spec.concepts == ("gripper", "wedge")
    assert read_curves(tmp_path / "run")[-1]["updates"] > 0
