"""Training a tracking policy, and the shipped ones in the simulator."""

import json

import numpy as np
import pytest
import yaml

from policy_core import load_policy
from policy_core.io.cell_camera import aimed
from policy_core.io.checkpoint import Checkpoint
from policy_core.tracking.height_map import PIXEL
from sim_training import RunPlan, find_task, resolve
from sim_training.cli import main
from sim_training.tracking.collector import TrackingCollector
from sim_training.tracking.evaluator import TrackingEvaluator

TINY = "--collection.episode-steps 20 --collection.random-steps 40 --collection.steps-per-update 10"
OVERHEAD = aimed((-0.1, 0, 1.75), (-0.05, 0, 0.8))
BESIDE = aimed((0.6, -0.45, 1.35), (0, 0, 0.8))


@pytest.mark.parametrize(
    ("flags", "method"),
    [
        ("Stack --view FREE", "cggt-tracking"),
        ("Stack --start-from Stack-free", "cggt-tracking"),
        ("Stack --view free --start-from Stack", "cggt"),
        ("Stack --view free --teacher learned", "cggt"),
        ("Stack", "cggt"),
    ],
)
def test_a_run_for_any_camera_tracks_its_objects_if_it_can(flags, method, capsys):
    assert main(["train", *flags.split(), "--dry-run"]) == 0
    assert yaml.safe_load(capsys.readouterr().out)["method"] == method


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("Door --method cggt-tracking", "cannot train Door"),
        ("Stack --start-from Stack-free --recordings bags", "cannot learn from recordings"),
    ],
)
def test_what_tracking_cannot_train_is_refused(flags, cause, capsys):
    assert main(["train", *flags.split(), "--dry-run"]) == 1
    assert cause in capsys.readouterr().err


def test_a_run_trains_goes_on_and_is_evaluated(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for steps in ("80", "120"):
        assert main(["train", "Lift", "--view", "free", "--steps", steps, *TINY.split()]) == 0
    policy = load_policy(run := "runs/Lift-free-fast-seed0")
    assert (policy.spec.view, policy.training["updates"]) == ("tracking", 8)
    capsys.readouterr()
    assert main(["evaluate", run, "--looks", "deploy", "--episodes", "1", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)["looks"]["deploy"]
    assert result["doubt_reasons"] == ["lost"]


def test_a_windows_labels_lie_where_its_concept_does():
    task = find_task("Lift")
    changes = {"method": "cggt-tracking", "collection": {"episode_steps": 60}}
    collector = TrackingCollector(RunPlan(task, "fast", resolve(task, "fast", changes, "test")))
    episode = collector.collect(0, Checkpoint.read("Lift-free").weights)[0]
    apart = [
        np.linalg.norm((np.argwhere(labels).mean(0) + 0.5 - len(labels) / 2) * PIXEL - at[0, :2])
        for labels, at in zip(episode["labels"], episode["positions"], strict=True)
        if labels.sum() > 60
    ]
    assert len(apart) > 8 and np.median(apart) < 0.005


@pytest.mark.parametrize(
    ("name", "camera"),
    [
        ("Lift-free", OVERHEAD),  # The arm hides the cube at first.
        ("Stack-free", BESIDE),
        ("NutAssemblyRound-free", BESIDE),
        ("NutAssemblySquare-free", BESIDE),
    ],
)
def test_a_shipped_policy_does_its_task_and_says_so_only_then(name, camera):
    policy = load_policy(name)
    env = TrackingEvaluator(calibration_error=10).make_env(policy.spec)
    env.rig.cameras = [camera]
    env.begin(7, "deploy")
    policy.reset()
    while not (out := policy.answer(env.frame())).is_done:
        assert out.doubt is None and env.steps < 500
        assert not env.advance(out.action).reflex
    assert env.is_solved
