"""`cggt-robot replay` on bags that cggt did not record, and on those with several selections."""

import csv
from types import SimpleNamespace as Of

import numpy as np
import pytest
from bag_builder import CUBE, Builder, new, picture

from cggt_robot.cli import main
from policy_core.geometry.camera import D435I_COLOUR
from policy_core.geometry.kinematics import grip_in_base
from policy_core.io.cell_camera import aimed
from policy_core.pick.request import Request
from policy_core.recordings.arm import RecordedArm
from policy_core.recordings.camera import RecordedCamera
from policy_core.recordings.selections import Selections
from policy_core.sensing import topics

OTHER = np.array([0.5, 0.1, 0.02])
JOINTS = [0, -0.24, 0, -1.98, 0, 1.74, 0.785]


def write(path, camera, cameras=(topics.CAMERA_NODE,), each=lambda bag: None, steps=10, **options):
    images = picture(camera, [(CUBE, 0.02), (OTHER, 0.02)], D435I_COLOUR)
    with Builder(path) as bag:
        for bag.step in range(steps):
            for number, name in enumerate(cameras):
                bag.frame(images[0], images[1] + number, name, lens=D435I_COLOUR, **options)
            each(bag)
    return path


def replay(bag, *flags):
    out = bag.with_name("out")
    return main(["replay", str(bag), "--checkpoint", "Pick", "--out", str(out), *map(str, flags)])


def table(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def test_a_bag_with_only_a_camera_shows_its_objects_and_their_grasps(tmp_path):
    camera = aimed((0.8, 0.45, 0.5), (0.5, 0, 0), 8)
    bag = write(tmp_path / "bag", camera, ["lab/d405"], colour="image_rect_raw")
    assert replay(bag) == 0
    rows = table(tmp_path / "out/objects.csv")
    middles, grasps = (
        np.array([[float(row[kind + axis]) for axis in "xyz"] for row in rows])
        for kind in ("", "grasp_")
    )
    assert middles[:, 2] == pytest.approx([0.02, 0.02], abs=0.004)
    assert np.linalg.norm(middles[0] - middles[1]) == pytest.approx(0.117, abs=0.008)
    assert np.abs(grasps - middles).max() < 0.025
    assert (tmp_path / "out/objects.png").stat().st_size


def test_two_cameras_are_both_named_and_one_can_be_chosen(tmp_path, cell, capsys):
    bag = write(tmp_path / "bag", cell.camera.pose, ["wrist/camera/camera", "front/camera/camera"])
    assert replay(bag) == 1
    error = capsys.readouterr().err
    assert all(word in error for word in ("/wrist/", "/front/", "--camera"))
    wrist, front = (next(RecordedCamera(bag, name).frames(False)) for name in ("wrist", "front"))
    assert front.depth - wrist.depth == pytest.approx(0.001, abs=1e-5)


def test_a_bag_that_was_never_closed_is_read_as_far_as_it_goes(tmp_path, cell):
    bag = write(tmp_path / "bag", cell.camera.pose)
    (bag / "metadata.yaml").unlink()
    [file] = bag.glob("*.mcap")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    for path in (bag, file):
        assert 4 <= len(list(RecordedCamera(path).frames(False))) < 10


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"#ROSBAG V2.0\n", "rosbags-convert --src"),
        (b"#ROSBAG V2.0\ntopic=/device_0/sensor_0/Depth_0", "align_depth.enable:=true"),
        (b"notes", "not a readable ROS 2 bag"),
    ],
)
def test_another_format_is_named_with_the_next_step(tmp_path, capsys, content, advice):
    (bag := tmp_path / "old.bag").write_bytes(content)
    assert replay(bag) == 1
    assert advice in capsys.readouterr().err


def test_the_hand_is_found_from_any_frankas_joints(tmp_path, cell):
    def joints(bag):
        bag.joints([f"fr3_joint{n}" for n in range(7, 0, -1)], JOINTS[::-1])
        bag.joints(["fr3_finger_joint1", "fr3_finger_joint2"], [0.01] * 2, "gripper/joint_states")

    state = RecordedArm(write(tmp_path / "bag", cell.camera.pose, each=joints)).at(1_200_000_000)
    assert state.grip_pose.distance_to(grip_in_base(np.array(JOINTS))) == pytest.approx(
        (0, 0), abs=1e-5
    )
    assert state.finger_gap == pytest.approx(0.02)
    assert not RecordedArm(write(tmp_path / "bare", cell.camera.pose, steps=1)).is_recorded


def test_each_selection_is_followed(tmp_path, cell):
    def selections(bag):
        request = Request.of(CUBE if bag.step < 10 else OTHER).model_dump_json()
        bag.status("policy", topics.POLICY_STATUS, request=request, is_running=False)

    cell.write(file := tmp_path / "cell.yaml")
    bag = write(tmp_path / "bag", cell.camera.pose, each=selections, steps=20)
    assert replay(bag, "--cell", file) == 0
    rows = table(tmp_path / "out/steps.csv")
    assert [float(rows[n]["y_target"]) for n in (9, 19)] == pytest.approx([0, 0.1], abs=0.02)


def test_the_first_releases_selections_are_found_from_its_concepts(tmp_path, monkeypatch):
    def record(step, at):
        bag.step, pose = step, Of(position=new("geometry_msgs/Point", x=at[0], y=at[1], z=at[2]))
        markers = [Of(ns=name, pose=pose, header=bag.header()) for name in ("target", "place")]
        return Of(message=lambda: Of(markers=markers))

    bag, points = Builder(tmp_path / "bag"), [CUBE, CUBE + 0.01, CUBE + 0.02, OTHER, OTHER]
    found = {topics.CONCEPTS: [record(*each) for each in enumerate(points)]}
    monkeypatch.setattr(
        "policy_core.recordings.selections.read_bag", lambda _, wanted: found.get(wanted[0], [])
    )
    targets = [each.request.target for each in Selections.of(bag.path).changes]
    assert targets == [tuple(CUBE), tuple(OTHER)]
