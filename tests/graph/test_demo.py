import json
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image

from cggt_robot import messages, names
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.commands.checks import check_watchdog
from cggt_robot.launching.graph import NodeSpec
from cggt_robot.status.codes import Code
from cggt_robot.status.records import PolicyHealth, WatchdogHealth
from cggt_sim.episodes import operate
from cggt_sim.graph import sim_graph
from cggt_sim.processes import RunningGraph, private_domain
from policy_core import CggtError
from policy_core.geometry.camera import D435I_COLOUR
from policy_core.io.bags import BagWriter
from policy_core.io.checkpoint import Checkpoint
from policy_core.models.networks import PolicyNetworks
from policy_core.sensing.images import to_metres
from sim_training import TASKS, resolve
from sim_training.runs.trainer import weights_of


def processes_naming(text):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [file] * (text.encode() in file.read_bytes())
        except OSError:
            continue
    return found


def test_the_demo_lifts_writes_a_video_and_leaves_no_process(command, tmp_path):
    out = tmp_path / "démo: it's 100%"
    done = command("cggt-demo", "--episodes", 1, "--json", "--out", out)
    report = json.loads(done.stdout)
    assert (report["episodes"], report["successes"]) == (1, 1)
    assert report["results"][0]["code"] == Code.STOP_REQUESTED
    assert imageio_ffmpeg.count_frames_and_secs(report["video"])[0] > 30
    assert not processes_naming(str(out))


@pytest.mark.slow
def test_a_baseline_drives_the_arm_and_the_watchdog_says_that_it_is_off(spec, tmp_path):
    sizes = resolve(TASKS["Lift"], "fast", {"method": "maniwhere"}, "test").architecture
    bare = spec.model_copy(update={"architecture": sizes, "concepts": ()})
    file = tmp_path / "bare.safetensors"
    Checkpoint(bare, weights_of(PolicyNetworks(bare)), {}).write(file)
    nodes = sim_graph(checkpoint=str(file), lockstep=True, stale_seconds=2.5)
    with operate(nodes, tmp_path / "logs") as operator:
        client = operator.client
        client.watch(PoseStamped, names.EE_POSE)
        operator.prepare()
        home = messages.to_pose(client.latest[names.EE_POSE])
        operator.start()
        client.wait_for(
            "the arm to move",
            lambda: messages.to_pose(client.latest[names.EE_POSE]).distance_to(home)[0] > 0.01,
            120,
        )
        assert check_watchdog(client.report(WatchdogHealth, 30)).passed is None
        assert client.status.nodes["cggt_watchdog"].message.startswith("off: ")
        assert client.report(PolicyHealth).lacks == "mask, concepts"


def test_the_demo_refuses_a_bad_checkpoint_before_it_starts_anything(command, tmp_path):
    done = command("cggt-demo", "--checkpoint", "Lfit", "--json", "--out", tmp_path / "out")
    assert (done.returncode, done.stdout) == (1, "")
    assert "Did you mean 'Lift'" in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("node", "parameters", "cause"),
    [("arm", {}, "robot_ip is required"), ("depth", {"temporl": False}, "Did you mean 'temporal'")],
)
def test_a_node_with_bad_parameters_ends_with_the_cause(tmp_path, node, parameters, cause):
    with RunningGraph(
        [NodeSpec("cggt_robot", node, node, parameters)], tmp_path, private_domain()
    ) as graph:
        graph.processes[node].wait(60)
        with pytest.raises(CggtError, match=f"status 1: .*{cause}"):
            graph.check()


def test_a_bag_feeds_the_depth_node_which_never_filters_twice(tmp_path):
    depth, bag = np.full((240, 424), 800, np.uint16), BagWriter(tmp_path / "bag")
    depth[100:103, 100:103] = 0
    for stamp in range(10**9, 2 * 10**9, 10**8):
        header = messages.header(stamp)
        for topic, kind, message in (
            (names.COLOUR_INFO, "CameraInfo", messages.camera_info(D435I_COLOUR, header)),
            (names.COLOUR, "Image", messages.image(np.zeros((240, 424, 3), np.uint8), header)),
            (names.RAW_DEPTH, "Image", messages.image(depth, header)),
        ):
            bag.write(topic, f"sensor_msgs/msg/{kind}", stamp, serialize_message(message))
    bag.close()
    nodes = [
        NodeSpec("cggt_robot", "bag", "bag", {"bag": str(tmp_path / "bag")}),
        NodeSpec("cggt_robot", "depth", "depth"),
    ]
    domain = private_domain()
    with RunningGraph(nodes, tmp_path, domain) as graph, GraphClient(domain=domain) as client:
        client.check = graph.check
        client.watch(Image, names.DEPTH)
        assert to_metres(client.wait_for("depth", lambda: client.latest.get(names.DEPTH), 60)).all()
        camera = rclpy.create_node("camera", namespace="camera", context=client.node.context)
        for name, is_on in (("spatial", False), ("temporal", False), ("hole_filling", True)):
            camera.declare_parameter(f"{name}_filter.enable", is_on)
        client._executor.add_node(camera)
        client.wait_for("holes", lambda: not to_metres(client.latest[names.DEPTH]).all(), 60)
        client._executor.remove_node(camera)
        camera.destroy_node()
