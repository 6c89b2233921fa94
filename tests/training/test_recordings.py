"""Fine-tuning on bags: their labels, their cost in memory, and whole runs."""

import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
from bag_builder import CUBE, Builder, corrected_lift, picture

from policy_core import load_policy
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.io.checkpoint import Checkpoint
from policy_core.io.trials import Trial, write_trials
from policy_core.pick.terms import ACTOR_INPUT_SIZE, GRID_SHAPE
from sim_training import TASKS, resolve
from sim_training.cli import main
from sim_training.learning.episodes import UNKNOWN_PIXEL
from sim_training.pick.batches import TriedGrasps
from sim_training.recordings import grasps, labels, pick_method
from sim_training.recordings.episodes import recorded_episodes
from sim_training.recordings.loading import load
from sim_training.tasks import find_task


@pytest.fixture(scope="module")
def trials(tmp_path_factory, cell):
    folder = tmp_path_factory.mktemp("Trials")
    for name in ("trial-001", "trial-002"):
        corrected_lift(folder / name, cell)
    return folder


def test_kinematics_labels_the_hand_and_the_cube_and_nothing_else(trials, spec, cell):
    episode = load((str(trials),), "Lift", recorded_episodes).learned[0].phases[0]
    concepts = cell.world_in_base(spec.mounting).apply(episode["concepts"])
    gripper, cube = (concepts[:, spec.concepts.index(name)] for name in ("gripper", "cube"))
    assert gripper[0] == pytest.approx(np.add(CUBE, (0, 0, 0.16)), abs=1e-4)
    assert np.abs(cube[:14] - CUBE).max() < 1e-4 and (cube[14:] == gripper[14:]).all()
    mask, is_red = episode["true_mask"][6], episode["rgb"][6, ..., 1] < 60
    assert (mask[is_red] == 1).mean() > 0.6 and (
        mask[episode["rgb"][6, ..., 1] > 170] == 1
    ).sum() < 5
    assert (mask == 0).mean() > 0.9 and (mask == UNKNOWN_PIXEL).any()
    taught = episode["teacher_action"]
    assert np.isnan(taught[:5]).all() and (taught[5:, -1] == [-1] * 8 + [1] * 8).all()
    assert (episode["past_actions"][6, :2] == episode["action"][[5, 4]]).all()


def test_a_miss_labels_no_object_and_a_push_ends_what_is_known_of_it():
    heights = [0.2, 0.02, 0.02, 0.2, 0.2, 0.02, 0.02, 0.1]
    grips = [Pose(np.array([0.5, 0, z])) for z in heights]
    is_holding = np.array([0, 0, 1, 0, 0, 0, 1, 1], bool)
    names, unused = ("gripper", "cube"), np.ones((8, 2, 3))
    cube = labels.concept_labels(TASKS["Lift"], names, grips, is_holding, unused)[:, 1, 2]
    assert cube == pytest.approx([np.nan] * 3 + [0.02] * 4 + [0.1], nan_ok=True)


@pytest.mark.parametrize(("success", "known"), [(True, [0.6, 0.1]), (False, [np.nan] * 2)])
def test_a_success_shows_where_the_support_stood(success, known):
    path = [(0.5, 0, 0.2), (0.5, 0, 0.02), (0.5, 0, 0.1), (0.6, 0.1, 0.07), (0.7, 0.1, 0.2)]
    grips, is_holding = [Pose(np.array(at)) for at in path], np.array([0, 1, 1, 1, 0], bool)
    names, unused = ("gripper", "small_cube", "large_cube"), np.ones((5, 3, 3))
    found = labels.concept_labels(TASKS["Stack"], names, grips, is_holding, unused, success)[:, 2]
    assert found == pytest.approx(np.tile([*known, np.nan], (5, 1)), nan_ok=True)


def test_a_nut_turns_with_the_hand_and_its_peg_stood_under_its_ring():
    quarter_turn = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
    grips = [Pose(np.array([0.5, 0, z])) for z in (0.2, 0.02, 0.1, 0.2)]
    grips.append(Pose(np.array([0.6, 0.1, 0.1]), quarter_turn))
    in_hand = np.array([[0, 0, 0], [0, 0, 0], [0.02, -0.04, 0], [9, 9, 9]])
    predicted = np.array([grip.apply(in_hand) for grip in grips]) + 0.02  # A misplaced camera's.
    predicted[2, 2] += 0.3  # One frame's mistake.
    names, is_holding = ("gripper", "handle", "nut", "peg"), np.array([0, 1, 1, 1, 1], bool)
    found = labels.concept_labels(
        TASKS["NutAssemblyRound"], names, grips, is_holding, predicted, True
    )
    # The teacher grips 9 mm beyond the handle's middle, which is 60 mm from the ring's.
    expected = [[0.5, -0.009], [0.5, -0.069], [0.669, 0.1]]
    assert found[0, 1:, :2] == pytest.approx(np.array(expected), abs=0.003)
    assert found[4, 2, :2] == pytest.approx([0.669, 0.1], abs=0.003)
    unscripted = replace(TASKS["NutAssemblyRound"], teacher=None)
    found = labels.concept_labels(unscripted, names, grips, is_holding, predicted, True)
    assert found[0, 1] == pytest.approx(grips[1].position) and np.isnan(found[:, 2:]).all()


@pytest.mark.parametrize(
    ("by_person", "success", "taught"),
    [
        ([0, 0, 0], True, [1, 1, 1]),
        ([0, 0, 0], False, [0, 0, 0]),
        ([0, 0, 0], None, [0, 0, 0]),
        ([0, 1, 1], True, [0, 1, 0]),
        ([0, 1, 1], None, [0, 1, 0]),
        ([0, 1, 1], False, [0, 0, 0]),
    ],
)
def test_whose_actions_are_imitated(by_person, success, taught):
    actions = np.array([[0.3, -1], [0.3, -1], [0, -1]])
    assert labels.is_worth_imitating(actions, np.array(by_person, bool), success).tolist() == taught


def test_a_grasp_has_held_failed_or_has_no_outcome():
    def outcomes(*rows):
        states = [grasps._State(Pose(np.array([0.5, 0, z])), *rest) for z, *rest in rows]
        return [(each.last_clear, each.has_held) for each in grasps.closings(states)]

    reach = [(0.3, 0.08, False, False), (0.2, 0.08, False, False), (0.02, 0.08, True, False)]
    assert outcomes(*reach, (0.02, 0.04, True, True), (0.1, 0.04, True, True)) == [(1, True)]
    assert outcomes(*reach, (0.02, 0.04, True, True), (0.1, 0.03, True, False)) == [(1, False)]
    assert outcomes(*reach, (0.02, 0.0, True, False)) == [(1, False)]
    assert outcomes(*reach, (0.02, 0.04, True, True)) == []


def test_ten_times_the_recordings_take_no_more_than_ten_times_the_memory(trials, tmp_path):
    def peak(count):
        for number in range(count):
            shutil.copytree(trials / "trial-001", tmp_path / f"{count}/{number}")
        tracemalloc.start()
        split = load((str(tmp_path / str(count)),), "Lift", recorded_episodes)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most, split.bags

    (one, _), (ten, bags) = peak(1), peak(10)
    assert bags == (8, 2)
    assert ten - one < 9 * (trials / "trial-001/trial-001.mcap").stat().st_size / 2
    assert ten < 10 * one


def test_a_run_learns_from_the_fit_bags_and_names_the_others(
    trials, tmp_path, cell, capsys, caplog
):
    [file] = shutil.copytree(trials / "trial-001", tmp_path / "more/damaged").glob("*.mcap")
    file.write_bytes(file.read_bytes()[:5000])
    corrected_lift(tmp_path / "more/stack", cell, "Stack")
    with Builder(tmp_path / "more/foreign") as bag:
        bag.frame(*picture(cell.camera.pose, []))
    small = "--steps 400 --collection.random-steps 100 --collection.episode-steps 50"
    small += (
        " --collection.episodes-per-round 1 --collection.steps-per-update 6 --learning.batch 16"
    )
    command = [
        "train",
        "Lift",
        "--start-from",
        "Lift",
        "--out",
        str(tmp_path / "run"),
        *small.split(),
    ]
    command += ["--recordings", str(trials), str(tmp_path / "more")]
    assert main(command) == 0
    assert all(f"more/{name}" in caplog.text for name in ("damaged", "stack", "foreign"))
    [line] = [line for line in capsys.readouterr().out.splitlines() if line.startswith("action")]
    before, after = map(float, line.split()[1:])
    assert after < before
    assert Checkpoint.read(tmp_path / "run").training["started_from"]["task"] == "Lift"

    write_trials(tmp_path / "more", [Trial(scenario="", success=False, bag="stack", ended_by="")])
    assert main(command) == 1
    assert "holds another run: its recordings" in capsys.readouterr().err


def test_an_actor_behind_a_filter_learns_the_corrections(tmp_path, capsys):
    cell = Cell.trained_for(load_policy("Stack").spec)
    for name in ("trial-001", "trial-002"):
        corrected_lift(tmp_path / "trials" / name, cell, "Stack")
    flags = "--start-from Stack --steps 300 --collection.random-steps 100 --learning.batch 8"
    flags += " --collection.episode-steps 50 --collection.episodes-per-round 1"
    folders = ["--recordings", str(tmp_path / "trials"), "--out", str(tmp_path / "run")]
    assert main(["train", "Stack", *flags.split(), *folders]) == 0
    [line] = [line for line in capsys.readouterr().out.splitlines() if line.startswith("action")]
    before, after = map(float, line.split()[1:])
    assert after < before and load_policy(tmp_path / "run").networks.filter is not None


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--recordings .", "needs --start-from"),
        ("--start-from Lift --recordings nowhere", "no recordings at nowhere"),
        ("--start-from Lift --recordings .", "holds none"),
        ("--start-from Lift --method cggt-recordings", "needs --recordings"),
    ],
)
def test_a_mistake_is_named_at_once(flags, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["train", "Lift", *flags.split()]) == 1
    assert words in capsys.readouterr().err


def test_picks_scorer_learns_that_a_recorded_grasp_failed():
    changes = {"recordings": ["trials"], "start_from": "Pick"}
    settings, networks = (
        resolve(find_task("Pick"), "fast", changes, ""),
        load_policy("Pick").networks,
    )
    assert settings.method == pick_method.METHOD.name
    learner = pick_method.METHOD.build(networks.requires_grad_(), settings, ACTOR_INPUT_SIZE)
    results = torch.tensor([[0.0, 0], [1, torch.nan]])
    learner.recorded = TriedGrasps(torch.randn(2, *GRID_SHAPE).mul(20), torch.randn(2, 13), results)
    before = learner.recorded_grasp_loss(None)
    for _ in range(30):
        learner.descend(None, learner.steps()[-1:])
    assert learner.recorded_grasp_loss(None) < before / 2
