"""The Makefile, with a real venv whose pip only takes notes, and the compose file."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
NOTE_TAKING_PIP = """
import pathlib, venv
def write_pip(_, context):
    pip = pathlib.Path(context.bin_path, "pip")
    pip.write_text('#!/bin/sh\\necho "$@" >>.venv/asked\\n')
    pip.chmod(0o755)
venv.EnvBuilder._setup_pip = write_pip
"""


@pytest.fixture
def make(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt", "constraints-ros.txt"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    (tmp_path / "tools/system-packages").write_text("#!/bin/sh\n")
    (tmp_path / "sitecustomize.py").write_text(NOTE_TAKING_PIP)
    (tmp_path / "rclpy.py").touch()
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(tmp_path)}

    def run(*settings):
        command = ["make", "setup", f"PYTHON={sys._base_executable}", *settings]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return (
            done.stderr if done.returncode else (tmp_path / ".venv/asked").read_text().splitlines()
        )

    return run


def test_the_environment_follows_the_extras_and_the_sourced_ros(make, tmp_path):
    def numpy():
        lines = (tmp_path / ".venv/constraints.txt").read_text().splitlines()
        return [line for line in lines if line.startswith("numpy")]

    (demo,) = make()
    assert demo.endswith(".[all,dev]") and make() == [demo]
    (robot,) = make("ROS_DISTRO=jazzy", "EXTRAS=robot")  # The demo's notes went with its wheels.
    assert robot.endswith(".[robot]") and numpy() == ["numpy==1.26.4"]
    assert "include-system-site-packages = true" in (tmp_path / ".venv/pyvenv.cfg").read_text()
    first, sim, panda = make("ROS_DISTRO=jazzy", "EXTRAS=sim", "LIBFRANKA=0.9.2")
    assert first == robot and sim.endswith(".[sim]") and numpy()[0].startswith("numpy==2")
    assert "franky-control" in panda and panda.endswith("/libfranka-0.9.2/")


def test_leaving_libfranka_out_removes_the_wheel_for_another_robot(make, tmp_path):
    settings = ("ROS_DISTRO=jazzy", "EXTRAS=robot")
    asked = make(*settings, "LIBFRANKA=0.9.2")
    (packages,) = tmp_path.glob(".venv/lib/*/site-packages")
    (pandas := packages / "franky_control-2.0.0+libfranka.0.9.2.dist-info").mkdir()
    assert make(*settings, "LIBFRANKA=0.9.2") == asked
    for _ in range(2):  # The second time, only the wheel itself says that something is wrong.
        removal, install = make(*settings)[len(asked) :]
        assert removal.startswith("uninstall") and removal.endswith("franky-control")
        assert install.endswith(".[robot]")
        asked += [removal, install]
    pandas.rename(packages / "franky_control-2.0.0.dist-info")
    assert make(*settings) == asked


def test_an_environment_that_cannot_work_beside_ros_is_refused(make, tmp_path):
    assert "community wheels over it" in make("ROS_DISTRO=jazzy", "EXTRAS=dev,all")
    (tmp_path / "rclpy.py").write_text("raise ImportError")
    assert "PYTHON=/usr/bin/python3" in make("ROS_DISTRO=jazzy")
    assert not (tmp_path / ".venv").exists()


def test_the_robots_extra_can_build_the_workspace():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    tools = {"xacro", "colcon-ros", "colcon-recursive-crawl", "colcon-bash"}
    assert tools <= set(extras["robot-onnx"]) and "cggt[robot-onnx]" in extras["robot"]


def test_no_profile_starts_both_graphs_and_each_stops_as_on_ctrl_c():
    sim, robot = SERVICES["sim"], SERVICES["robot"]
    assert sim["profiles"] and robot["profiles"]  # A service without one starts with every one.
    assert set(sim["profiles"]).isdisjoint(robot["profiles"])
    assert sim["stop_signal"] == robot["stop_signal"] == "SIGINT"


def test_the_robots_container_reaches_video_and_usb_devices():
    assert "/dev:/dev" in SERVICES["robot"]["volumes"]
    assert SERVICES["robot"]["device_cgroup_rules"] == ["c 81:* rmw", "c 189:* rmw"]


def test_each_service_builds_its_own_tag_anew_for_libfranka():
    for service in SERVICES.values():
        assert "image" not in service and service["pull_policy"] == "build"
        assert service["build"]["args"]["LIBFRANKA"].startswith("${LIBFRANKA")


def test_rviz_is_given_the_x_servers_cookie():
    rviz = SERVICES["rviz"]
    (cookie,) = (each for each in rviz["volumes"] if isinstance(each, dict))
    assert cookie["source"].startswith("${XAUTHORITY")
    assert cookie["target"] == rviz["environment"]["XAUTHORITY"]
    assert rviz["network_mode"] == "host"  # The cookie is for the host's name.
