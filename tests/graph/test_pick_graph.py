"""Pick through one graph in lockstep, from a camera that stands aside and upside down."""

import csv
import json

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped, PoseStamped
from sensor_msgs.msg import Image

from cggt_robot import messages, names
from cggt_robot.cli import main as cggt_robot
from cggt_robot.recording.recorder import Recorder
from cggt_robot.status.codes import NO_CAUSE, Code, RefusedError
from cggt_sim import names as sim_names
from cggt_sim.episodes import operate
from cggt_sim.graph import sim_graph
from cggt_sim.processes import private_domain
from policy_core import load_policy
from policy_core.io.cell import Cell
from policy_core.io.cell_camera import CellCamera, aimed
from policy_core.io.checkpoint import Checkpoint
from policy_core.pick.request import Request
from policy_core.reasons import Reason
from sim_training.evaluation.trial import read_trial
from sim_training.recordings.grasps import recorded_grasps
from sim_training.recordings.loading import load

DOMAIN, SPEC = private_domain(), Checkpoint.read("Pick").spec


@pytest.fixture(scope="module")
def cell_file(tmp_path_factory):
    camera = CellCamera.at(aimed((0.7, 0.7, 0.65), (0.52, 0, 0.05), 180))
    file = tmp_path_factory.mktemp("cell") / "cell.yaml"
    Cell.trained_for(SPEC).model_copy(update={"camera": camera}).write(file)
    return str(file)


@pytest.fixture(scope="module")
def operator(cell_file, tmp_path_factory):
    nodes = sim_graph(checkpoint="Pick", cell=cell_file, lockstep=True, things="box:35x50x40")
    with operate(nodes, tmp_path_factory.mktemp("logs"), DOMAIN) as running:
        running.client.watch(PoseStamped, names.EE_POSE)
        running.client.watch(DiagnosticArray, names.POLICY_STATUS)
        running.prepare()
        yield running


def test_nothing_starts_without_a_good_point_and_a_click_only_selects(operator):
    client, home = operator.client, messages.to_pose(operator.client.latest[names.EE_POSE])
    with pytest.raises(RefusedError, match="nothing is selected"):
        client.call(names.START)
    client.watch(Image, names.MASK)
    assert operator.select() == NO_CAUSE
    client.wait_for("the mask", lambda: max(client.latest[names.MASK].data) > 200, 30)
    doubt = operator.selector.select(Request.of(operator.cell.target, (0.3, 0.4, 0)), 60).doubt
    assert "outside the cell's workspace" in doubt.sentence
    assert doubt.reason == Reason.PLACE_OUTSIDE_WORKSPACE
    elsewhere = messages.point_stamped((0.5, 0, 0), messages.header(1, "map"))
    operator.publisher(PointStamped, names.CLICKED_POINT).publish(elsewhere)
    client.wait_for(
        "its refusal", lambda: "'map'" in client.latest[names.POLICY_STATUS].status[0].message, 60
    )
    operator.wait_seconds(0.1)
    with pytest.raises(RefusedError, match="fixed frame") as refusal:
        client.call(names.START)
    assert (refusal.value.code, refusal.value.reason) == (Code.DOUBT, Reason.WRONG_POINT)
    assert home.distance_to(messages.to_pose(client.latest[names.EE_POSE]))[0] < 0.005


def centre_of_target(operator):
    return np.array(json.loads(operator.client.call(sim_names.OBJECTS))[0]["centre"])


@pytest.mark.parametrize("height", [0.8, 0.2, -0.05], ids=["another frame", "air", "under"])
def test_a_target_and_a_bad_place_are_refused_as_one_request(operator, height, monkeypatch, capsys):
    monkeypatch.setenv("ROS_DOMAIN_ID", str(DOMAIN))
    target, since = operator.cell.target, operator.client.arm.since
    assert cggt_robot(["pick", *map(str, target), "--place", "0.52", "0.2", str(height)]) == 1
    out, error = capsys.readouterr()
    assert (out, "place" in error, operator.client.arm.since) == ("", True, since)
    with pytest.raises(RefusedError, match="nothing is selected"):
        operator.retry(lambda: operator.client.call(names.START))


def test_a_script_picks_and_the_recording_replays(
    operator, cell_file, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("ROS_DOMAIN_ID", str(DOMAIN))
    target, bag = operator.cell.target, tmp_path / "bag"
    stood = centre_of_target(operator)
    assert cggt_robot(["pick", "0.3", "0.35", "0"]) == 1
    assert operator.select() == NO_CAUSE
    with Recorder(operator.client.node).recording(bag):
        assert cggt_robot(["pick", *map(str, target)]) == 0
    assert capsys.readouterr().out == "lifted\n"
    assert operator.finish().success
    assert "nothing is selected" in operator.client.latest[names.POLICY_STATUS].status[0].message
    assert cggt_robot(["pick", *map(str, target)]) == 1
    assert "put-back" in capsys.readouterr().err
    assert cggt_robot(["home"]) == 0
    assert "still holds an object" in capsys.readouterr().out
    assert cggt_robot(["put-back"]) == 0
    assert np.linalg.norm(centre_of_target(operator) - stood) < 0.01
    assert operator.cell.peak_fall_speed < 0.3

    replay = ["replay", str(bag), "--checkpoint", "Pick", "--out", str(tmp_path / "replay")]
    assert cggt_robot([*replay, "--cell", cell_file]) == 0
    row = list(csv.DictReader((tmp_path / "replay/steps.csv").open()))[10]
    assert (
        np.abs([float(row[f"{axis}_target"]) - target[n] for n, axis in enumerate("xyz")]).max()
        < 0.04
    )
    assert len(read_trial(bag, SPEC).seconds) > 10
    [grasp] = load((str(bag),), "Pick", recorded_grasps).learned
    seen = {name: grasp[name][None] for name in ("grids", "context")}
    assert grasp["results"][0] == 1
    assert load_policy("Pick").networks.call("scorer", **seen)["logits"][0, 0] > 1
