"""The real arm node and the real franky client, against a robot whose buttons get pressed."""

import contextlib

import pytest
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState

from cggt_robot import names
from cggt_robot.cli import main as cggt_robot
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.commands import checks
from cggt_robot.launching.graph import NodeSpec
from cggt_robot.status.codes import Code, Mode, RefusedError
from cggt_robot.status.records import ArmStatus
from cggt_sim.graph import FRANKY_SIM_ADDRESS
from cggt_sim.plants import find_plant
from cggt_sim.processes import RunningGraph, private_domain
from cggt_sim.worlds.franky_world import FrankyWorld
from policy_core import CggtError
from policy_core.io.cell import Fingers

DOMAIN = private_domain()


@pytest.fixture(scope="module")
def longer(cell):
    return cell.model_copy(update={"fingers": Fingers(extra_length=0.03)})


@pytest.fixture(scope="module")
def press(spec, longer):
    """The robot has fingers 30 mm longer than Franka's."""
    with contextlib.closing(FrankyWorld(spec, longer, 0.0, find_plant("panda"))) as world:

        def inject(fault, seconds=0):
            world.inject(fault)
            world.advance(0, None)
            world.advance(seconds, None)

        yield inject


@contextlib.contextmanager
def arm_node(logs, **parameters):
    parameters |= {"robot_ip": FRANKY_SIM_ADDRESS, "realtime": False, "stale_seconds": 5.0}
    nodes = [NodeSpec("cggt_robot", "arm", "cggt_arm", parameters)]
    with RunningGraph(nodes, logs, DOMAIN) as graph, GraphClient(domain=DOMAIN) as client:
        client.check = graph.check
        client.watch(PoseStamped, names.EE_POSE)
        client.watch(JointState, names.JOINT_STATES)
        client.report(ArmStatus, 60)
        yield client
    assert graph.processes["cggt_arm"].returncode == 0


def says(client, mode, advice="", code=Code.NONE):
    def is_said():
        arm = client.arm
        return (arm.mode, arm.waiting.code) == (mode, code) and advice in arm.waiting.sentence

    client.wait_for(f"{mode}: {advice}", is_said, 30)


def fresh(client, topic):
    client.latest.pop(topic, None)
    return client.wait_for(topic, lambda: client.latest.get(topic), 30)


def test_the_calibrating_arm_waits_out_every_mode_and_moves_only_its_fingers(
    press, cell, tmp_path, monkeypatch
):
    press("reflex")
    [_, mode] = checks.check_robot(FRANKY_SIM_ADDRESS, cell)
    assert (mode.name, mode.passed, "press the user stop" in mode.remedy) == (
        "robot mode",
        False,
        True,
    )
    with arm_node(tmp_path, calibrating=True) as client:
        says(client, "disarmed", "press the user stop and release it", Code.LINK_LOST)
        press("user_stop")
        press("none")
        says(client, "disarmed")
        for button, advice in (("user_stop", "Release it"), ("guiding", "Let go")):
            press(button)
            says(client, "disarmed", advice, Code(button))
            fresh(client, names.EE_POSE)
        press("link_loss")
        says(client, "disarmed", "link", Code.LINK_LOST)
        press("none")
        says(client, "disarmed")
        fresh(client, names.EE_POSE)

        press("unhomed_hand", 1)  # The node polls the Hand, and must have read this.
        with pytest.raises(RefusedError, match=r"30\.0 mm .* fingers\.extra_length") as refusal:
            client.call(names.HOME)
        assert refusal.value.code == Code.WRONG_END_EFFECTOR
        monkeypatch.setenv("ROS_DOMAIN_ID", str(DOMAIN))
        with pytest.raises(CggtError, match="not homed") as failure:
            client.move_fingers(closed=True)
        assert failure.value.code == Code.HAND_FAILED
        assert (cggt_robot(["release"]), cggt_robot(["grip"]), cggt_robot(["grip"])) == (0, 0, 0)
        assert fresh(client, names.JOINT_STATES).position[-1] < 0.002
        press("hand_refuses")
        with pytest.raises(CggtError, match=r"did not open: .*Command failed"):
            client.move_fingers(closed=False)
        assert (client.arm.mode, client.arm.cause.code) == (Mode.FAULT, Code.HAND_FAILED)
        press("none")
        client.move_fingers(closed=False)


def test_a_holding_arm_that_is_stopped_never_resumes_by_itself(press, longer, tmp_path):
    longer.write(tmp_path / "cell.yaml")
    with arm_node(tmp_path, cell=str(tmp_path / "cell.yaml")) as client:
        client.home()
        press("user_stop")
        says(client, "fault", "Release it", Code.USER_STOP)
        with pytest.raises(RefusedError, match="user stop is pressed"):
            client.call(names.RECOVER)
        press("none")
        says(client, "fault")
        client.request(names.RECOVER)
        client.home()
        press("reflex")
        says(client, "fault", "cggt-robot recover", Code.REFLEX)
        client.request(names.RECOVER)
        says(client, "stopped")
        client.home()

        assert client.call(names.DISARM) == "disarmed"
        press("guiding")  # With a motion running, this would be a fault.
        says(client, "disarmed", "Let go", Code.GUIDING)
        with pytest.raises(RefusedError, match="being guided"):
            client.call(names.HOME)
