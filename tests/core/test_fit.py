import re
from pathlib import Path

import pytest

from policy_core import CggtError
from policy_core.io.cell import Cell, Workspace
from policy_core.io.checkpoint import Checkpoint
from policy_core.runtime.parts import check_fits

RELEASED = Path(__file__).parents[1] / "fixtures/cell-1.yaml"


def boxed(cell, low, high):
    return cell.model_copy(update={"workspace": Workspace(low=low, high=high)})


def test_a_workspace_that_cuts_into_the_checkpoints_is_refused_with_the_difference(spec, cell):
    check_fits(boxed(cell, (0.3, -0.3, 0.019), (0.69, 0.3, 0.4)), spec)
    with pytest.raises(CggtError, match=r"200 mm at high x\..*high: \[0.7, 0.15, 0.25\]"):
        check_fits(boxed(cell, (0.3, -0.15, 0), (0.5, 0.15, 0.25)), spec)
    with pytest.raises(CggtError, match="50 mm at low z"):
        check_fits(
            boxed(Cell.trained_for(spec, -0.05), cell.workspace.low, (0.7, 0.15, 0.25)), spec
        )


@pytest.mark.parametrize("task", ["Lift", "Stack"])
def test_a_released_cell_still_fits(task):
    check_fits(Cell.read(RELEASED), Checkpoint.read(task).spec)


@pytest.mark.parametrize("height", [-0.011, 0.011])
def test_a_table_that_depth_reads_a_centimetre_off_fits(spec, cell, height):
    check_fits(cell.model_copy(update={"table_height": height}), spec)


def aimed_cell(tmp_path, aim):
    (file := tmp_path / "cell.yaml").write_text(
        re.sub("quaternion_xyzw.*", aim, RELEASED.read_text())
    )
    return Cell.read(file)


def test_a_cell_file_may_give_a_point_to_look_at(tmp_path, cell):
    typed = aimed_cell(tmp_path, "look_at: [0.54, 0, 0.09]")
    assert typed.camera.pose.distance_to(cell.camera.pose) == pytest.approx((0, 0), abs=1e-3)
    typed.write(tmp_path / "again.yaml")
    assert "look_at" not in (tmp_path / "again.yaml").read_text()
    assert Cell.read(tmp_path / "again.yaml") == typed
    flipped = aimed_cell(tmp_path, "look_at: [0.54, 0, 0.09]\n  roll_degrees: 180")
    assert flipped.camera.pose.rotation == pytest.approx(
        cell.camera.pose.rotation * (-1, -1, 1), abs=1e-5
    )


@pytest.mark.parametrize(
    ("aim", "cause"),
    [
        ("look_at: [540, 0, 90]", "line 6: camera.look_at.0: .*millimetres"),
        ("lookat: [0.5, 0, 0]", "Did you mean 'look_at'"),
        ("look_at: [1.03, 0, 0.48]", "camera's position"),
        ("look_at: [0.5, 0, 0]\n  quaternion_xyzw: [0, 0, 0, 1]", "not both"),
    ],
)
def test_a_wrong_aim_names_the_cause(tmp_path, aim, cause):
    with pytest.raises(CggtError, match=cause):
        aimed_cell(tmp_path, aim)
