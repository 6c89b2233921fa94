import importlib
from pathlib import Path

import franky
import mujoco
import numpy as np
import pytest

from cggt_robot.arm.franka import end_effector_pose, grip_pose
from cggt_robot.arm.impedance import HOME_POSTURE, JOINT_LIMITS
from cggt_robot.launching.graph import network_environment, real_graph
from cggt_robot.viz.description import robot_description
from policy_core import CggtError
from policy_core.geometry.pose import Pose
from sim_training.simulator.scene import Scene
from sim_training.tasks import TASKS

ROOT = Path(__file__).parents[2]
REAL = {
    "checkpoint": "Lift",
    "cell": str(ROOT / "calibration/example.yaml"),
    "robot_ip": "127.0.0.1",
}


def needing_numpy_2(module):
    return pytest.importorskip(module) if np.__version__ < "2" else importlib.import_module(module)


def frame_pose(model, frame, joints=HOME_POSTURE):
    data = model.createData()
    needing_numpy_2("pinocchio").framesForwardKinematics(
        model, data, np.append(joints, np.zeros(model.nq - 7))
    )
    placed = data.oMf[model.getFrameId(frame)]
    return Pose(placed.translation.copy(), placed.rotation.copy())


def urdf(cell, robot):
    text = robot_description(
        cell.model_copy(update={"robot": robot}), ROOT / "urdf/cell.urdf.xacro"
    )
    return needing_numpy_2("pinocchio").buildModelFromXML(text)


def test_our_urdf_robosuite_and_franky_agree_on_the_grip(cell):
    ours, scene = urdf(cell, "panda"), Scene(TASKS["Lift"])
    theirs = needing_numpy_2("pinocchio").buildModelFromUrdf(
        str(Path(needing_numpy_2("franky_sim").__file__).parent / "assets/fr3_clean.urdf")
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
    assert arm.parameters["dry_run"] and arm.parameters["calibrating"]


def test_the_network_is_closed_unless_opened(monkeypatch):
    monkeypatch.delenv("CGGT_OPEN_NETWORK", raising=False)
    assert network_environment()["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    monkeypatch.setenv("CGGT_OPEN_NETWORK", "1")
    assert "ROS_AUTOMATIC_DISCOVERY_RANGE" not in network_environment()


def test_realsense_ros_leaves_the_imu_off():
    camera = real_graph(**REAL, camera="realsense-ros")[0]
    assert camera.parameters["enable_gyro"] is camera.parameters["enable_accel"] is False


@pytest.mark.parametrize(("calibrating", "colour"), [(False, "424x240x30"), (True, "1280x720x30")])
def test_realsense_ros_streams_its_best_depth_at_a_steady_rate(calibrating, colour):
    camera = real_graph(**REAL, camera="realsense-ros", calibrating=calibrating)[0]
    assert camera.parameters["depth_module.depth_profile"] == "848x480x30"
    assert camera.parameters["rgb_camera.color_profile"] == colour
    assert camera.parameters["rgb_camera.auto_exposure_priority"] is False
