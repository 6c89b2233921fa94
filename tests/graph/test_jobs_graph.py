"""Whole jobs through one graph in lockstep, by `Robot`, the commands and the action."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from cggt_robot import Outcome, Robot, names
from cggt_robot.cli import main as cggt_robot
from cggt_robot.status.codes import Code, Mode, RefusedError
from cggt_sim import names as sim_names
from cggt_sim.episodes import operate
from cggt_sim.graph import sim_graph
from cggt_sim.processes import private_domain
from policy_core import Region

ROOT, DOMAIN = Path(__file__).parents[2], private_domain()
TRAY, FREE = Region.box((0.37, -0.26), (0.67, -0.06)), (0.66, 0.2, 0)
GENTLE = 0.44  # Metres a second, after a fall of 1 cm.


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    nodes = sim_graph(checkpoint="Pick", lockstep=True, scene=str(ROOT / "examples/kitting.yaml"))
    with operate(nodes, tmp_path_factory.mktemp("logs"), DOMAIN) as running:
        yield running


@pytest.fixture
def operator(graph, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", str(DOMAIN))
    graph.prepare()
    return graph


def centres(operator):
    bodies = json.loads(operator.client.call(sim_names.OBJECTS))
    return np.array([each["centre"] for each in bodies if each["name"] != "tray"])


def example(name):
    return [sys.executable, ROOT / "examples" / name]


@pytest.mark.slow
def test_the_tower_example_stacks_three_blocks(tmp_path, monkeypatch):
    """It comes first, since its graph is its own."""
    monkeypatch.setenv("ROS_DOMAIN_ID", str(DOMAIN))
    nodes = sim_graph(checkpoint="Pick", lockstep=True, scene=str(ROOT / "examples/tower.yaml"))
    with operate(nodes, tmp_path, DOMAIN) as operator:
        done = subprocess.run(example("tower.py"), capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        stack = [(0.55, -0.12, height) for height in (0.015, 0.045, 0.075)]
        assert centres(operator) == pytest.approx(np.array(stack), abs=0.012)


def test_the_objects_are_listed_where_they_stand(operator, capsys):
    assert cggt_robot(["objects", "--json"]) == 0
    listed = sorted(each["position"] for each in json.loads(capsys.readouterr().out))
    assert listed == pytest.approx(np.array(sorted(centres(operator).tolist())), abs=0.015)


@pytest.mark.slow
def test_the_kitting_example_fills_the_tray(operator):
    done = subprocess.run(example("kitting.py"), capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stdout) == (0, "3 moved, 0 left\n"), done.stdout + done.stderr
    assert (TRAY.outside(centres(operator)) < 0).all()
    assert operator.cell.peak_fall_speed < GENTLE and operator.client.arm.mode is Mode.READY


def test_a_pick_that_is_cancelled_keeps_its_grip_and_another_program_resumes_it(operator, capsys):
    def cancel_when_carrying(stage):
        if stage == "carrying":
            threading.Thread(target=robot.cancel).start()

    with Robot(on_stage=cancel_when_carrying) as robot:
        result = robot.pick(operator.cell.target, FREE)
    assert (result.outcome, result.is_holding) == (Outcome.CANCELLED, True)
    assert centres(operator)[0, 2] > 0.05
    assert cggt_robot(["resume"]) == 0
    assert capsys.readouterr().out == "placed\n"
    assert centres(operator)[0, :2] == pytest.approx(FREE[:2], abs=0.02)
    assert cggt_robot(["resume"]) == 1
    assert "no stopped pick" in capsys.readouterr().err


def test_a_killed_client_and_a_killed_policy_stop_the_arm_and_the_job_goes_on(operator):
    client, graph, origins = operator.client, operator.graph, centres(operator)
    with subprocess.Popen(example("kitting.py")) as program:
        client.wait_for("a lift", lambda: centres(operator)[:, 2].max() > 0.1, 120)
        program.send_signal(signal.SIGKILL)
    client.wait_for("a stop", lambda: client.arm.cause.code is Code.REQUESTER_GONE, 10)
    graph.processes["cggt_policy"].terminate()
    graph.processes["cggt_policy"].wait()
    graph.start("cggt_policy")
    assert client.arm.holding
    with Robot(patience=60) as robot:
        near = Region.around(origins[centres(operator)[:, 2].argmax()], 0.05)
        result = robot.clear(TRAY, near)
    assert (bool(result), result.moved) == (True, 1), result
    assert operator.cell.peak_fall_speed < GENTLE


def test_a_stop_between_two_motions_ends_the_job(operator):
    def stop(stage):
        if stage == "looking":
            operator.client.call(names.STOP)

    before = centres(operator)
    with Robot(on_stage=stop) as robot:
        assert robot.clear(TRAY).interruption.code is Code.STOP_REQUESTED
    assert centres(operator) == pytest.approx(before, abs=0.003)


def test_the_action_lifts_rejects_a_second_goal_and_is_cancelled(operator, workspace):
    def sourced(*command):
        return ["bash", "-c", 'source "$0" && exec "$@"', workspace / "local_setup.bash", *command]

    cell = operator.graph.nodes["cggt_arm"].parameters["cell"]
    node = [sys.executable, "-m", "cggt_robot.nodes.jobs", "--ros-args"]
    node += ["-p", "checkpoint:=Pick", "-p", f"cell:={cell}"]
    with subprocess.Popen(sourced(*node)) as server:
        try:
            checks = sourced(sys.executable, Path(__file__).with_name("action_checks.py"))
            subprocess.run(checks, check=True, timeout=300)
            operator.client.put_back()
            done = subprocess.run(
                sourced(*example("action_client.py")), capture_output=True, text=True, timeout=300
            )
        finally:
            server.terminate()
    stages = ["looking", "reaching", "grasping", "lifting", "holding", "lifted"]
    assert (done.returncode, done.stdout.split()) == (0, stages), done.stderr
    assert centres(operator)[:, 2].max() > 0.1 and server.returncode == 0


def test_the_policy_is_changed_at_rest_and_a_bad_one_changes_nothing(operator, tmp_path):
    copy = tmp_path / "own.safetensors"
    copy.write_bytes((ROOT / "policy_core/checkpoints/Pick.safetensors").read_bytes())
    with Robot() as robot:
        with pytest.raises(RefusedError, match="camera"):
            robot.use("Lift")  # It was trained for a camera that stands elsewhere.
        robot.use(os.fspath(copy))
        assert robot.status.checkpoint == str(copy)
        assert robot.pick("anything").outcome is Outcome.LIFTED
        with pytest.raises(RefusedError, match="holds an object"):
            robot.use("Pick")
