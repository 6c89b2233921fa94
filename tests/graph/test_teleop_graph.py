"""A gamepad takes over in a trial, and demonstrates in another."""

import pytest
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import Joy

from benchmarks.simulated_cells import running
from cggt_robot import messages, names
from cggt_robot.commands.trials import run_trials
from cggt_robot.launching.graph import teleop_nodes
from cggt_robot.recording.trial_log import TrialLog
from cggt_robot.status.codes import Code, Mode
from cggt_sim.graph import sim_graph
from policy_core.recordings.steps import Recording


def test_a_gamepad_corrects_a_trial_and_demonstrates_another(tmp_path):
    with running([*sim_graph(lockstep=True), teleop_nodes("gamepad")[1]]) as operator:
        client, joy = operator.client, operator.publisher(Joy, "joy")
        client.watch(PoseStamped, names.EE_POSE)

        def push_left(is_held):
            joy.publish(Joy(axes=[1.0, 0, 0, 0, 0, 0], buttons=[0] * 9 + [is_held] + [0] * 5))
            operator.wait_seconds(0.05)
            return messages.to_pose(client.latest[names.EE_POSE]).position[1]

        def ask(question):
            if "Type y" in question:
                before = [push_left(0) for _ in range(5)][-1]
                client.wait_for("the move", lambda: push_left(1) > before + 0.05, 60)
                assert client.arm.mode == Mode.TELEOPERATED
                push_left(0)
                client.wait_for("the hold", lambda: client.arm.mode == Mode.STOPPED, 10)
                assert client.arm.cause.code == Code.BUTTON_RELEASED
            return "y"

        operator.prepare()
        for demonstrate in (False, True):
            run_trials(client, TrialLog(tmp_path), ["plain"], 1, ask, demonstrate)
    log = TrialLog(tmp_path)
    assert [[turn.driver for turn in trial.turns] for trial in log.trials] == [
        ["policy", "person", "nobody"],
        ["person", "nobody"],
    ]
    assert log.summary().startswith("plain: 0/1")
    assert "demonstrated by a person: 1, of which 1 succeeded" in log.summary()
    for trial in log.trials:
        steps = list(Recording(tmp_path / trial.bag).steps())
        assert {step.driver for step in steps} == trial.drivers
        assert steps[-1].action == pytest.approx([0, 0.5, 0, 0, 0, 0, 0])
