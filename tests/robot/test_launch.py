"""All of `ros2 launch` but launch itself, which only a ROS installation has."""

import ast
import importlib
import json
import os
import runpy
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import ament_index_python
import pytest
import rclpy

from cggt_robot.launching.graph import real_graph, recorder_node, view_node
from cggt_robot.launching.plan import make_plan, real_cell
from cggt_sim.graph import sim_graph
from cggt_sim.launch_plan import simulated_cell
from policy_core import CggtError

ROOT = Path(__file__).parents[2]
BRINGUP = ROOT / "ros2_ws/src/cggt_bringup"
PLAN = runpy.run_path(str(BRINGUP / "cggt_bringup/plan.py"))
CELL = {"cell": str(ROOT / "calibration/example.yaml"), "robot_ip": "127.0.0.1"}
ROS_BRINGS = {"launch", "launch_ros", "ament_index_python", "cggt_bringup"}
ASK = """
import importlib.util, json, sys
sys.path[:0] = sys.argv[1:3]
assert not importlib.util.find_spec("policy_core")
from cggt_bringup.plan import PlanError, ask_for_plan
try:
    print(json.dumps(ask_for_plan(*json.load(sys.stdin), typed=True)))
except PlanError as error:
    sys.exit(str(error))
"""


def foreign_imports(source):
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - ROS_BRINGS


def test_launch_files_and_bringup_import_only_what_ros_brings():
    assert foreign_imports(
        "import os, scipy\ndef f():\n from cggt_robot.launching.graph import x"
    ) == {
        "scipy",
        "cggt_robot",
    }
    files = [*ROOT.glob("launch/*.py"), *BRINGUP.glob("cggt_bringup/**/*.py")]
    assert len(files) >= 5
    for file in files:
        assert not foreign_imports(file.read_text()), file


def declared(file):
    """The package that a launch file asks, and its arguments."""
    tree = ast.parse((ROOT / f"launch/{file}.launch.py").read_text())
    package, _, own = next(node for node in ast.walk(tree) if isinstance(node, ast.Call)).args
    return package.value, ast.literal_eval(own) | PLAN["SHARED"]


@pytest.fixture
def plan(tmp_path):
    def make(file, outer="", **given):
        return make_plan(
            {"real": real_cell, "sim": simulated_cell}[file],
            defaults={name: default for name, (default, _) in declared(file)[1].items()},
            given={"tf": "false"} | (CELL if file == "real" else {}) | given,
            outer_namespace=outer,
            share=str(BRINGUP),
            out=str(tmp_path),
        )

    return make


def test_colcon_builds_every_node_that_a_graph_names(workspace):
    real = CELL | {"checkpoint": "Lift"}
    bag = real_graph(**real, camera="bag", bag="b", dry_run=True)
    views = [view_node(package, 0, False) for package in ("cggt_robot", "cggt_sim")]
    for node in (*sim_graph(), *real_graph(**real), *bag, recorder_node("f"), *views):
        assert os.access(workspace / node.package / "lib" / node.package / node.executable, os.X_OK)
        assert callable(importlib.import_module(node.module).main)
    for file in (
        "launch/real.launch.py",
        "urdf/arm.xacro",
        "config/cggt.rviz",
        "config/parameters.yaml",
        "calibration/example.yaml",
    ):
        assert (workspace / "cggt_bringup/share/cggt_bringup" / file).is_file()
    for file in ("fastdds.xml", "live_view/page/index.html", "urdf/arm.xacro"):
        assert list(workspace.glob(f"cggt_robot/**/{file}"))


def test_a_python_without_our_packages_learns_the_graph_or_one_line(workspace, tmp_path):
    (tmp_path / "ament_index_python").symlink_to(Path(ament_index_python.__file__).parent)
    bare = [sys.executable, "-I", "-S", "-c", ASK, BRINGUP, tmp_path]

    def ask(file, **given):
        return subprocess.run(
            ["bash", "-c", 'source "$0" && exec "$@"', workspace / "local_setup.bash", *bare],
            input=json.dumps([*declared(file), given, str(tmp_path)]),
            env={key: value for key, value in os.environ.items() if key != "AMENT_PREFIX_PATH"},
            capture_output=True,
            text=True,
        )

    done = ask("sim", rviz="false", tf="False", **{"launch-prefix": "nice"})
    assert done.returncode == 0, done.stderr
    started = [node["name"] for node in json.loads(done.stdout)["nodes"]]
    assert started == [*(node.name for node in sim_graph()), "cggt_recorder", "cggt_jobs"]
    (line,) = ask("real", **CELL, dryrun="true").stderr.splitlines()
    assert line.startswith("unknown argument 'dryrun'. Did you mean 'dry_run'?")
    (line,) = ask("real", **CELL, rviz="false").stderr.splitlines()
    assert line.endswith("ros-jazzy-robot-state-publisher, or launch with tf:=false")


@pytest.mark.parametrize(
    ("file", "names"),
    [
        ("real", "robot_ip cell camera serial bag dry_run calibrating realtime"),
        ("sim", "cell arm lockstep spawn seed"),
    ],
)
def test_no_argument_is_lost(file, names):
    shared = "checkpoint namespace parameters rviz tf open_network"
    assert set(f"{names} {shared}".split()) <= set(declared(file)[1])


@pytest.mark.parametrize(
    ("file", "given", "cause"),
    [
        ("real", {"dry_run": "ture"}, "dry_run must be true or false"),
        ("real", {"robot_ip": " "}, "robot_ip is required"),
        ("real", {"namespace": "left arm"}, "a namespace must be words"),
        ("real", {"parameters": "missing.yaml"}, "cannot read missing.yaml"),
        ("sim", {"robot_ip": "127.0.0.1"}, "unknown argument 'robot_ip'"),
        ("sim", {"seed": "1.5"}, "seed must be a whole number"),
        ("sim", {"seed": "-1"}, "seed must be from 0"),
        ("sim", {"spawn": "nan"}, "spawn must be from 0"),
    ],
)
def test_a_bad_argument_is_named(plan, file, given, cause):
    with pytest.raises(CggtError, match=cause):
        plan(file, **given)


@pytest.mark.parametrize(
    ("given", "unused"),
    [
        ({"serial": "7"}, []),
        ({"bag": "trial"}, ["bag"]),
        ({"camera": "External", "serial": "7"}, ["serial"]),
        ({"calibrating": "true"}, ["cell"]),
        ({"view_control": "true"}, ["view_control"]),
    ],
)
def test_an_unused_argument_is_warned_of(plan, given, unused):
    assert [line.partition(":=")[0] for line in plan("real", **given)["warnings"]] == unused


@pytest.mark.parametrize(("file", "package"), [("real", "cggt_robot"), ("sim", "cggt_sim")])
def test_the_view_is_launched_without_control_unless_that_is_asked(plan, file, package):
    nodes = plan(file, view="true", faults="None")["nodes"]
    (view,) = (node for node in nodes if node["name"] == "cggt_view")
    assert view["package"] == package
    assert '"control": false' in Path(view["parameters"][0]).read_text()


def test_namespaces_nest(plan):
    nodes = plan("real", outer="/lab", namespace="left", camera="realsense-ros")["nodes"]
    assert {node["namespace"] for node in nodes} == {"/lab/left", "/lab/left/camera"}


@pytest.mark.parametrize(
    ("outer", "own", "root"), [("", "", ""), ("", "sim", "/sim"), ("/lab", "left", "/lab/left")]
)
def test_a_namespace_has_its_own_tf(plan, outer, own, root):
    nodes = plan("real", outer, namespace=own, tf="true", camera="realsense-ros")["nodes"]
    assert {"robot_state_publisher", "rviz2", "camera"} <= {node["name"] for node in nodes}
    context = rclpy.Context()
    context.init([], domain_id=14, initialize_logging=False)
    try:
        for planned in nodes:
            node = rclpy.create_node(
                planned["name"],
                namespace=planned["namespace"],
                cli_args=["--ros-args", *planned["ros_arguments"]],
                context=context,
            )
            topics = [node.resolve_topic_name(topic) for topic in ("/tf", "/tf_static")]
            node.destroy_node()
            assert topics == [f"{root}/tf", f"{root}/tf_static"]
    finally:
        context.shutdown()


def test_only_a_file_that_was_typed_owns_every_argument():
    file = ROOT / "launch/sim.launch.py"
    assert PLAN["is_typed"](file, ["ros2", "launch", "cggt_bringup", "sim.launch.py"])
    assert PLAN["is_typed"](file, ["ros2", "launch", os.path.relpath(file), "seed:=1"])
    assert not PLAN["is_typed"](file, ["ros2", "launch", "my_lab", "sim.launch.py"])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_node_ends_with_its_parent(number):
    prefix = PLAN["prefix"]("arm", {"launch-prefix": "nice -n 3", "launch-prefix-filter": "a.m"})
    assert "nice" not in PLAN["prefix"](
        "rviz2", {"launch-prefix": "nice", "launch-prefix-filter": "arm"}
    )
    node = "trap 'echo stopped; exit' TERM; nice; for _ in {1..100}; do sleep 0.1; done"
    command = ["bash", "-c", '"$@" & wait', "parent", *shlex.split(prefix), "bash", "-c", node]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as parent:
        assert int(parent.stdout.readline()) == min(os.nice(0) + 3, 19)
        parent.send_signal(number)
        assert parent.stdout.read() == "stopped\n"


@pytest.mark.parametrize(("file", "arguments"), [("sim", {}), ("real", CELL)])
def test_launch_files_describe_the_graph(file, arguments):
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
    assert sum(isinstance(action, launch_ros.Node) for action in actions) == 8


HANGING_NODE = """
import os, signal, time
from cggt_robot.nodes import base
class Hanging(base.CggtNode):
    def work(self, _):
        os.kill(os.getpid(), signal.SIGTERM)
    def close(self):
        time.sleep(60)
base._ENDING_SECONDS = 1
base.run_node(lambda: Hanging("hanging"))
"""


def test_a_node_that_hangs_while_closing_still_ends():
    environment = os.environ | {"ROS_DOMAIN_ID": "14"}
    done = subprocess.run([sys.executable, "-c", HANGING_NODE], env=environment)
    assert done.returncode == -signal.SIGALRM
