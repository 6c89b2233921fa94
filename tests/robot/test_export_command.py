"""`cggt-robot export`. Set LEROBOT_PYTHON to a Python that has LeRobot, to load the result too."""

import io
import json
import os
import subprocess

import numpy as np
import pytest
from bag_builder import corrected_lift
from PIL import Image

from cggt_robot.cli import main
from policy_core.recordings.steps import Recording

parquet = pytest.importorskip("pyarrow.parquet")
LOAD = """
import sys, numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset
data = LeRobotDataset("local/cggt", root=sys.argv[1])
rows = [data[index] for index in range(len(data))]
np.savez(sys.argv[2], **{key: np.array([np.asarray(row[key]) for row in rows]) for key in rows[0]})
"""


@pytest.fixture(scope="module")
def exported(tmp_path_factory, cell):
    folder = tmp_path_factory.mktemp("export")
    bags = [corrected_lift(folder / task, cell, task) for task in ("Lift", "Stack")]
    assert main(["export", str(folder), "--lerobot", str(folder / "set")]) == 0
    return folder / "set", [step for bag in bags for step in Recording(bag).steps()]


def test_each_step_has_the_action_of_whoever_drove(exported):
    steps = exported[1][:41]
    assert [step.driver for step in steps] == ["policy"] * 10 + ["person"] * 31
    assert [step.action[0] for step in steps] == [0.5] * 10 + [0] * 31
    assert [step.action[6] for step in steps[25:29]] == [0, 1, 1, 0]
    assert {step.episode for step in steps} == {1}


def test_the_files_hold_the_bags_frames_and_actions(exported):
    folder, steps = exported
    rows = parquet.read_table(folder / "data").to_pylist()
    assert json.loads((folder / "meta/info.json").read_text())["total_frames"] == len(steps)
    for row, step in zip(rows, steps, strict=True):
        colour, depth = (
            np.asarray(Image.open(io.BytesIO(row[f"observation.images.{name}"]["bytes"])))
            for name in ("colour", "depth")
        )
        assert (colour == step.frame.rgb).all() and (
            depth == np.rint(1000 * step.frame.depth)
        ).all()
        assert row["action"] == step.action.tolist()
        assert row["is_intervention"] == (step.driver == "person")
    words = parquet.read_table(folder / "meta/tasks.parquet")["task"].to_pylist()
    assert words == ["lift the cube", "stack the small cube on the large one"]


@pytest.mark.skipif("LEROBOT_PYTHON" not in os.environ, reason="LeRobot needs its own environment")
def test_lerobot_loads_it(exported, tmp_path):
    (folder, steps), file = exported, tmp_path / "loaded.npz"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    subprocess.run(
        [os.environ["LEROBOT_PYTHON"], "-c", LOAD, folder, file], check=True, env=offline
    )
    loaded = np.load(file)
    colours = np.rint(255 * loaded["observation.images.colour"]).transpose(0, 2, 3, 1)
    assert (colours == [step.frame.rgb for step in steps]).all()
    depths = loaded["observation.images.depth"][:, 0]
    assert (depths == [np.rint(1000 * step.frame.depth) for step in steps]).all()
    assert (loaded["action"] == [step.action for step in steps]).all()
    assert loaded["task"][[0, -1]].tolist() == [
        "lift the cube",
        "stack the small cube on the large one",
    ]


def test_a_damaged_bag_is_named_and_leaves_nothing(tmp_path, cell, capsys):
    corrected_lift(tmp_path / "a", cell)
    [file] = corrected_lift(tmp_path / "b", cell).glob("*.mcap")
    file.write_bytes(file.read_bytes()[:5000])
    assert main(["export", str(tmp_path), "--lerobot", str(tmp_path / "set")]) == 1
    assert str(tmp_path / "b") in capsys.readouterr().err
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a", "b"]
