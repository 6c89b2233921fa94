import contextlib
from pathlib import Path
from unittest import mock

import pytest
import rclpy
import yaml
from rclpy.signals import SignalHandlerOptions

from cggt_robot.launching.graph import network_environment, real_graph
from cggt_robot.launching.parameter_file import TUNABLE, parameter_text, with_parameter_file
from cggt_robot.nodes.arm import ArmNode
from cggt_robot.nodes.base import CggtNode
from cggt_robot.nodes.camera import CameraNode
from cggt_robot.nodes.depth import DepthNode
from cggt_robot.nodes.policy import PolicyNode
from cggt_robot.nodes.watchdog import WatchdogNode
from policy_core import CggtError

ROOT = Path(__file__).parents[2]
SHIPPED = ROOT / "ros2_ws/src/cggt_bringup/config/parameters.yaml"


def graph(**changes):
    cell = str(ROOT / "calibration/example.yaml")
    return real_graph(checkpoint="Lift", cell=cell, robot_ip="127.0.0.1", **changes)


def section(node, *lines):
    return "\n".join((f"{node}:", "  ros__parameters:", *(f"    {line}" for line in lines), ""))


@pytest.fixture
def apply(tmp_path):
    def run(text, namespace="/", given=(), **changes):
        file = tmp_path / "mine.yaml"
        file.write_bytes(text.encode())
        nodes, warnings = with_parameter_file(graph(**changes), file, namespace, given)
        return {node.name: node.parameters for node in nodes}, warnings

    return run


@pytest.fixture
def started(tmp_path, monkeypatch):
    """A node that has read its parameters through ROS's own parser."""
    for name, value in network_environment(is_open=False).items():
        monkeypatch.setenv(name, value)

    @contextlib.contextmanager
    def start(text, make=lambda: CggtNode("node")):
        (file := tmp_path / "node.yaml").write_text(text)
        arguments = ["--ros-args", "--params-file", str(file)]
        rclpy.init(args=arguments, domain_id=14, signal_handler_options=SignalHandlerOptions.NO)
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(rclpy.shutdown)
            node = make()
            cleanup.callback(node.destroy_node)
            yield node

    return start


def test_the_shipped_file_lists_all_that_can_be_tuned():
    listed = yaml.safe_load(SHIPPED.read_text())
    assert listed == {f"/**/{name}": {"ros__parameters": its} for name, its in TUNABLE.items()}


def test_the_nodes_declare_just_what_a_file_may_set(started, monkeypatch):
    monkeypatch.setattr("os.nice", lambda _: 0)
    monkeypatch.setattr("cggt_robot.arm.franka.Franka", mock.MagicMock())
    kinds = (CameraNode, DepthNode, PolicyNode, WatchdogNode, ArmNode)
    for spec, kind in zip(graph(), kinds, strict=True):
        with started(parameter_text(spec.parameters), kind) as node:
            declared = {name: each.value for name, each in node._parameters.items()}
        for of_ros in ("use_sim_time", "start_type_description_service"):
            declared.pop(of_ros, None)
        assert declared == TUNABLE.get(spec.name, {}) | spec.parameters


@pytest.mark.parametrize("serial", ["048122071234", "012345670123", "1e5", "on", "", 'a: "é" #'])
def test_text_stays_text(started, serial):
    with started(parameter_text({"serial": serial})) as node:
        assert node.parameter("serial", "") == serial


def test_a_node_takes_8_for_8_point_0_and_names_what_it_cannot_use(started, capfd):
    lines = ("seconds: 8", "serial: 048122071234", "colour: red")
    with started(section("/**", *lines)) as node:
        assert repr(node.parameter("seconds", 25.0)) == "8.0"
        with pytest.raises(CggtError, match="serial must be text, in quotes"):
            node.parameter("serial", "")
        node.refuse_misspelt_parameters()
        assert "colour is not used" in capfd.readouterr().err
        node.parameter("color", "")
        with pytest.raises(CggtError, match="Did you mean 'color'"):
            node.refuse_misspelt_parameters()


@pytest.mark.parametrize(
    "text",
    [
        section("/**/cggt_arm", "episode_seconds: 8"),
        section("/**", "episode_seconds: 8e0"),
        section("/*/CGGT_Arm", "Episode-Seconds: '8'") + section("/**/cggt_depth", "# none"),
        "left:\n  cggt_arm:\n    ros__parameters: {episode_seconds: 8.}",
        "\ufeff/left/cggt_arm:\r\n\tros__parameters:\r\n\t\tepisode_seconds:\t8\r\n",
    ],
)
def test_a_file_is_read_as_people_write_it(apply, text):
    nodes, warnings = apply(text, "/left")
    assert (repr(nodes["cggt_arm"]["episode_seconds"]), warnings) == ("8.0", [])
    assert "episode_seconds" not in nodes["cggt_policy"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            section("/**/arm", "episode_seconds: 8"),
            "line 1: unknown node 'arm'. Did you mean 'cggt_arm'",
        ),
        (section("/**/cggt_arm", "max_speed: 0.05"), "line 3: .*limits.max_speed in the cell file"),
        (section("/**", "episode_second: 8"), "line 3: .*Did you mean 'episode_seconds'"),
        (section("/**/cggt_arm", "spatial: false"), "belongs under '/../cggt_depth:'"),
        (section("/**/cggt_arm", "episode_seconds: 8 s"), "must be a number"),
        (section("/**/cggt_arm", "episode_seconds: [8]"), "must be a number"),
        (section("/**/cggt_arm", "episode_seconds:"), "has no value"),
        (section("/**/cggt_arm", "dry_run: false"), "dry_run is False here, and True as an"),
        ("/**/cggt_arm:\n  ros_parameters:\n    episode_seconds: 8", "line 2: .*out of place"),
        ("/**/cggt_arm:\n  episode_seconds: 8", "line 2: .*out of place"),
        ("/**/cggt_arm:\n  ros__parameters:\n  episode_seconds:", "line 3: .*out of place"),
        ("/**/cggt_arm:\n\tros__parameters:\n  episode_seconds: 8", "line 3: not valid YAML"),
    ],
)
def test_a_mistake_is_refused_with_its_line(apply, text, cause):
    with pytest.raises(CggtError, match=cause):
        apply(text, given=["dry_run"], dry_run=True)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (section("/right/cggt_arm", "episode_seconds: 8"), "is not in this graph"),
        (section("/**/cggt_depth", "spatial: false"), "is not in this graph"),
        (section("/**", "spatial: false"), "no node that takes spatial"),
        (section("/**", "sharp: false"), "in place of this graph's True"),
    ],
)
def test_a_setting_for_another_graph_is_warned_of(apply, text, warning):
    (line,) = apply(text, calibrating=True)[1]
    assert warning in line


def test_another_packages_node_gets_its_settings_as_written(apply, started):
    lines = ("serial_no: 048122071234", "usb_port_id: '2'", "rgb_camera: {gain: 1e-4, roi: [1, 2]}")
    nodes, _ = apply(section("/camera/camera", *lines), camera="realsense-ros")
    with started(parameter_text(nodes["camera"])) as node:
        read = {name: each.value for name, each in node._parameter_overrides.items()}
    assert (read["serial_no"], read["usb_port_id"]) == ("048122071234", "2")
    assert (read["rgb_camera.gain"], list(read["rgb_camera.roi"])) == (1e-4, [1, 2])
