import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import franky
import franky_sim
import mujoco
import numpy as np
import pinocchio
import pytest
import yaml

from cggt_robot.arm.franka import HOME_POSTURE, JOINT_LIMITS, end_effector_pose, grip_pose
from cggt_robot.arm.supervisor import Timing
from cggt_robot.description import robot_description
from cggt_robot.graph import network_environment, real_graph
from cggt_sim.graph import sim_graph
from policy_core import CggtError
from policy_core.geometry import Pose
from sim_training.simulator.scene import Scene
from sim_training.tasks import TASKS

ROOT = Path(__file__).parents[2]
REAL = {
    "checkpoint": "Lift",
    "cell": str(ROOT / "calibration/example.yaml"),
    "robot_ip": "127.0.0.1",
}


def frame_pose(model, frame, joints=HOME_POSTURE):
    data = model.createData()
    pinocchio.framesForwardKinematics(model, data, np.append(joints, np.zeros(model.nq - 7)))
    placed = data.oMf[model.getFrameId(frame)]
    return Pose(placed.translation.copy(), placed.rotation.copy())


def urdf(cell, robot):
    text = robot_description(
        cell.model_copy(update={"robot": robot}), ROOT / "urdf/cell.urdf.xacro"
    )
    return pinocchio.buildModelFromXML(text)


def test_our_urdf_robosuite_and_franky_agree_on_the_grip(cell):
    ours, scene = urdf(cell, "panda"), Scene(TASKS["Lift"])
    theirs = pinocchio.buildModelFromUrdf(
        str(Path(franky_sim.__file__).parent / "assets/fr3_clean.urdf")
    )
    hand = Pose.from_rotvec((0, 0, 0.1034), (0, 0, -np.pi / 4))
    for joints in np.random.default_rng(0).uniform(*JOINT_LIMITS["fr3"], (10, 7)):
        scene.data.qpos[:7] = joints
        mujoco.mj_kinematics(scene.model, scene.data)
        robosuite = Pose(np.array([0.56, 0, -0.912])) @ scene.grip_pose()
        o_t_ee = frame_pose(theirs, "link8", joints) @ hand
        reported = franky.Affine(o_t_ee.position, o_t_ee.xyzw)
        for pose in (frame_pose(ours, "grip", joints), grip_pose(reported)):
            assert np.less(pose.distance_to(robosuite), (0.0002, 0.1)).all()
        assert end_effector_pose(robosuite).matrix == pytest.approx(reported.matrix, abs=0.002)


@pytest.mark.parametrize("robot", JOINT_LIMITS)
def test_the_urdf_has_the_robots_limits_and_the_calibrated_camera(cell, robot):
    model = urdf(cell, robot)
    assert np.allclose(
        (model.lowerPositionLimit[:7], model.upperPositionLimit[:7]), JOINT_LIMITS[robot]
    )
    camera = frame_pose(model, "camera_color_optical_frame")
    assert camera.distance_to(cell.camera.pose) == pytest.approx((0, 0), abs=1e-4)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"robot_ip": ""}, "robot_ip is required"),
        ({"cell": ""}, "cell is required"),
        ({"camera": "bag", "bag": "b"}, "dry_run"),
        ({"camera": "realsense"}, "Did you mean"),
    ],
)
def test_an_unsafe_real_graph_is_refused(changes, cause):
    with pytest.raises(CggtError, match=cause):
        real_graph(**REAL | changes)


def test_calibrating_cannot_move_the_arm():
    camera, arm = real_graph(**REAL | {"cell": "missing.yaml", "calibrating": True})
    assert camera.parameters["sharp"]
    assert arm.parameters["dry_run"]


def test_the_network_is_closed_unless_opened(monkeypatch):
    monkeypatch.delenv("CGGT_OPEN_NETWORK", raising=False)
    assert network_environment()["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    monkeypatch.setenv("CGGT_OPEN_NETWORK", "1")
    assert "ROS_AUTOMATIC_DISCOVERY_RANGE" not in network_environment()


def test_the_parameter_file_lists_the_arms_defaults():
    listed = yaml.safe_load((ROOT / "ros2_ws/src/cggt_bringup/config/parameters.yaml").read_text())
    assert listed["/**/cggt_arm"]["ros__parameters"] == vars(Timing())


def test_colcon_builds_every_node_that_a_graph_names(tmp_path):
    for folder in ("ros2_ws/src", "launch", "urdf", "calibration"):
        shutil.copytree(ROOT / folder, tmp_path / folder, symlinks=True)
    done = subprocess.run(
        [sys.executable, "-m", "colcon", "build"],
        cwd=tmp_path / "ros2_ws",
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    install = tmp_path / "ros2_ws/install"
    for node in (
        *sim_graph(),
        *real_graph(**REAL),
        *real_graph(**REAL, camera="bag", bag="b", dry_run=True),
    ):
        assert os.access(install / node.package / "lib" / node.package / node.executable, os.X_OK)
        assert callable(importlib.import_module(node.module).main)
    for file in (
        "launch/real.launch.py",
        "urdf/arm.xacro",
        "config/cggt.rviz",
        "calibration/example.yaml",
    ):
        assert (install / "cggt_bringup/share/cggt_bringup" / file).is_file()
    assert list(install.glob("cggt_robot/**/fastdds.xml"))


@pytest.mark.parametrize(("file", "arguments", "count"), [("sim", {}, 7), ("real", REAL, 7)])
def test_launch_files_describe_the_graph(file, arguments, count):
    launch_ros = pytest.importorskip("launch_ros.actions")
    pytest.importorskip("cggt_bringup.actions", reason="the workspace is not sourced")
    from launch.launch_description_sources import get_launch_description_from_python_launch_file

    from launch import LaunchContext

    context = LaunchContext()
    context.launch_configurations.update(arguments)
    description = get_launch_description_from_python_launch_file(
        str(ROOT / f"launch/{file}.launch.py")
    )
    actions = [action for entity in description.entities for action in entity.visit(context) or []]
    assert sum(isinstance(action, launch_ros.Node) for action in actions) == count
