import itertools

import numpy as np
import pytest

from cggt_robot.calibration.board import Board
from cggt_robot.calibration.hand_eye import View, solve
from cggt_robot.calibration.imports import read_easy_handeye
from cggt_robot.calibration.procedure import Procedure, directions
from cggt_robot.cli import main
from cggt_sim.board_rig import BoardRig
from policy_core import CggtError
from policy_core.cell import Cell
from policy_core.geometry import Pose

HAND_EYE = """
parameters:
  name: lab
  calibration_type: {kind}
  robot_base_frame: fr3_link0
  tracking_base_frame: {frame}
transform:
  translation: {{x: {0}, y: {1}, z: {2}}}
  rotation: {{x: {3}, y: {4}, z: {5}, w: {6}}}
"""
CAMERA_INFO = """
image_width: 1280
image_height: 720
camera_name: colour
camera_matrix: {rows: 3, cols: 3, data: [915, 0, 639.5, 0, 912, 359.5, 0, 0, 1]}
"""


def views(rig, count):
    seen = [rig.look() for _ in range(count)]
    return [View(each.grip, Board().find(each.rgb, each.lens, each.distortion)) for each in seen]


def test_the_dialogue_guides_the_camera_into_place_and_measures_it(spec):
    wanted = Cell.trained_for(spec, -0.03).camera.pose
    rig, said = BoardRig(wanted @ Pose(np.array([0.06, 0, 0])), np.random.default_rng(0), -0.03), []
    takes = itertools.cycle(["", "done", "drop 9", "drop 1", *[""] * 12, "done"])

    def ask(question):
        if "measures again" in question:
            rig.camera = wanted @ Pose(np.array([0.002, 0, 0]))
        return next(takes) if "views" in question else ""

    cell = Procedure(spec, Board(), rig.look, ask, said.append).run()
    metres, degrees = cell.camera.pose.distance_to(rig.camera)
    assert metres < 0.003
    assert degrees < 0.5
    assert cell.table_height == pytest.approx(-0.03, abs=0.002)
    assert cell.camera.intrinsics.matrix == pytest.approx(
        Cell.trained_for(spec).camera.intrinsics.matrix, abs=0.01
    )
    cell.check_fits(spec)
    for words in ("too few", "Residuals over 12 views", "mm left", "The table is at"):
        assert any(words in line for line in said)


def test_directions_are_those_of_someone_behind_the_camera():
    wanted = Pose.from_rotvec((0.02, -0.01, 0.03), np.radians([0, 4, 0]))
    assert "20 mm right, 10 mm up, 30 mm forward" in directions(Pose(), wanted)
    assert "pan right 4.0" in directions(Pose(), wanted)


def test_degenerate_and_slipped_views_are_refused(cell):
    rig = BoardRig(cell.camera.pose, np.random.default_rng(1))
    slipped = views(rig, 10)
    slipped[4] = View(slipped[4].grip @ Pose(np.array([0.01, 0, 0])), slipped[4].corners)
    with pytest.raises(CggtError, match=r"view 5 .* slipped"):
        solve(slipped, rig.lens)
    rig.tilt[:2] = 0
    with pytest.raises(CggtError, match="degenerate"):
        solve(views(rig, 10), rig.lens)
    with pytest.raises(CggtError, match="sees 0 of"):
        Board().find(np.zeros((720, 1280, 3), "u1"), rig.lens, np.zeros(5))


def test_importing_keeps_the_limits_of_the_file_that_it_replaces(cell, tmp_path, capsys):
    numbers = (*cell.camera.position, *cell.camera.quaternion_xyzw)
    (tmp_path / "a.calib").write_text(
        HAND_EYE.format(*numbers, kind="eye_on_base", frame="camera_color_optical_frame")
    )
    (tmp_path / "info.yaml").write_text(CAMERA_INFO)
    out = tmp_path / "cell.yaml"
    cell.model_copy(update={"limits": cell.limits.model_copy(update={"max_speed": 0.05})}).write(
        out
    )
    files = [
        "--import-handeye",
        tmp_path / "a.calib",
        "--import-camera-info",
        tmp_path / "info.yaml",
        "--out",
        out,
    ]
    arguments = ["calibrate", *map(str, files), "--table-height", "0"]
    assert main(arguments) == 1
    assert main([*arguments, "--replace"]) == 0
    assert "Lift fits this cell" in capsys.readouterr().out
    imported = Cell.read(out)
    assert imported.camera.pose.distance_to(cell.camera.pose) == pytest.approx((0, 0), abs=1e-3)
    assert imported.camera.intrinsics.matrix[:2].tolist() == [[305, 0, 211.5], [0, 304, 119.5]]
    assert imported.limits.max_speed == 0.05


def test_camera_link_is_turned_into_the_optical_frame(tmp_path):
    path = tmp_path / "a.calib"
    path.write_text(HAND_EYE.format(1, 0, 0.5, 0, 0, 0, 1, kind="eye_on_base", frame="camera_link"))
    ahead_and_right = read_easy_handeye(path).apply((0.1, 0, 1))
    assert ahead_and_right == pytest.approx([2, -0.085, 0.5])
    path.write_text(HAND_EYE.format(1, 0, 0.5, 0, 0, 0, 1, kind="eye_in_hand", frame="camera_link"))
    with pytest.raises(CggtError, match="fixed camera"):
        read_easy_handeye(path)


def test_the_board_prints_on_a4(tmp_path):
    assert main(["calibrate", "--print-board", str(tmp_path / "board.pdf")]) == 0
    assert b"/MediaBox [ 0 0 841.8" in (tmp_path / "board.pdf").read_bytes()
