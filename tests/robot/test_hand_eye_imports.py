import json
import os
from pathlib import Path

import numpy as np
import pytest
from hand_eye_forms import (
    FORMS,
    PROGRAM,
    TO_CAMERA_LINK,
    TO_LINK,
    easy_handeye,
    matrix,
    python_launch,
    saved,
    spaced,
)

from cggt_robot.calibration.readings import choose_reading, readings_of
from cggt_robot.calibration.saved import read_transforms
from cggt_robot.cli import main
from policy_core import CggtError
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.io.cell_camera import aimed

FILES = Path(__file__).parents[1] / "fixtures/hand-eye"
POSE = Pose.from_xyzw((0.62, -0.71, 0.55), (0.883, 0.074094, -0.038756, -0.461864))
FRONT = aimed((1.1, 0.05, 0.5), (0.5, 0, 0))
CAMERAS = [
    FRONT,
    aimed((0.5, 0.02, 1.0), (0.5, 0.01, 0), roll_degrees=180),
    aimed((0.4, 0.7, 0.7), (0.5, 0, 0), roll_degrees=175),
    aimed((-0.1, -0.5, 0.4), (0.6, 0.1, 0), roll_degrees=50),
]
DATA = os.environ.get("CGGT_DATA")


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def assert_same(found, wanted):
    metres, degrees = found.distance_to(wanted)
    assert metres < 1e-4
    assert degrees < 0.01


@pytest.fixture
def calibrate(tmp_path, capsys):
    """Returns the camera that was written, if any, and all that was said."""

    def run(*arguments):
        out = tmp_path / "out.yaml"
        status = main(
            ["calibrate", "--robot=fr3", "--table-height=0", "--out", *map(str, (out, *arguments))]
        )
        assert out.exists() == (status == 0)
        camera = Cell.read(out).camera.pose if out.exists() else None
        out.unlink(missing_ok=True)
        return camera, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("file", sorted(FILES.iterdir()), ids=lambda file: file.name)
def test_each_labs_form_gives_the_one_pose(calibrate, file):
    camera, said = calibrate("--import-handeye", file)
    assert_same(camera, POSE)
    assert ("the base in the camera's" in said) == (file.stem == "inverted")
    assert ("though it is named 'camera_color_frame'" in said) == (file.stem == "misnamed_frame")


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("real", [False, True], ids=["invented", "real"])
def test_a_camera_on_any_side_is_read_in_every_form(cell, tmp_path, name, real):
    if real and not DATA:
        pytest.skip("CGGT_DATA names no folder with cameras.json")
    cameras = CAMERAS
    if real:
        matrices = np.array(json.loads(Path(DATA, "cameras.json").read_text()))
        cameras = [Pose.from_xyzw(m[:3, 3], Pose(rotation=m[:3, :3]).xyzw) for m in matrices]
    for camera in cameras:
        readings = readings_of(read_transforms(write(tmp_path / name, FORMS[name](camera))))
        assert_same(choose_reading(readings, cell.workspace).camera, camera)


def test_a_command_can_be_given_in_place_of_a_file(calibrate):
    line = f"ros2 run tf2_ros {PROGRAM} {spaced(POSE.position, POSE.xyzw)} fr3_link0 camera"
    assert_same(calibrate("--import-handeye", line)[0], POSE)


def test_a_bare_matrix_may_be_a_link_frames(calibrate, tmp_path):
    file = write(tmp_path / "a.txt", saved(np.savetxt, matrix(POSE @ TO_LINK)))
    assert_same(calibrate("--import-handeye", file)[0], POSE)


def test_a_quaternion_of_unstated_order_is_tried_both_ways(calibrate, tmp_path):
    for order in ("xyzw", "wxyz"):
        values = {"position": POSE.position.tolist(), "rotation": getattr(POSE, order).tolist()}
        camera, said = calibrate("--import-handeye", write(tmp_path / "a.json", json.dumps(values)))
        assert_same(camera, POSE)
        assert f"the quaternion as {order}" in said


AWAY = aimed((1.1, 0, 0.5), (2, 0, 0.4))
REFUSED = [
    ("identity.txt", saved(np.savetxt, np.eye(4)), "inside the robot's base"),
    ("away.yaml", easy_handeye(AWAY), "in no reading"),
    ("world.yaml", easy_handeye(POSE, parent="world"), "add --base-frame world"),
    ("turned.sh", f"{PROGRAM} 0 0 1 0 0 0 camera world", "add --base-frame world"),
    ("hand.yaml", easy_handeye(POSE, parent="fr3_hand"), "moves with the arm"),
    ("on_hand.yaml", easy_handeye(POSE).replace("false", "true"), "line 2: cggt needs a fixed"),
    ("marker.yaml", easy_handeye(POSE, "marker"), "'marker' is not a camera's"),
    ("mirrored.txt", saved(np.savetxt, matrix(POSE) * (1, -1, 1, 1)), "not a rotation"),
    ("centimetres.txt", saved(np.savetxt, matrix(POSE, 100)), "units: mm"),
    ("nan.txt", saved(np.savetxt, matrix(POSE, np.nan)), "'nan' in place of a number"),
    ("no_y.yaml", easy_handeye(POSE).replace("  y: -0.71\n", ""), "y needs a number"),
    ("short.txt", "1 0 0\n0 1 0\n0 0 1\n", "holds no transform"),
    ("empty.json", "", "holds no transform"),
    ("cut.json", json.dumps(matrix(POSE).tolist())[:-9], "line 1: not valid"),
    ("cut.launch", "<launch>\n<node args='1'\n</launch>", "not valid XML"),
    ("objects.npy", saved(np.save, np.array({"T": 1})), "pickled objects"),
    ("large.npz", saved(np.savez_compressed, T=np.zeros(10**6)), "larger than the limit"),
    ("computed.launch.py", python_launch("arguments=[measure()]"), "line 3: measure() has a"),
    ("twice.launch.py", python_launch("arguments=a", "a = []\na += [1]"), "only when the file"),
    ("degrees.sh", f"{PROGRAM} 1 0 0.5 90 0 -120 base camera", "look like degrees"),
    ("short.sh", f"{PROGRAM} 1 0 0.5 0 0 base camera", "expected x y z"),
    ("typo.sh", f"{PROGRAM} --x 1 --child-frame camera", "Did you mean '--child-frame-id'"),
    ("variable.sh", f"{PROGRAM} $X 0 0.5 0 0 0 base camera", "x is '$X'"),
]


@pytest.mark.parametrize(("name", "content", "cause"), REFUSED, ids=[row[0] for row in REFUSED])
def test_a_refusal_names_the_cause_and_writes_nothing(calibrate, tmp_path, name, content, cause):
    camera, said = calibrate("--import-handeye", write(tmp_path / name, content))
    assert camera is None
    assert cause in said


def test_a_wrist_cameras_matrix_is_named(calibrate):
    camera, said = calibrate("--import-handeye", FILES.parent / "calibration/wrist_matrix.txt")
    assert camera is None
    assert "this looks like a camera on the hand" in said


@pytest.mark.parametrize("name", FORMS)
def test_a_wrist_camera_is_refused_in_every_form_though_it_would_face_the_table(
    cell, tmp_path, name
):
    on_a_bracket = aimed((0.1, 0.05, 0.22), (0.55, 0, 0.1))
    readings = readings_of(read_transforms(write(tmp_path / name, FORMS[name](on_a_bracket))))
    with pytest.raises(CggtError, match="this looks like a camera on the hand"):
        choose_reading(readings, cell.workspace)


def test_a_fixed_camera_beside_the_base_is_taken_when_the_user_vouches_for_it(calibrate, tmp_path):
    beside = aimed((0.15, 0.2, 0.12), (0.55, 0, 0.1))
    file = write(tmp_path / "a.yaml", easy_handeye(beside))
    assert_same(calibrate("--import-handeye", file, "--reading", 1)[0], beside)


def test_another_name_for_the_base_is_taken_when_the_user_vouches_for_it(calibrate, tmp_path):
    file = write(tmp_path / "a.yaml", easy_handeye(POSE, parent="world"))
    assert_same(calibrate("--import-handeye", file, "--base-frame", "world")[0], POSE)


def test_two_cameras_are_listed_and_the_user_chooses(calibrate, tmp_path):
    both = {"left": matrix(POSE).tolist(), "front": matrix(FRONT).tolist()}
    file = write(tmp_path / "a.json", json.dumps(both))
    camera, said = calibrate("--import-handeye", file)
    assert camera is None
    assert f"3. {file}, front as the camera's optical frame in the base frame" in said
    assert_same(calibrate("--import-handeye", file, "--reading", 3)[0], FRONT)
    assert "does not look" in calibrate("--import-handeye", file, "--reading", 2)[1]


def test_a_pose_that_is_nearly_its_own_inverse_needs_named_frames(calibrate, tmp_path):
    overhead = aimed((0.5, 0.02, 1.0), (0.5, 0.01, 0))
    camera, said = calibrate(
        "--import-handeye", write(tmp_path / "a.npy", saved(np.save, matrix(overhead)))
    )
    assert camera is None
    assert "in doubt" in said
    camera, said = calibrate("--import-handeye", write(tmp_path / "a.yaml", easy_handeye(overhead)))
    assert_same(camera, overhead)
    assert "So would one at (0.500, -0.010, 1.000): --reading" in said


def test_a_reading_that_faces_the_table_by_chance_is_not_believed(calibrate, tmp_path, cell):
    link = cell.camera.pose @ TO_CAMERA_LINK
    shoulder = aimed((-0.3, 0.1, 1.0), (0.55, 0, 0))
    for pose, frame in ((link.inverse(), "camera_link"), (shoulder, "camera_optical_frame")):
        file = write(tmp_path / "a.yaml", easy_handeye(pose, frame))
        assert "in doubt" in calibrate("--import-handeye", file)[1]
    assert_same(calibrate("--import-handeye", file, "--reading", 1)[0], shoulder)


def test_a_camera_is_typed_as_a_position_and_a_point_to_look_at(calibrate, cell):
    camera, said = calibrate("--camera-at", 1.03, 0, 0.48, "--look-at", 0.54, 0, 0.09)
    assert_same(camera, cell.camera.pose)
    assert "Lift fits this cell" in said
    overhead = ("--camera-at", 0.5, 0, 1, "--look-at", 0.5, 0, 0)
    assert calibrate(*overhead)[0].rotation[:, 0] == pytest.approx([0, 1, 0], abs=1e-5)
    rolled = calibrate(*overhead, "--roll", 90)[0]
    assert rolled.rotation[:, 0] == pytest.approx([1, 0, 0], abs=1e-5)
    assert "degrees away" in calibrate("--camera-at", 1, 0, 0.5, "--look-at", 2, 0, 0)[1]
    assert "camera's position" in calibrate("--camera-at", 1, 0, 0.5, "--look-at", 1, 0, 0.5)[1]
    assert "--camera-at needs --look-at" in calibrate("--camera-at", 1, 0, 0.5)[1]
