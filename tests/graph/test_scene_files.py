"""Scene files, as people write them and as they get them wrong."""

from pathlib import Path

import numpy as np
import pytest

from cggt_sim.cli import main as demo
from cggt_sim.scene_file import SceneFile

KITTING = Path(__file__).parents[2] / "examples/kitting.yaml"
TABLE = np.array([0.56, 0, 0])
BLOCK = "objects:\n  - {shape: 'box:40x40x40', at: [0.5, 0]}\n"


def test_objects_stand_where_the_file_says_however_it_was_saved(tmp_path):
    text = KITTING.read_text().replace("objects", "Objects").replace("fruit", "FRUIT")
    saved = tmp_path / "scene.yaml"
    saved.write_bytes(("\ufeff" + text.replace("0.05]", "5e-2]")).replace("\n", "\r\n").encode())
    for file in (KITTING, saved, Path(__file__).parents[1] / "fixtures/scene-1.yaml"):
        laid = SceneFile(file).laid(TABLE)
        corners = [pose.apply(item.vertices) for item, pose in laid]
        middles = np.array([(each.min(0) + each.max(0)) / 2 for each in corners])
        wanted = [(0.42, 0.05), (0.55, 0.08), (0.47, 0.19), (0.52, -0.16)]
        assert middles[:, :2] == pytest.approx(np.array(wanted), abs=0.002)
        assert np.ptp(corners[-1], axis=0) == pytest.approx((0.3, 0.2, 0.03), abs=0.001)


def test_an_object_may_stand_on_another_and_has_its_own_mass(tmp_path):
    file = tmp_path / "scene.yaml"
    file.write_text(BLOCK + "  - {shape: 'box:20x20x20', at: [0.5, 0, 0.04], mass: 0.08}\n")
    item, pose = SceneFile(file).laid(TABLE)[1]
    assert (pose.position[2], item.density(0)) == pytest.approx((0.04, 10_000))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (BLOCK + "trey: {}", "Did you mean 'tray'"),
        (BLOCK.replace("at:", "att:"), "Did you mean 'at'"),
        (BLOCK.replace("'box:40x40x40'", "mugg"), "line 2: unknown shape 'mugg'"),
        (BLOCK.replace("box:40x40x40", "part.stl"), "part.stl"),
        (BLOCK.replace("0.5, 0", "500, 0"), "at"),
        (BLOCK.replace("0.5, 0", "1.5, 0"), "off the table"),
        (BLOCK + BLOCK.removeprefix("objects:\n"), "objects 1 and 2 overlap"),
        (BLOCK + "camera: {at: [1, 0, 1], look_at: [1, 0, 1]}", "camera's position"),
        (BLOCK + "format_version: 2", "Upgrade"),
    ],
)
def test_a_mistake_is_named_before_any_node_starts(text, cause, tmp_path, capsys):
    (file := tmp_path / "scene.yaml").write_text(text)
    assert demo(["--checkpoint", "Pick", "--scene", str(file), "--out", str(tmp_path)]) == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "logs").exists()
