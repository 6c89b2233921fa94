import codecs
import re
from pathlib import Path

import numpy as np
import pytest

from policy_core import CggtError
from policy_core.geometry.pose import Pose
from policy_core.intervals import wilson_interval
from policy_core.io.cell import Cell, CellCamera
from policy_core.runtime.parts import check_fits

EXAMPLE = Path(__file__).parents[2] / "calibration/example.yaml"
TEXT = EXAMPLE.read_text()


def read(tmp_path, content):
    path = tmp_path / "célula nueva.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Cell.read(path)


def test_the_example_is_the_cell_of_the_shipped_checkpoint(cell, tmp_path):
    cell.write(tmp_path / "cell.yaml")
    assert Cell.read(EXAMPLE) == Cell.read(tmp_path / "cell.yaml") == cell


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n  ", "\n\t"),
        TEXT.upper(),
        TEXT.replace("0.019", "19e-3").replace("table_height: 0.0", "Table-Height: '0'"),
    ],
    ids=["bom", "utf-16", "crlf", "tabs", "upper case", "numbers"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, cell, content):
    assert read(tmp_path, content) == cell


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT.replace("max_speed", "max_sped"), "Did you mean 'max_speed'"),
        (TEXT.replace("table_height: 0.0", "table_height: -112"), "millimetres"),
        (TEXT.replace("table_height: 0.0", "table_height: .nan"), "table_height"),
        (re.sub(r"quaternion_xyzw: .*", "quaternion_xyzw: [1, 1, 0, 0]", TEXT), "length 1"),
        (TEXT.replace("format_version: 3", "format_version: 4"), "newer"),
        (TEXT.replace("max_force: 25.0", "max_force: 45"), "less than dynamics.reflex_force"),
        (TEXT.replace("grasp_force: 30", "grasp_force: 15"), "cannot grip more gently"),
        (TEXT.replace("extra_length: 0.0", "extra_length: 30"), "extra_length"),
        (TEXT + "robot: panda\n", r"line \d+: 'robot' is set twice"),
        ("a: [1\nb: 2", "line 2"),
        ("a: " + "[" * 5000, "nested deeper"),
        ("#" * 300_000, "larger than"),
        ("a: &x [1]\nb: *x", "aliases"),
        ("", "empty"),
    ],
    ids=lambda value: value[:16],
)
def test_a_wrong_file_names_the_cause(tmp_path, content, cause):
    with pytest.raises(CggtError, match=cause):
        read(tmp_path, content)


def moved(cell, shift, turn):
    return cell.model_copy(
        update={"camera": CellCamera.at(cell.camera.pose @ Pose.from_rotvec(shift, turn))}
    )


def test_a_checkpoint_for_another_cell_is_refused_with_the_difference(spec, cell):
    check_fits(moved(cell, (0.01, 0, 0), (0, 0.01, 0)), spec)
    with pytest.raises(CggtError, match=r"50 mm and 0\.0 degrees"):
        check_fits(moved(cell, (0.05, 0, 0), (0, 0, 0)), spec)
    with pytest.raises(CggtError, match=r"0 mm and 5\.0 degrees"):
        check_fits(moved(cell, (0, 0, 0), (np.radians(5), 0, 0)), spec)
    with pytest.raises(CggtError, match="200 mm above the table"):
        check_fits(Cell.trained_for(spec, -0.2), spec)


def test_the_world_frame_puts_robosuites_base_and_table_on_the_cells(spec):
    world = Cell.trained_for(spec, -0.112).world_in_base(spec.mounting)
    assert world.apply((-0.56, 0, 0.912)) == pytest.approx([0, 0, 0])


def test_wilson_interval_matches_a_published_value():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe, 1998
