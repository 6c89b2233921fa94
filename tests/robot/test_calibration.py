import itertools
import os
from pathlib import Path

import numpy as np
import pytest

from benchmarks.real_calibration import measure_tables, measure_views
from cggt_robot.calibration.board import Board
from cggt_robot.calibration.hand_eye import View, solve
from cggt_robot.calibration.procedure import Procedure, directions
from cggt_robot.calibration.readings import readings_of
from cggt_robot.calibration.saved import read_transforms
from cggt_robot.calibration.table import fit_table
from cggt_robot.cli import main
from cggt_robot.commands import checks
from cggt_sim.board_rig import BoardRig
from policy_core import CggtError
from policy_core.geometry.camera import D435I_COLOUR
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.runtime.parts import check_fits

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
DATA = os.environ.get("CGGT_DATA")
needs_data = pytest.mark.skipif(not DATA, reason="CGGT_DATA names no folder of real recordings")


def views(rig, count):
    seen = [rig.sample() for _ in range(count)]
    return [View(each.grip, Board().find(each.rgb, each.lens, each.distortion)) for each in seen]


def test_the_dialogue_guides_the_camera_into_place_and_measures_it(spec):
    wanted = Cell.trained_for(spec, -0.03).camera.pose
    rig, said = BoardRig(wanted @ Pose(np.array([0.06, 0, 0])), np.random.default_rng(0), -0.03), []
    takes = itertools.cycle(["", "done", "drop 9", "drop 1", *[""] * 12, "done"])

    def ask(question):
        if "measures again" in question:
            rig.camera = wanted @ Pose(np.array([0.002, 0, 0]))
        return next(takes) if "views" in question else ""

    workspace = Cell.trained_for(spec, -0.03).workspace
    cell = Procedure(spec, Board(), rig.sample, ask, said.append, -0.03, workspace).run()
    metres, degrees = cell.camera.pose.distance_to(rig.camera)
    assert metres < 0.003
    assert degrees < 0.5
    assert cell.table_height == -0.03
    seen = [float(line.split()[4]) for line in said if "The table is at" in line]
    assert seen == pytest.approx([-30, -30], abs=2)
    assert cell.camera.intrinsics.matrix == pytest.approx(
        Cell.trained_for(spec).camera.intrinsics.matrix, abs=0.01
    )
    check_fits(cell, spec)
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


def test_the_dialogue_outlives_a_silent_camera_and_says_which_views_it_left_out(spec, cell):
    rig, said, count = BoardRig(cell.camera.pose, np.random.default_rng(2)), [], itertools.count(1)
    errors = {3: Pose(np.array([0.01, 0, 0])), 7: Pose.from_rotvec((0, 0, 0), (0, 0, 1.5))}
    answers = iter([*[""] * 14, "dnoe", "done", "ten", ""])

    def sample():
        seen, number = rig.sample(), next(count)
        if number == 9:
            raise CggtError("gave up waiting for the camera")
        return seen._replace(grip=seen.grip @ errors.get(number, Pose()))

    found = Procedure(
        spec, Board(), sample, lambda _: next(answers), said.append, 0.01, cell.workspace
    ).run()
    assert found.camera.pose.distance_to(rig.camera)[0] < 0.003
    assert found.table_height == 0.01
    for words in ("out view 3", "out view 7", "over 11 views", "gave up", "'dnoe'", "'ten'"):
        assert any(words in line for line in said)


def test_a_board_that_slipped_halfway_is_not_taken_for_outliers(cell):
    rig = BoardRig(cell.camera.pose, np.random.default_rng(3))
    seen, slip = views(rig, 12), Pose(np.array([0.015, 0, 0]))
    with pytest.raises(CggtError, match="slipped"):
        solve(seen[:6] + [View(grip @ slip, corners) for grip, corners in seen[6:]], rig.lens)


def table_depth(camera, height):
    return (height - camera.position[2]) / (D435I_COLOUR.rays() @ camera.rotation[2])


@pytest.mark.parametrize("degrees", [0, 2, 5])
def test_the_table_is_found_under_clutter_and_at_a_real_cameras_tilt(cell, degrees):
    camera = cell.camera.pose
    depth = table_depth(camera, -0.01) + np.random.default_rng(0).normal(0, 0.003, (240, 424))
    depth[:, 130:240] = table_depth(camera, 0.04)[:, 130:240]  # A box hides most of it.
    centre = Pose(np.array([0.545, 0, -0.01]))
    tilted = centre @ Pose.from_rotvec((0, 0, 0), (np.radians(degrees), 0, 0)) @ centre.inverse()
    if degrees > 3:
        with pytest.raises(CggtError, match=r"tilted by 5\."):
            fit_table(depth, D435I_COLOUR, tilted @ camera, cell.workspace)
    else:
        table = fit_table(depth, D435I_COLOUR, tilted @ camera, cell.workspace)
        assert table.height == pytest.approx(-0.01, abs=0.001)
        assert table.tilt_degrees == pytest.approx(degrees, abs=0.4)


def two_desks(camera, edge, drop):
    """The table ends at x = edge, and a lower desk goes on behind it. Depth rounds the step off."""
    table, desk = table_depth(camera, 0), table_depth(camera, -drop)
    x = camera.apply(D435I_COLOUR.rays() * table[..., None])[..., 0]
    on_desk = np.clip((edge - x) / 0.03, 0, 1)
    noise = np.random.default_rng(0).normal(0, 0.004, table.shape)
    return table + on_desk * (desk - table) + noise


@pytest.mark.parametrize("drop", [0.02, 0.03, 0.1, 0.7])
@pytest.mark.parametrize("edge", [0.45, 0.55, 0.6])
def test_a_lower_desk_behind_the_table_is_neither_the_table_nor_a_tilt(cell, edge, drop):
    camera = cell.camera.pose
    table = fit_table(two_desks(camera, edge, drop), D435I_COLOUR, camera, cell.workspace)
    assert table.height == pytest.approx(0, abs=0.002)
    assert table.tilt_degrees < 0.5


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        (np.zeros((240, 424)), "too little of the table"),
        (np.full((240, 424), 0.6), "too little of the workspace is level"),
        (np.random.default_rng(0).uniform(0.3, 0.9, (240, 424)), "too little of the workspace"),
    ],
    ids=["covered", "wall", "noise"],
)
def test_a_frame_without_a_table_is_refused(cell, depth, cause):
    with pytest.raises(CggtError, match=cause):
        fit_table(depth, D435I_COLOUR, cell.camera.pose, cell.workspace)


def test_the_doctor_finds_the_table_and_says_when_the_cell_file_has_it_wrong(cell):
    def check(depth):
        return checks.check_table(cell, depth, D435I_COLOUR)

    camera = cell.camera.pose
    assert check(two_desks(camera, 0.55, 0.03)).passed
    assert check(table_depth(camera, 0.011)).passed  # A real camera's error.
    for height, words in ((0.02, "20 mm above"), (-0.04, "40 mm below")):
        finding = check(table_depth(camera, height))
        assert finding.passed is False
        assert words in finding.found
    assert "not aligned" in check(np.ones((480, 848))).found


def test_the_dialogue_refuses_a_stated_height_that_lies_inside_the_table(spec, cell):
    rig, said = BoardRig(cell.camera.pose, np.random.default_rng(4), 0.02), []
    answers = iter([*[""] * 12, "done", "", "0.02", "keep"])
    procedure = Procedure(
        spec, Board(), rig.sample, lambda _: next(answers), said.append, 0, cell.workspace
    )
    assert procedure.run().table_height == 0.02
    assert any("mm above its stated height of 0 m" in line for line in said)


TYPED = "--camera-at 1.03 0 0.48 --look-at 0.54 0 0.09"


@pytest.mark.parametrize("way", ["", TYPED, "--import-handeye lab.calib"])
@pytest.mark.parametrize(
    ("given", "missing"), [("--robot panda", "--table-height"), ("--table-height 0", "--robot")]
)
def test_neither_the_robot_nor_the_table_is_guessed(tmp_path, capsys, way, given, missing):
    out = tmp_path / "cell.yaml"
    assert main(["calibrate", *way.split(), *given.split(), "--out", str(out)]) == 1
    assert capsys.readouterr().err.startswith(f"error: {missing} is needed")
    assert not out.exists()


def test_a_panda_stays_a_panda_when_it_is_calibrated_again(tmp_path):
    out = tmp_path / "cell.yaml"
    arguments = ["calibrate", *TYPED.split(), "--table-height", "0", "--out", str(out)]
    for more in (["--robot", "Panda"], ["--replace"]):
        assert main(arguments + more) == 0
        assert Cell.read(out).robot == "panda"


@needs_data
def test_real_views_solve_without_their_outlier():
    found = measure_views(Path(DATA, "hand-eye/views"), sets=0)
    assert (found["views"], list(found["left_out"])) == (35, [33])
    assert np.less(found["mm_and_degrees"], (15, 1)).all()


@needs_data
def test_real_tables_are_found():
    heights = np.array(list(measure_tables(Path(DATA, "frames")).values()))[..., 0]
    assert np.abs(heights).max() < 3


def test_replacing_moves_the_workspace_with_the_table(cell, tmp_path, capsys):
    out, wider = tmp_path / "cell.yaml", cell.workspace.model_copy(update={"high": (0.8, 0.2, 0.3)})
    cell.model_copy(update={"workspace": wider}).write(out)
    typed = "--camera-at 1.03 0 0.42 --look-at 0.54 0 0.03 --table-height -0.06 --replace"
    assert main(["calibrate", *typed.split(), "--out", str(out)]) == 0
    box = Cell.read(out).workspace
    assert (box.low, box.high) == ((0.39, -0.15, -0.06), (0.8, 0.2, 0.24))
    said = capsys.readouterr().out
    assert "moved by -60 mm" in said
    assert "Lift fits this cell" in said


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
    ahead_and_right = readings_of(read_transforms(path))[0].camera.apply((0.1, 0, 1))
    assert ahead_and_right == pytest.approx([2, -0.085, 0.5])
    path.write_text(HAND_EYE.format(1, 0, 0.5, 0, 0, 0, 1, kind="eye_in_hand", frame="camera_link"))
    with pytest.raises(CggtError, match="fixed camera"):
        readings_of(read_transforms(path))


def test_the_board_prints_on_a4(tmp_path):
    assert main(["calibrate", "--print-board", str(tmp_path / "board.pdf")]) == 0
    assert b"/MediaBox [ 0 0 841.8" in (tmp_path / "board.pdf").read_bytes()
