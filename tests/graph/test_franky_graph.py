"""The real franky client against franky-sim's FR3, through the running graph."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped

from cggt_robot import messages, names
from cggt_robot.arm.realtime import may_use_realtime_priority
from cggt_robot.commands import checks
from cggt_robot.status.codes import Code, Mode
from cggt_sim.episodes import operate
from cggt_sim.graph import FRANKY_SIM_ADDRESS, sim_graph


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    with operate(sim_graph(arm="franky"), tmp_path_factory.mktemp("logs")) as running:
        running.client.watch(PoseStamped, names.EE_POSE)
        yield running


def grip_after(operator, seconds):
    operator.wait_seconds(seconds)
    return messages.to_pose(operator.client.latest[names.EE_POSE])


def test_it_lifts_the_cube_gently_and_holds_it_under_an_unmodelled_load(operator, cell):
    result = operator.run_episode()
    assert result.success, result
    assert result.peak_contact_force < cell.limits.max_force
    # For a few milliseconds, a finger that drags the cube wedges it against the table.
    assert result.peak_table_force < 1.5 * cell.dynamics.grasp_force
    operator.inject("load")
    first, second = grip_after(operator, 0.7), grip_after(operator, 1.0)
    assert np.less(first.distance_to(second), (0.001, 0.2)).all()
    operator.inject("none")


@pytest.mark.parametrize(
    ("fault", "cause", "codes"),
    [
        ("push", "external force", [Code.TOO_MUCH_FORCE]),
        ("link_loss", "link", [Code.LINK_LOST, Code.ARM_SILENT]),  # Whichever notices first.
        ("singularity", "singularity", [Code.NO_FORCE_ESTIMATE]),
    ],
)
def test_a_fault_of_the_robot_is_named_and_recovered_from(operator, fault, cause, codes):
    client = operator.client
    operator.prepare()
    operator.start()
    operator.inject(fault)
    client.wait_for("the hold", lambda: client.arm.mode == Mode.FAULT, 60)
    assert client.arm.cause.code in codes, client.arm.cause
    assert cause in client.arm.cause.sentence
    operator.inject("none")
    operator.wait_seconds(0.3)
    assert client.arm.mode == Mode.FAULT
    operator.retry(client.recover)
    client.home()


def test_only_the_control_thread_has_real_time_priority(operator):
    operator.prepare()
    process = operator.graph.processes["cggt_arm"].pid
    threads = [int(entry.name) for entry in Path(f"/proc/{process}/task").iterdir()]
    raised = [each for each in threads if os.sched_getscheduler(each) == os.SCHED_FIFO]
    assert (len(raised), process in raised) == (int(may_use_realtime_priority()), False)


def test_sigterm_stops_the_arm_and_then_the_doctor_can_read_it(operator, cell):
    operator.prepare()
    operator.start()
    operator.client.check = lambda: None
    operator.graph.processes["cggt_arm"].send_signal(signal.SIGTERM)
    assert operator.graph.processes["cggt_arm"].wait(30) == 0
    operator.client.wait_for(
        "its last word", lambda: "shutting down" in operator.client.arm.cause.sentence, 5
    )
    findings = list(checks.check_robot(FRANKY_SIM_ADDRESS, cell))
    assert [(each.name, each.passed) for each in findings] == [
        (name, True) for name in checks.ROBOT_CHECKS
    ]
    operator.inject("push")
    operator.wait_seconds(0.1)
    failed = [each.name for each in checks.check_robot(FRANKY_SIM_ADDRESS, cell) if not each.passed]
    assert failed == ["load"]
