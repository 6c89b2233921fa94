"""Mistakes that people make, each of which is named or read as it was meant."""

import importlib
import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import imageio_ffmpeg
import numpy as np
import pytest

import sim_training.simulator
from policy_core import CggtError, load_policy
from policy_core.geometry.camera import D435I_COLOUR
from policy_core.io.cell_camera import aimed
from policy_core.io.checkpoint import Checkpoint
from policy_core.runtime.checks.frame import frame_doubt
from sim_training import TASKS, RunPlan, Scene, TaskEnv, resolve
from sim_training.cli import main as cggt
from sim_training.runs.health import Health
from sim_training.runs.task_checks import check_task
from sim_training.studies.sweeps.sweep_file import read_sweep

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def frame():
    return TaskEnv("Lift", "deploy").reset(seed=0)[0]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (np.flipud, "upside down"),
        (lambda depth: 1 - 0.0106 / depth.clip(0.2), "OpenGL's buffer"),
        (np.zeros_like, "no readings"),
        (lambda depth: 4 * depth, "4 times"),
        (lambda depth: 10 * depth, "10 times"),
        (lambda depth: depth / 1000, "0.001 times"),
    ],
)
def test_a_frame_that_was_passed_wrongly_is_doubted(frame, spoil, cause):
    policy = load_policy("Lift")
    assert cause in policy.step(frame["rgb"], spoil(frame["depth"])).doubt
    assert policy.step(frame["rgb"], frame["depth"]).doubt is None


@pytest.mark.parametrize("table_height", [0.65, 0.8, 0.95])
def test_a_small_table_over_any_floor_is_no_wrong_unit(table_height):
    """The floor is four times as far below the camera as the table is."""
    camera = aimed((0.1, 0, table_height / 3), (0, 0, 0))
    falls = -(D435I_COLOUR.rays(1) @ camera.rotation[2])
    depth = (camera.position[2] + table_height) / falls
    depth[:40, :40] = camera.position[2] / falls[:40, :40]
    assert frame_doubt(depth, D435I_COLOUR, camera, 0) is None


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("steps: 1e5", "steps: 100000"),
        ("frozen: yaw", "frozen: [yaw]"),
        ("steps: 60.000", "line 1: steps: 60.000 is ambiguous"),
        ("steps: 1e-1", "valid integer"),
        ("seed: 1\nrecipe:", "line 2: recipe has no value"),
        ("steps:", "steps: has no value"),
    ],
)
def test_settings_as_people_write_them(text, said, tmp_path, capsys):
    (tmp_path / "a.yaml").write_text(text)
    cggt(["train", "Lift", "--config", str(tmp_path / "a.yaml"), "--dry-run"])
    assert said in "".join(capsys.readouterr())


def test_a_sweep_of_one_task_with_a_dot_in_a_variants_name(tmp_path):
    file = tmp_path / "sweep.yaml"
    file.write_text("tasks: Lift\nseeds: 3\nvariants:\n  lr0.001:\n")
    assert [job.name for job in read_sweep(file)[1]] == ["Lift.lr0.001.cggt.3"]
    file.write_text("tasks: Lift\nvariants:\n  ../up:\n")
    with pytest.raises(CggtError, match="a name must be a letter"):
        read_sweep(file)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--steps 100", "would end with no update"),
        ("--steps 1e9 --collection.replay-gigabytes 1000", "would grow to 1000 GB"),
    ],
)
def test_a_run_that_cannot_work_is_refused_before_it_begins(flags, cause, tmp_path, capsys):
    assert cggt(["train", "Lift", *flags.split(), "--out", str(tmp_path / "run")]) == 1
    assert cause in capsys.readouterr().err and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("step", "gain", "warning"),
    [(1e-3, 0.01, ""), (1e-12, 0.01, "hardly move"), (1e-3, 0, "no more reward")],
)
def test_a_run_says_once_that_it_is_not_learning(step, gain, warning, caplog):
    task = TASKS["Lift"]
    health = Health(RunPlan(task, "fast", resolve(task, "fast", {"steps": 5000}, "test")))
    for _ in range(2):
        health.check_weights({"w": np.ones(9)}, {"w": np.ones(9) + step}, 50)
        health.check_curves([{"reward": 0.1 + gain * n, "success": 0} for n in range(40)])
    assert [warning in message for message in caplog.messages] == [True] * bool(warning)


def test_a_task_without_a_checkpoint_says_how_to_get_one(monkeypatch, capsys):
    monkeypatch.setattr("sim_training.tasks.all_tasks", lambda: {"Pour": None})
    assert cggt(["evaluate", "pour"]) == 1
    assert "`cggt train Pour`" in capsys.readouterr().err


def test_a_checkpoint_far_larger_than_its_spec_is_not_read(tmp_path):
    lift = Checkpoint.read("Lift")
    padding = np.zeros(lift.spec.architecture.most_weights, "f4")
    replace(lift, weights=lift.weights | {"padding": padding}).write(tmp_path / "big")
    with pytest.raises(CggtError, match="far more than"):
        load_policy(tmp_path / "big")


def test_another_mujoco_is_named(monkeypatch):
    newer = [SimpleNamespace(version="3.10.0")]
    monkeypatch.setattr("importlib.metadata.distributions", lambda **_: newer)
    with pytest.raises(CggtError, match=r"3\.10\.0 is installed.*pip install"):
        importlib.reload(sim_training.simulator)


def test_a_video_has_a_frame_for_each_step_and_changes_nothing(tmp_path, capsys):
    command, video = ["evaluate", "Lift", "--episodes", "1", "--until-success"], tmp_path / "a.mp4"
    assert cggt(command) == 0
    plain = capsys.readouterr().out
    assert cggt([*command, "--video", str(video)]) == 0
    assert capsys.readouterr().out == plain
    assert imageio_ffmpeg.count_frames_and_secs(str(video))[0] > 30


@pytest.fixture
def declare(monkeypatch):
    """Makes `Mine` a task: Lift, with these changes."""

    def declare(**changes):
        task = replace(TASKS["Lift"], **{"name": "Mine", "environment": "Lift"} | changes)
        monkeypatch.setattr("sim_training.tasks.all_tasks", lambda: {"Mine": task})
        return task

    return declare


@pytest.mark.parametrize(
    "command", ["preview", "train", pytest.param("train --teacher learned", marks=pytest.mark.slow)]
)
def test_a_mesh_in_millimetres_is_named(command, declare, tmp_path, monkeypatch, capsys):
    package = shutil.copytree(ROOT / "examples/push_wedge/push_wedge", tmp_path / "large_wedge")
    module = tmp_path.name  # A name that no other test has imported.
    (package / "environment.py").rename(package / f"{module}.py")
    mesh = package / "wedge.obj"
    mesh.write_text(mesh.read_text().replace("0.03", "30").replace("0.02", "20"))
    monkeypatch.syspath_prepend(package)
    monkeypatch.chdir(tmp_path)
    declare(
        environment=f"{module}:PushWedge",
        visual_concepts=("wedge_main",),
        spatial_concepts={"gripper": TASKS["Lift"].spatial_concepts["gripper"]},
        box_sizes={},
    )
    assert cggt([*command.split(), "Mine"]) == 1
    said = capsys.readouterr().err
    assert "the mesh 'wedge_mesh' of the body 'wedge_main'" in said and "millimetres" in said
    assert not list(tmp_path.glob("runs/**/run.json"))


@pytest.mark.parametrize(
    ("command", "workspace", "cause"),
    [
        ("train", ((-0.2, -0.2, 0), (0.2, 0.2, 0.3)), "is under the table"),
        ("preview", ((-0.2, -0.2, 0), (0.2, 0.2, 0.3)), "is under the table"),
        ("preview", ((0.3, -0.2, 0.8), (0.7, 0.2, 1.1)), "does not hold the gripper's start"),
        ("preview", ((-0.2, 0.2, 0.8), (0.2, -0.2, 1.1)), "is empty in y"),
        ("preview", ((-200, -200, 800), (200, 200, 1100)), "is 400 m across"),
    ],
)
def test_a_wrong_workspace_is_named(
    command, workspace, cause, declare, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    declare(workspace=workspace)
    assert cggt([command, "Mine"]) == 1
    said = capsys.readouterr().err
    assert f"the workspace of Mine {cause}" in said and "the table is at z = 0.8" in said


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_no_shipped_task_is_refused(task):
    assert check_task(Scene(TASKS[task])) is None


@pytest.mark.parametrize(
    ("changes", "flags", "is_said"),
    [({}, "", True), ({"workspace": None}, "", False), ({}, "--look deploy", False)],
)
def test_train_says_when_a_workspace_chose_the_look(changes, flags, is_said, declare, capsys):
    declare(**changes)
    cggt(["train", "Mine", "--steps", "1", *flags.split()])  # Too short to begin.
    assert (
        "has a workspace, so its default preset is deploy" in capsys.readouterr().err
    ) == is_said


def test_preview_says_when_a_workspace_chose_the_look(declare, tmp_path, capsys):
    declare(teacher=None)
    assert cggt(["preview", "Mine", "--out", str(tmp_path / "a.png")]) == 0
    assert "Mine has a workspace, so its default preset is deploy" in capsys.readouterr().err


def test_an_interrupted_run_is_not_taken_for_a_finished_one(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    lift, why = Checkpoint.read("Lift"), "its training stopped at 560 of 44,000 steps"
    training = lift.training | {"steps": 560}
    training["settings"] = training["settings"] | {"steps": 44_000}
    replace(lift, training=training).write(tmp_path / "policy.safetensors")

    def run(command):
        assert cggt(command.split()) == 0
        return capsys.readouterr()

    quick = "--episodes 1 --until-success"
    assert json.loads(run(f"evaluate Lift {quick} --json").out)["unfinished"] is None
    assert why in run(f"evaluate . {quick}").out
    assert why in run("inspect . --episodes 1 --looks train").err
    assert why in (tmp_path / "inspect.html").read_text()
    assert why in run("export .").err
    assert json.loads(run(f"evaluate Lift.onnx {quick} --json").out)["unfinished"] == why
