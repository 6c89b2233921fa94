import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from policy_core import load_policy
from policy_core.keypoints import Keypoints
from sim_training.cli import main
from sim_training.simulator.env import TaskEnv
from sim_training.tasks import TASKS

FIXTURES = Path(__file__).parents[1] / "fixtures"
DECLARATION = """
from policy_core.camera import Camera
from sim_training.tasks import Point, Task

TASK = Task(
    name="Mine",
    environment="Lift",
    camera=Camera.looking_at((0.5, 0.2, 1.3), (0, 0, 0.85)),
    depth_range=(0.3, 1.1),
    visual_concepts=("cube_main",),
    spatial_concepts={"block": Point("body", "cube_main")},
)
"""


def test_another_package_adds_a_task_with_one_declaration(command, tmp_path):
    (tmp_path / "mine.py").write_text(DECLARATION)
    (installed := tmp_path / "mine-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[cggt.tasks]\nmine = mine:TASK\n")
    flags = ["--steps", "32", "--collection.episode-steps", "8", "--architecture.keypoints", "true"]
    flags += ["--collection.episodes-per-round", "2", "--collection.random-steps", "8"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = command("cggt", "train", "mine", *flags, "--out", tmp_path / "run", env=environment)
    assert done.returncode == 0, done.stderr
    assert load_policy(tmp_path / "run").spec.concepts == ("block",)


def test_a_run_of_format_1_resumes_with_its_own_view_and_defaults(tmp_path):
    run = Path(shutil.copytree(FIXTURES / "door-run-1", tmp_path / "run"))
    before = load_policy(run).spec
    train = ["train", "Door", "--config", str(FIXTURES / "door-run-1.yaml"), "--out", str(run)]
    for steps in (48, 64):
        assert main([*train, "--steps", str(steps)]) == 0
    after = load_policy(run)
    assert (after.spec, after.training["steps"]) == (before, 64)
    assert before.camera != TASKS["Door"].camera


def test_untrained_keypoints_lie_on_the_masked_surface(spec):
    env = TaskEnv("Lift", spawn=0.1)
    keypoints = Keypoints(spec)
    for seed in range(3):
        seen, _ = env.reset(seed=seed)
        cube = seen["mask"] * (np.arange(84)[:, None] > 28)
        depth_mm, mask = (torch.tensor(x)[None].float() for x in (1000 * seen["depth"], cube))
        torch.nn.init.constant_(keypoints.heat.weight, 0)
        with torch.no_grad():
            found = keypoints(torch.zeros(1, 24, 21, 21), depth_mm, mask)[0, 1].numpy()
        assert found == pytest.approx(seen["concepts"][1], abs=0.03)
