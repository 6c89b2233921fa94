import os
from pathlib import Path

import mujoco
import numpy as np
import pytest
import torch

from policy_core import load_policy
from policy_core.close_ups import CloseUps
from policy_core.keypoints import Keypoints
from sim_training.env import TaskEnv
from sim_training.runs.curves import read_curves
from sim_training.tasks.motions import body_pose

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


def test_the_method_in_the_docs_trains(command, tmp_path):
    page = (Path(__file__).parents[2] / "docs/methods.md").read_text()
    (tmp_path / "my_package.py").write_text(page.partition("```python")[2].partition("```")[0])
    (installed := tmp_path / "mine-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[cggt.methods]\nsteady = my_package:METHOD\n")
    flags = ["--config", Path(__file__).parents[1] / "fixtures/door-run-1.yaml"]
    flags += ["--architecture.masker", "none", "--learning.masker-batch", "null"]
    flags += ["--method", "Steady", "--out", tmp_path / "run"]
    done = command("cggt", "train", "Lift", *flags, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 0, done.stderr
    assert read_curves(tmp_path / "run")[-1]["steadiness_loss"] > 0


def test_a_loose_body_spins_only_under_raised_fingers():
    scene = TaskEnv("PickPlaceCereal").scene
    scene.reset(np.random.default_rng(0))
    before = body_pose(scene, "Cereal_main")
    scene.data.qpos[scene.arms[0].joints[1]] -= 0.3
    mujoco.mj_forward(scene.model, scene.data)
    scene.spin("Cereal_main", 1)
    assert before.turn_to(body_pose(scene, "Cereal_main")) == pytest.approx([0, 0, 1])
    scene.data.qpos[scene.arms[0].joints[1]] += 0.5
    mujoco.mj_forward(scene.model, scene.data)
    scene.spin("Cereal_main", 1)
    assert before.distance_to(body_pose(scene, "Cereal_main")) == pytest.approx((0, np.degrees(1)))


def test_a_close_up_is_centred_on_its_concept(spec):
    seen, _ = TaskEnv("Lift", spawn=0.1).reset(seed=1)
    close_ups, pictures = CloseUps(spec, [1]), []
    close_ups.picture.register_forward_pre_hook(lambda _, inputs: pictures.append(inputs[0]))
    points = spec.camera.optical_pose.inverse().apply(seen["concepts"])
    kept = np.stack([seen["mask"], seen["mask"] * seen["depth"]])
    close_ups(*(torch.tensor(x)[None].float() for x in (points, seen["rgb"] / 255, kept)))
    mask = pictures[0][0, 0]
    assert torch.nonzero(mask > 0.5).float().mean(0) == pytest.approx([9.5, 9.5], abs=0.7)
    assert 16 < mask.sum() < 32  # A cube of 4.2 cm, in pixels of about 1 cm.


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
