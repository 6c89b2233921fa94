"""`cggt train` as a user runs it, at tiny sizes."""

import argparse
import copy
import csv
import functools
import json
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import sim_training
from policy_core import CggtError, load_policy
from policy_core.free_view.policy import FreeViewPolicy
from policy_core.geometry.pose import Pose
from policy_core.io.cell import CellCamera, Workspace
from policy_core.io.checkpoint import Checkpoint, read_tensors, write_tensors
from policy_core.io.yaml_files import read_yaml
from policy_core.runtime.parts import check_fits
from policy_core.safety import Limits
from sim_training import TASKS, RunPlan, resolve
from sim_training.cli import main
from sim_training.commands.episodes import prepare
from sim_training.evaluation.evaluator import evaluator_class
from sim_training.hardware import describe_hardware
from sim_training.learning.muon import Muon
from sim_training.runs.optimiser_state import optimiser_arrays, restore_optimiser
from sim_training.runs.trainer import best_device
from sim_training.studies.sweeps.sweep_file import read_sweep, unused_in

NEAR = Workspace(low=(0.3, -0.15, -0.02), high=(0.5, 0.15, 0.25))
TINY = """
steps: 320
architecture: {image_size: 32, convolutions: [[8, 4, 4]], hidden: 16}
learning: {batch: 4, augmented: 2, masker_batch: 2, state_batch: 8, masker_warmup_steps: 40}
collection: {episode_steps: 8, episodes_per_round: 2, random_steps: 16, replay_gigabytes: 2e-4}
"""


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    config = tmp_path_factory.mktemp("config") / "tiny.yaml"
    config.write_text(TINY)
    return ["train", "lift", "--config", str(config), "--save-seconds", "0"]


@pytest.fixture(scope="module")
def finished(train, command, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    done = command("cggt", *train, "--out", out)
    assert done.returncode == 0, done.stderr
    assert "ETA" in done.stderr
    assert f"device: {best_device()} ({describe_hardware(best_device())})" in done.stderr
    return out


def steps_logged(out):
    file = out / "curves.csv"
    return [int(row["steps"]) for row in csv.DictReader(file.open())] if file.exists() else []


def test_a_run_logs_and_keeps_only_the_replay_that_it_needs(finished):
    events = EventAccumulator(str(finished)).Reload()
    assert (
        [event.step for event in events.Scalars("reward")]
        == steps_logged(finished)
        == [*range(16, 321, 16)]
    )
    assert len(list((finished / "replay").iterdir())) <= 4
    assert (
        load_policy(finished).training["departures_from_paper"]["learning.critic_input"] == "state"
    )


def test_ctrl_c_sigkill_and_a_full_disk_change_nothing(train, finished, command, tmp_path):
    arguments = [*train, "--out", str(tmp_path)]
    for number, rounds, status in ((signal.SIGINT, 4, 130), (signal.SIGKILL, 10, -9)):
        process = subprocess.Popen(
            [Path(sys.executable).with_name("cggt"), *arguments],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        while len(steps_logged(tmp_path)) < rounds:
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(number)
        assert "Traceback" not in process.communicate(timeout=60)[1]  # Ends when the collector has.
        assert process.returncode == status
        saved = load_policy(tmp_path).training["steps"]
        assert 0 < saved < 320

    small = (150_000, 150_000)  # Room for a round of replay, and not for the resume file.
    full = command(
        "cggt", *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, small)
    )
    assert full.returncode == 1
    assert "cannot write" in full.stderr
    assert load_policy(tmp_path).training["steps"] == saved

    assert main(arguments) == 0
    ours, unbroken = Checkpoint.read(tmp_path).weights, Checkpoint.read(finished).weights
    assert all(np.array_equal(ours[name], unbroken[name]) for name in unbroken)
    assert steps_logged(tmp_path) == steps_logged(finished)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("make", [functools.partial(torch.optim.Adam, fused=True), Muon])
def test_a_restored_optimiser_takes_the_steps_of_an_unbroken_one(make, layout, tmp_path):
    """Pick's convolutions are channels-last."""
    torch.manual_seed(0)
    images, file = torch.randn(4, 3, 8, 8), tmp_path / "state"
    layer = torch.nn.Conv2d(3, 9, 3, bias=False).to(memory_format=layout)

    def step(layer, optimiser):
        optimiser.zero_grad()
        layer(images).square().mean().backward()
        optimiser.step()

    step(layer, unbroken := make(layer.parameters(), 0.01))
    write_tensors(file, "test", 1, optimiser_arrays(unbroken), {})
    twin = copy.deepcopy(layer)
    restore_optimiser(resumed := make(twin.parameters(), 0.01), read_tensors(file, "test", 1)[0])
    step(layer, unbroken)
    step(twin, resumed)
    assert torch.equal(twin.weight, layer.weight)


def test_two_collectors_give_the_weights_of_one(train, finished, tmp_path):
    task = TASKS["Lift"]
    settings = resolve(task, "fast", read_yaml(Path(train[3])), "test")
    shared = sim_training.train(RunPlan(task, "fast", settings), tmp_path, collectors=2)
    ours, theirs = (Checkpoint.read(run).weights for run in (shared, finished))
    assert all(np.array_equal(ours[name], theirs[name]) for name in theirs)


def test_it_never_overwrites_another_run_or_folder(train, finished, tmp_path, capsys):
    before = (finished / "policy.safetensors").read_bytes()
    assert main([*train, "--seed", "1", "--out", str(finished)]) == 1
    assert "its seed is 0, not 1" in capsys.readouterr().err
    assert main([*train, "--steps", "32", "--out", str(finished)]) == 1
    assert "320 steps already" in capsys.readouterr().err
    assert (finished / "policy.safetensors").read_bytes() == before
    shutil.copy(finished / "policy.safetensors", tmp_path)
    assert main([*train, "--out", str(tmp_path)]) == 1
    assert "not a run" in capsys.readouterr().err


@pytest.mark.slow
def test_the_paper_recipe_trains_two_arms_and_evaluates(command, tmp_path, capsys):
    sizes = "--architecture.image-size 32 --architecture.hidden 8"
    sizes += " --learning.batch 2 --learning.augmented 2"
    schedule = "--steps 24 --collection.episode-steps 8 --collection.random-steps 8"
    done = command(
        "cggt",
        "train",
        "TwoArmLift",
        "--recipe",
        "paper",
        *f"{sizes} {schedule}".split(),
        "--out",
        tmp_path,
    )
    assert done.returncode == 0, done.stderr
    assert load_policy(tmp_path).spec.free_actions == (0, 1, 2, 5, 6, 7, 8, 9, 12, 13)
    assert main(["evaluate", str(tmp_path), "--episodes", "1", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)["looks"]["train"]
    assert (result["successes"], result["mean_steps"]) == (0, 500)


def test_training_for_a_cell_makes_a_checkpoint_that_fits_it(train, cell, tmp_path):
    elsewhere = CellCamera.at(cell.camera.pose @ Pose.from_rotvec((0.1, 0, -0.1), (0, -0.12, 0)))
    changes = {"camera": elsewhere, "table_height": -0.02, "workspace": NEAR}
    lab = cell.model_copy(update=changes | {"limits": Limits(max_speed=0.05)})
    lab.write(tmp_path / "cell.yaml")
    flags = ["--steps", "32", "--cell", str(tmp_path / "cell.yaml"), "--out", str(tmp_path / "run")]
    assert main([*train, *flags]) == 0
    trained = Checkpoint.read(tmp_path / "run").spec
    check_fits(lab, trained)
    assert trained.tolerance.base_above_table == (0.015, 0.025)
    world = lab.world_in_base(trained.mounting)
    assert np.allclose(world.apply(trained.mounting.workspace), [NEAR.low, NEAR.high])

    asked = argparse.Namespace(checkpoint=tmp_path / "run", textures=None)
    _, env = prepare(asked, evaluator_class(TASKS["Lift"], trained.view)("fast", 0.1))
    cubes = [world.apply(env.reset(seed=seed)[0]["concepts"][1])[0] for seed in range(20)]
    assert 0.32 <= min(cubes) < 0.36 and 0.44 < max(cubes) <= 0.48
    for look in ("train", "deploy"):
        env.reset(seed=0, options={"look": look})
        assert env.scene.data.xpos[env.scene.arms[0].base, 2] == pytest.approx(0.82, abs=0.005)
    start = env.scene.grip_pose().position
    for _ in range(20):
        env.advance([0, 1, 0, 0, 0, 0, 0])
    assert 0.02 < env.scene.grip_pose().position[1] - start[1] < 0.08  # In a second.


def test_a_free_view_trains_and_is_evaluated(train, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main([*train, "--view", "free", "--method", "cggt", "--steps", "32"]) == 0
    assert main([*train, "--view", "free", "--steps", "48"]) == 0  # It goes on as it began.
    policy = load_policy(run := "runs/Lift-free-fast-seed0")
    assert isinstance(policy, FreeViewPolicy)
    assert policy.training["updates"] > 0
    assert policy.training["settings"]["collection"]["clutter_share"] == 0
    capsys.readouterr()
    flags = ["--looks", "deploy", "--episodes", "1", "--calibration-error", "5", "--json"]
    assert main(["evaluate", run, *flags]) == 0
    result = json.loads(capsys.readouterr().out)["looks"]["deploy"]
    assert result["mean_steps"] > 0
    assert result["concept_error_mm"].keys() == {"gripper", "cube"}


@pytest.mark.parametrize(("task", "flags"), [("Lift", ["--view", "free"]), ("Pick", [])])
def test_a_free_view_takes_no_cell(cell, task, flags, tmp_path, capsys):
    cell.write(file := tmp_path / "cell.yaml")
    assert main(["train", task, *flags, "--cell", str(file), "--dry-run"]) == 1
    assert "Leave out --cell" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("task", "changes", "cause"),
    [
        (
            "Lift",
            {"workspace": Workspace(low=(0.3, 0.1, 0), high=(0.7, 0.2, 0.3))},
            "at low y and 40 mm of width in y",
        ),
        ("Lift", {"limits": Limits(table_clearance=0.05)}, "table_clearance of at most 0.024"),
        ("Stack", {"limits": Limits(max_turn=1)}, "up to 1.6 radians"),
        ("NutAssemblyRound", {}, "needs by 30 mm at low x"),
    ],
)
def test_a_cell_without_room_for_a_task_is_refused(cell, task, changes, cause):
    plan = RunPlan(TASKS[task], "fast", resolve(TASKS[task], "fast", {}, ""))
    with pytest.raises(CggtError, match=cause):
        plan.for_cell(cell.model_copy(update=changes))


def test_flags_win_over_the_file_which_wins_over_the_recipe(tmp_path, capsys):
    (tmp_path / "s.yaml").write_bytes(
        b"\xef\xbb\xbfRecipe: Paper\r\nSeed: 010\r\nlearning:\r\n\trate: 3e-4\r\n\tbatch: 300"
    )
    assert (
        main(
            [
                "train",
                "Door",
                "--config",
                str(tmp_path / "s.yaml"),
                "--learning.batch",
                "512",
                "--dry-run",
            ]
        )
        == 0
    )
    settings = yaml.safe_load(capsys.readouterr().out)
    assert (settings["seed"], settings["steps"], settings["frozen"]) == (10, 1_000_000, [])
    assert [settings["learning"][key] for key in ("rate", "batch", "discount")] == [3e-4, 512, 0.99]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train Lfit", "Did you mean 'Lift'"),
        ("train Lift --look deplyo", "Did you mean 'deploy'"),
        ("train Lift --sead 1", "Did you mean '--seed'"),
        ("train Lift --steps 0", "steps"),
        ("train Lift --frozen [yaw", "frozen"),
        ("train Lift --learning.saliency-quantil 1", "mean '--learning.saliency-quantile'"),
        ("train Door --look hard", "is kept unseen for evaluation"),
        ("evaluate Lift --looks easy --textures nowhere", "nowhere is not a folder"),
        ("inspect Lift --trial nowhere", "not a readable ROS 2 bag"),
        ("train Lift --config nowhere.yaml", "cannot read nowhere.yaml"),
        ("evaluate nowhere.safetensors", "does not exist"),
        ("evaluate Lift --looks purple", "unknown preset"),
        ("trian", "Did you mean 'train'"),
    ],
)
def test_bad_input_names_the_cause(arguments, cause, capsys):
    assert main(arguments.split()) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("seed: 1\nlook: Deplyo", "--steps 9", "a.yaml, line 2: unknown preset"),
        ("seed: 1\nsteps: many", "--seed 2", "a.yaml, line 2: steps"),
        ("seed: 1\nsteps: 9", "--steps many", "error: flags: steps"),
        ("look: train", "--look deplyo", "error: unknown preset"),
    ],
)
def test_a_mistake_is_put_down_to_the_file_or_the_flags(text, flags, cause, tmp_path, capsys):
    (tmp_path / "a.yaml").write_text(text)
    assert main(["train", "Lift", "--config", str(tmp_path / "a.yaml"), *flags.split()]) == 1
    assert cause in capsys.readouterr().err


def test_the_shipped_checkpoint_lifts_in_stock_robosuite(capsys):
    flags = "--simulator stock --looks repainted --spawn 0.1 --episodes 2 --until-success --json"
    assert main(["evaluate", "Lift", *flags.split()]) == 0
    result = json.loads(capsys.readouterr().out)["looks"]["repainted"]
    assert result["successes"] == 2
    assert result["mask_iou"] > 0.8
    assert max(result["concept_error_mm"].values()) < 25


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("--learning.saliency-quantile 0.5", "learning.saliency_quantile has no effect in cggt"),
        ("--learning.clean-weight 1", "has no effect with a critic on state"),
        ("--method svea --learning.contrastive-rate 0.1", "has no effect in svea"),
        (
            "--teacher none --architecture.close-ups [cube]",
            "has no effect without architecture.keypoints",
        ),
        ("--collection.spin-steps 5", "in Lift, which has no loose body"),
        ("--teaching.rate 0.1", "teaching.rate has no effect without --teacher learned"),
        ("--method no-contrastive --learning.temperature 1", "has no effect without InfoNCE"),
        ("--method maniwhere --learning.temperature 1", None),
        ("--teacher none --architecture.hidden 8", None),
        ("--method sgqn --learning.saliency-quantile 0.5 --learning.auxiliary-rate 0.1", None),
        ("--learning.critic-input image --learning.clean-weight 1", None),
    ],
)
def test_a_setting_that_does_nothing_is_named(flags, warning, capsys):
    assert main(["train", "Lift", *flags.split(), "--dry-run"]) == 0
    said = capsys.readouterr().err
    assert warning in said if warning else not said


def test_what_dry_run_prints_is_read_back_in_silence(tmp_path, capsys):
    assert main(["train", "Stack", "--method", "sgqn", "--dry-run"]) == 0
    (tmp_path / "a.yaml").write_text(printed := capsys.readouterr().out)
    assert main(["train", "Stack", "--config", str(tmp_path / "a.yaml"), "--dry-run"]) == 0
    assert capsys.readouterr() == (printed, "")


def test_a_sweep_names_a_setting_that_none_of_its_runs_uses(tmp_path):
    text = "tasks: [Lift]\nsettings: {learning: {temperature: 0.2}}\nmethods: "
    said = []
    for methods in ("[svea, cggt]", "[svea, madi]"):
        (tmp_path / "a.yaml").write_text(text + methods)
        said.append(unused_in(*read_sweep(tmp_path / "a.yaml")))
    assert said == [[], ["warning: learning.temperature has no effect in svea"]]


def test_flags_for_simulation_are_named_beside_a_trial(capsys):
    main(["inspect", "Lift", "--trial", "nowhere", "--seed", "3"])
    assert "--seed has no effect with --trial" in capsys.readouterr().err
