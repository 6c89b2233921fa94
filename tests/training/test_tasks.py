import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
import torch

from policy_core import CggtError, load_policy
from policy_core.io.yaml_files import read_yaml
from policy_core.models.close_ups import CloseUps
from policy_core.models.keypoints import Keypoints
from sim_training import METHODS, TASKS, DrQV2, Point, RunPlan, Scene, Things, resolve, train
from sim_training.envs.env import TaskEnv
from sim_training.evaluation.evaluator import env_for
from sim_training.runs.curves import read_curves
from sim_training.tasks.motions import body_pose

TINY = Path(__file__).parents[1] / "fixtures/door-run-1.yaml"
BOTH = """
from sim_training import Collector

class Generous(Collector):
    def play(self):
        episode = super().play()
        episode["reward"][:] = 7
        return episode

BOTH = PATIENT.variant("both", "", losses=METHOD.losses, source="mine:Generous")
"""
DECLARATION = """
from policy_core.geometry.camera import Camera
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


def installed(folder, source, entry_points):
    """The environment of a process in which this package is installed."""
    (folder / "mine.py").write_text(source)
    (record := folder / "mine-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (record / "entry_points.txt").write_text(entry_points)
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}


def test_another_package_adds_a_task_with_one_declaration(command, tmp_path):
    flags = ["--steps", "32", "--collection.episode-steps", "8", "--architecture.keypoints", "true"]
    flags += ["--collection.episodes-per-round", "2", "--collection.random-steps", "8"]
    environment = installed(tmp_path, DECLARATION, "[cggt.tasks]\nmine = mine:TASK\n")
    done = command("cggt", "train", "mine", *flags, "--out", tmp_path / "run", env=environment)
    assert done.returncode == 0, done.stderr
    assert load_policy(tmp_path / "run").spec.concepts == ("block",)


def test_the_methods_in_the_docs_train_with_a_source_of_their_own(command, tmp_path):
    page = (Path(__file__).parents[2] / "docs/how-to/add-a-method.md").read_text()
    source = "".join(re.findall("```python(.*?)```", page, re.DOTALL)) + BOTH
    flags = ["--learning.patience", 32, "Lift", "--method", "Both", "--steps", 48]
    flags += ["--config", TINY, "--out", tmp_path / "run"]
    environment = installed(tmp_path, source, "[cggt.methods]\nboth = mine:BOTH\n")
    done = command("cggt", "train", *flags, env=environment)
    assert done.returncode == 0, done.stderr
    *_, early, late = read_curves(tmp_path / "run")
    assert {"steadiness_loss", "mask_loss", "spatial_loss"} <= early.keys()
    assert late.keys() - early.keys() == {"contrastive_loss"}
    assert late["reward"] == 7


def test_an_environment_that_only_this_process_knows_trains_but_no_part_goes_untrained(
    tmp_path, monkeypatch
):
    from robosuite.environments.manipulation.lift import Lift

    class Unheard(Lift):
        def reward(self, action=None):
            return 5.0

    task = replace(TASKS["Lift"], environment="Unheard", teacher=lambda scene: np.zeros(7))
    # The backbone's losses alone, on networks that have a masker.
    monkeypatch.setitem(METHODS, "cggt", replace(METHODS["cggt"], learner=DrQV2))
    plan = RunPlan(task, "fast", resolve(task, "fast", read_yaml(TINY), "test"))
    with pytest.raises(CggtError, match="no loss of the method cggt trains its masker"):
        train(plan, tmp_path)
    assert read_curves(tmp_path)[0]["reward"] == 5
    with pytest.raises(CggtError, match="Did you mean 'Lift'"):
        Scene(replace(task, environment="Lfit"))


class Ball(Things):
    def add_to(self, root):
        body = ElementTree.SubElement(root.find("worldbody"), "body", name="ball")
        ElementTree.SubElement(body, "freejoint", name="ball")
        ElementTree.SubElement(body, "geom", size="0.02", group="0")
        ElementTree.SubElement(body, "geom", size="0.02", group="1", contype="0", conaffinity="0")

    def place(self, model, data, rng):
        data.joint("ball").qpos[:3] = (0.05, rng.uniform(0.08, 0.12), 0.85)


def test_a_task_adds_a_solid_object_and_makes_it_the_target():
    concepts = {"visual_concepts": ("ball",), "spatial_concepts": {"ball": Point("body", "ball")}}
    env = TaskEnv(replace(TASKS["Lift"], things=(Ball(),), **concepts))
    first, again, other = (env.reset(seed=seed)[0] for seed in (1, 1, 2))
    assert first["concepts"][0, 1] == again["concepts"][0, 1] != other["concepts"][0, 1]
    assert 20 < first["mask"].sum() < 80
    landed = [env.step(np.zeros(7))[0] for _ in range(8)][-1]
    assert landed["concepts"][0, 2] == pytest.approx(0.82, abs=0.002)


@pytest.mark.parametrize("preset", ["train", "deploy"])
def test_the_milk_does_not_slip_from_its_teachers_grip(preset):
    env, gaps = TaskEnv("PickPlaceMilk", preset), []
    env.begin(1003)
    while not env.has_succeeded and env.steps < 300:
        env.advance(env.task.teacher(env.scene))
        gaps.append(env.scene.finger_gap())
    assert env.has_succeeded and min(gaps[10:]) > 0.04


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


@pytest.mark.parametrize("name", TASKS)
def test_a_shipped_policy_places_its_concepts_alike_before_any_wall(name):
    policy, found = load_policy(name), []
    seen, _ = env_for(policy.spec).reset(seed=0)
    far = policy.spec.depth_range[1]
    is_background = seen["depth"] > far
    for wall in (far + 0.1, far + 2, 9.0):
        policy.reset()
        concepts = policy.step(seen["rgb"], np.where(is_background, wall, seen["depth"])).concepts
        found.append([*concepts.values()])
    assert is_background.any() and np.ptp(found, axis=0).max() < 1e-4
