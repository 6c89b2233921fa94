"""One graph of real processes, in lockstep and under a namespace. The last tests end it."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image, JointState, Joy, PointCloud2
from visualization_msgs.msg import MarkerArray

from cggt_robot import messages, names
from cggt_robot.arm.exclusive_control import conflict
from cggt_robot.cli import main as cggt_robot
from cggt_robot.commands.trials import run_trials
from cggt_robot.messages import LATCHED
from cggt_robot.recording.trial_log import TrialLog
from cggt_robot.status.codes import NO_CAUSE, Code, Mode, RefusedError
from cggt_robot.viz import markers
from cggt_robot.viz.cloud import POINT
from cggt_sim import wire
from cggt_sim.episodes import operate
from cggt_sim.fault_injection import EXPECTED_CODES, clear_fault, inject_fault
from cggt_sim.graph import sim_graph
from cggt_sim.processes import private_domain
from policy_core import CggtError
from policy_core.io.checkpoint import fingerprint
from policy_core.io.trials import Trial
from policy_core.sensing.images import nanoseconds
from sim_training.cli import main as cggt
from sim_training.evaluation.trial import read_trial

ROOT, DOMAIN = Path(__file__).parents[2], private_domain()
RVIZ_TYPES = {
    "Image": "sensor_msgs/msg/Image",
    "MarkerArray": "visualization_msgs/msg/MarkerArray",
    "PointCloud2": "sensor_msgs/msg/PointCloud2",
    "Wrench": "geometry_msgs/msg/WrenchStamped",
    "Pose": "geometry_msgs/msg/PoseStamped",
}


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    nodes = sim_graph(lockstep=True, stale_seconds=2.5)
    with operate(nodes, tmp_path_factory.mktemp("logs"), DOMAIN, "left") as running:
        yield running


def receive(operator, kind, topic, count=1, **options):
    got, node = [], operator.client.node
    subscription = node.create_subscription(kind, topic, got.append, options.get("qos", 30))
    operator.client.wait_for(topic, lambda: len(got) >= count, 60)
    subscription.callback = lambda _: None
    return got[:count]


def start_command(name):
    words = [Path(sys.executable).with_name("cggt-robot"), name, "--namespace", "left"]
    environment = os.environ | {"ROS_DOMAIN_ID": str(DOMAIN)}
    return subprocess.Popen(words, env=environment, stderr=subprocess.PIPE, text=True)


def test_the_camera_publishes_as_realsense_ros_does(operator):
    colour = receive(operator, Image, names.COLOUR, 30)
    (depth,) = receive(operator, Image, names.RAW_DEPTH)
    (info,) = receive(operator, CameraInfo, names.RAW_DEPTH_INFO)
    assert (colour[0].encoding, depth.encoding) == ("rgb8", "16UC1")
    for each in (colour[0], depth, info):
        assert (each.width, each.height, each.header.frame_id) == (
            424,
            240,
            "camera_color_optical_frame",
        )
    assert info.k[0] == info.p[0] == 306
    gaps = np.diff([nanoseconds(each) for each in colour]) / 1e9
    assert gaps.mean() == pytest.approx(1 / 30, rel=0.01)
    assert gaps.std() > 0.0005


def test_the_policy_answers_at_20_hz_and_shows_what_it_sees(operator):
    actions = receive(operator, Joy, names.ACTION, 21)
    assert (nanoseconds(actions[-1]) - nanoseconds(actions[0])) / 1e9 == pytest.approx(1, abs=0.04)
    assert len(actions[0].axes) == 7
    pictures = [
        receive(operator, Image, topic)[0] for topic in (names.MASK, names.MASKED, names.OVERLAY)
    ]
    assert [(p.encoding, p.width) for p in pictures] == [("mono8", 84), ("rgb8", 84), ("rgb8", 424)]
    concepts = markers.to_concepts(receive(operator, MarkerArray, names.CONCEPTS)[0])
    grip = messages.to_pose(receive(operator, PoseStamped, names.EE_POSE)[0])
    assert np.linalg.norm(concepts["gripper"] - grip.position) < 0.04
    assert concepts["cube"][2] == pytest.approx(0.021, abs=0.02)
    assert list(receive(operator, JointState, names.JOINT_STATES)[0].name) == list(names.JOINTS)
    cloud = np.frombuffer(receive(operator, PointCloud2, names.CLOUD)[0].data, POINT)
    blue, green, red, _ = cloud["bgra"].astype(int).T
    on_cube = np.linalg.norm(cloud["xyz"] - concepts["cube"], axis=1) < 0.025
    is_tinted = green > np.minimum(red, blue) + 40
    assert is_tinted[on_cube].mean() > 0.5 > 0.1 > is_tinted.mean()
    assert abs(np.median(cloud["xyz"][:, 2])) < 0.01
    assert (
        len(receive(operator, MarkerArray, names.WORKSPACE, qos=LATCHED)[0].markers[0].points) == 24
    )


def test_every_topic_in_the_rviz_config_is_published_and_namespaced(operator):
    config = yaml.safe_load((ROOT / "ros2_ws/src/cggt_bringup/config/cggt.rviz").read_text())[
        "Visualization Manager"
    ]
    node, displays = operator.client.node, [each for each in config["Displays"] if "Topic" in each]
    assert len(displays) == 9
    assert config["Global Options"]["Fixed Frame"] == names.BASE_FRAME
    for display in displays:
        (publisher,) = node.get_publishers_info_by_topic(f"/left/{display['Topic']['Value']}")
        assert publisher.topic_type == RVIZ_TYPES[display["Class"].rpartition("/")[2]]
        assert publisher.qos_profile.durability.name == display["Topic"][
            "Durability Policy"
        ].upper().replace(" ", "_")
    outside = {
        name for name, _ in node.get_topic_names_and_types() if not name.startswith("/left/")
    }
    assert outside <= {"/clock", "/rosout", "/parameter_events"}


def test_the_commands_reach_the_services(operator, command):
    def run(*arguments):
        return command(
            "cggt-robot",
            *arguments,
            "--namespace",
            "left",
            env=os.environ | {"ROS_DOMAIN_ID": str(DOMAIN)},
        )

    refused = run("start")
    assert (refused.returncode, "only from home" in refused.stderr) == (1, True)
    assert run("home").stdout == "ready\n"
    status = json.loads(run("status", "--json").stdout)
    assert (status["mode"], status["nodes"]["cggt_policy"]["level"]) == ("ready", "ok")
    report = run("doctor", "--cell", ROOT / "calibration/example.yaml").stdout
    for name in ("camera", "rates", "intrinsics", "checkpoint", "watchdog"):
        assert f"ok   {name}" in report, report


def test_a_second_graph_on_the_domain_is_refused_before_it_starts_anything(operator, tmp_path):
    since = operator.client.arm.since
    with (
        pytest.raises(CggtError, match="another graph"),
        operate(sim_graph(), tmp_path / "logs", DOMAIN, "left"),
    ):
        pass
    assert not (tmp_path / "logs").exists()
    assert operator.client.arm.since == since


def test_a_real_arm_would_see_that_this_graph_is_simulated(operator):
    count = operator.client.node.count_publishers
    assert "simulated graph" in conflict(count, on_hardware=True).sentence
    assert conflict(count, on_hardware=False) == NO_CAUSE
    marks = operator.client.node.get_publishers_info_by_topic(f"/left/{names.SIMULATED}")
    assert {mark.node_name for mark in marks} > {"cggt_cell", "cggt_arm"}  # And the operator.


def test_a_trial_is_recorded_scored_and_replayed(operator, spec, tmp_path):
    def ask(question):
        if not question.startswith("Running"):
            return ""
        operator.client.wait_for("the lift", lambda: operator.cell.success, 120)
        return "y"

    operator.prepare()
    run_trials(operator.client, TrialLog(tmp_path), ["=red, cube"], 1, ask)
    assert TrialLog(tmp_path).summary().splitlines()[0] == "=red, cube: 1/1 (21% to 100%)"
    assert list((tmp_path / "trial-001").glob("*.mcap"))
    assert (
        cggt_robot(["replay", str(tmp_path / "trial-001"), "--out", str(tmp_path / "replay")]) == 0
    )
    heights = [
        float(row["z_cube"]) for row in csv.DictReader((tmp_path / "replay/steps.csv").open())
    ]
    at_rest = np.median(heights[:9])  # The temporal filter has no history at the first frames.
    assert at_rest == pytest.approx(0.021, abs=0.01) and heights[-1] > at_rest + 0.03
    trace = read_trial(tmp_path / "trial-001", spec)
    assert trace.predicted[-1][1, 2] > trace.predicted[0][1, 2] + 0.03
    assert np.median(trace.errors_mm[:, 0]) < 25 and np.isnan(trace.errors_mm[:, 1]).all()
    page = tmp_path / "trial.html"
    assert (
        cggt(["inspect", "Lift", "--trial", str(tmp_path / "trial-001"), "--out", str(page)]) == 0
    )
    # The bag may or may not hold the stop that ends it.
    assert re.search("Succeeded. (There was no fault|The arm stopped at)", page.read_text())


def test_a_trials_fault_is_told_at_once_kept_after_recover_and_opens_its_page(
    operator, tmp_path, capsys
):
    client = operator.client

    def ask(question):
        if question.startswith("Running"):
            operator.wait_seconds(0.3)
            operator.inject("push")
            client.wait_for("the news", lambda: "Fault: ext" in capsys.readouterr().out, 60)
            operator.inject("none")
            operator.wait_seconds(0.3)
            client.request(names.RECOVER)
        return "n"

    log = TrialLog(tmp_path)
    log.add(Trial(scenario="plain", success=True, bag="", ended_by="", weights="another"))
    run_trials(client, log, ["plain"], 1, ask)
    trial = TrialLog(tmp_path).trials[1]
    assert "external force" in trial.ended_by and trial.weights == fingerprint("Lift")
    assert [line[:8] for line in log.summary().splitlines() if "all" in line[:3]] == [
        "all: 1/1",
        "all: 0/1",
    ]
    page = tmp_path / "page.html"
    assert cggt(["inspect", "Lift", "--trial", str(tmp_path / trial.bag), "--out", str(page)]) == 0
    assert re.search(
        r"Failed. A fault held the arm at \S+ s: external force.* 2\d N", page.read_text()
    )


WORDS = {
    "dead_camera": "stale",
    "frozen_camera": "frozen",
    "covered_lens": "covered",
    "push": "external force",
    "link_loss": "link",
    "second_policy": "2 policies",
    "kill_depth": "stale",
    "kill_watchdog": "watchdog",
    "kill_policy": "policy",
}


@pytest.mark.parametrize("name", EXPECTED_CODES)
def test_a_fault_holds_the_arm_names_its_cause_and_lasts(operator, name):
    client = operator.client
    operator.prepare()
    operator.start()
    inject_fault(operator, name)
    client.wait_for("the hold", lambda: client.arm.mode == Mode.FAULT, 60)
    with pytest.raises(CggtError, match=WORDS[name]) as refusal:
        client.recover()
    assert refusal.value.code == EXPECTED_CODES[name]
    clear_fault(operator)
    assert client.arm.cause.code == EXPECTED_CODES[name]
    assert WORDS[name] in client.arm.cause.sentence
    held = [
        messages.to_pose(each).position for each in receive(operator, PoseStamped, names.TARGET, 8)
    ]
    assert not np.ptp(held, axis=0).any()
    with pytest.raises(RefusedError, match="recover first"):
        client.call(names.START)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL], ids=str)
def test_the_arm_stops_when_the_command_that_moves_it_is_ended(operator, ending):
    client = operator.client
    operator.prepare()
    operator.start()
    operator.wait_seconds(1.5)
    client.request(names.STOP)
    with start_command("home") as home:
        client.wait_for("homing", lambda: client.arm.mode == Mode.HOMING, 60)
        home.send_signal(ending)
    client.wait_for("the stop", lambda: client.arm.mode != Mode.HOMING, 60)
    assert (client.arm.mode, client.arm.cause.code) == (Mode.STOPPED, Code.REQUESTER_GONE)


def test_a_command_ends_with_an_error_when_the_arm_node_dies(operator):
    operator.prepare()
    operator.start()
    operator.wait_seconds(1.0)  # So that homing has some way to go.
    operator.client.call(names.STOP)
    with start_command("home") as home:
        operator.client.wait_for("homing", lambda: operator.client.arm.mode == Mode.HOMING, 60)
        inject_fault(operator, "kill_arm")
        assert "arm node is silent" in home.communicate(timeout=60)[1]
    assert home.returncode == 1
    clear_fault(operator)


def test_a_killed_arm_node_leaves_the_arm_in_the_box_and_returns_disarmed(operator, cell):
    operator.prepare()
    operator.start()
    operator.wait_seconds(0.3)
    inject_fault(operator, "kill_arm")
    operator.graph.processes["cggt_arm"].wait()
    clear_fault(operator)
    assert operator.client.arm.mode == Mode.DISARMED
    last = [
        wire.to_state(each).grip.position
        for each in receive(operator, JointState, "cggt/sim/state", 30)
    ][-5:]
    assert np.ptp(last, axis=0).max() < 0.001
    assert (np.clip(last, cell.workspace.low, cell.workspace.high) == last).all()


def test_a_killed_cell_is_a_fault_and_ctrl_c_ends_every_node_cleanly(operator):
    operator.prepare()
    operator.start()
    inject_fault(operator, "kill_cell")
    operator.client.wait_for("the hold", lambda: operator.client.arm.mode == Mode.FAULT, 60)
    others = [process for name, process in operator.graph.processes.items() if name != "cggt_cell"]
    for process in others:
        process.send_signal(signal.SIGINT)
    assert [process.wait(30) for process in others] == [0] * 4
