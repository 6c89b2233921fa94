"""Each stop, fault and refusal has its code, which crosses ROS beside the released keys."""

import numpy as np
import pytest
from toy_arm import Toy

from cggt_robot import messages, names
from cggt_robot.arm.driver import ArmError, HandError, LinkError, RobotMode
from cggt_robot.status.codes import NO_CAUSE, Cause, Code, Mode
from cggt_robot.status.monitor import StatusMonitor
from cggt_robot.status.records import (
    ERROR,
    OK,
    ArmStatus,
    PolicyStatus,
    Progress,
    Reply,
    WatchdogStatus,
    read_refusal,
    refusal_text,
    values_of,
)
from policy_core.reasons import Reason

DOUBT = Cause("it is too wide [by 3 mm]", Code.DOUBT, Reason.TOO_WIDE)


@pytest.fixture
def running(spec, cell):
    toy = Toy(spec, cell)
    toy.go_home()
    toy.start()
    toy.step()
    return toy


def sent(name="", level=OK, text="", **values):
    return messages.diagnostics(name, level, text, 0, **values)


def fall_silent(toy, arm_seconds):
    toy.now += 1
    toy.set(time=toy.state.time + arm_seconds)


FAULTS = {
    Code.TOO_MUCH_FORCE: lambda toy: toy.set(force=np.array([0, 27.0, 0])),
    Code.NO_FORCE_ESTIMATE: lambda toy: toy.set(force_is_known=False),
    Code.WRONG_END_EFFECTOR: lambda toy: toy.set(hand_mismatch="another hand"),
    Code.BAD_ARM_STATE: lambda toy: toy.set(finger_gap=np.nan),
    Code.HAND_FAILED: lambda toy: setattr(toy, "error", HandError("broken")),
    Code.LINK_LOST: lambda toy: setattr(toy, "error", LinkError("broken")),
    Code.ROBOT_ERROR: lambda toy: setattr(toy, "error", ArmError("broken")),
    Code.REFLEX: lambda toy: toy.set(robot_mode=RobotMode.REFLEX),
    Code.USER_STOP: lambda toy: toy.set(robot_mode=RobotMode.USER_STOP),
    Code.GUIDING: lambda toy: toy.set(robot_mode=RobotMode.GUIDING),
    Code.RECOVERING: lambda toy: toy.set(robot_mode=RobotMode.RECOVERING),
    Code.LOCKED: lambda toy: toy.set(robot_mode=RobotMode.LOCKED),
    Code.NOT_EXCLUSIVE: lambda toy: toy.publishers.update([names.ACTION] * 2),
    Code.ARM_SILENT: lambda toy: fall_silent(toy, 0),
    Code.NODE_SILENT: lambda toy: fall_silent(toy, 1),
    Code.STALE_FRAME: lambda toy: toy.arm.on_action(np.zeros(7), 0.3),
    Code.CLOCK_MISMATCH: lambda toy: toy.arm.on_action(np.zeros(7), -3600),
    Code.BAD_ACTION: lambda toy: toy.arm.on_action(np.full(7, 9), 0),
}


@pytest.mark.parametrize("code", FAULTS)
def test_each_fault_gives_its_code(running, code):
    FAULTS[code](running)
    running.arm.tick()
    status = ArmStatus.find(sent(ArmStatus.name, **running.arm.status().values()))
    assert status == running.arm.status()
    assert (status.mode, status.cause.code, len(status.causes)) == (Mode.FAULT, code, 1)
    running.publishers.clear()
    assert running.requests.hear("next", "home").cause.code == Code.IN_FAULT
    running.arm.shut_down()
    assert (running.arm.cause.code, "shutting down" in running.arm.cause.sentence) == (code, True)


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("start", Code.NOT_HOME),
        ("put back", Code.NOT_HOLDING),
        ("recover", Code.NO_FAULT),
        ("dance", Code.UNKNOWN_REQUEST),
    ],
)
def test_each_refusal_gives_its_code(running, command, code):
    assert running.requests.hear("early", "home").cause.code == Code.BUSY
    running.arm.stop()
    assert running.arm.cause.code == Code.STOP_REQUESTED
    reply = running.requests.hear("next", command)
    assert (reply.progress, reply.cause.code) == (Progress.REFUSED, code)


@pytest.mark.parametrize(
    ("record", "text", "released"),
    [
        (PolicyStatus(done=True), "", {"done": "True"}),
        (PolicyStatus(doubt=DOUBT, opening=0.04), str(DOUBT), {"opening": "0.04"}),
        (WatchdogStatus(room_below=True), "", {"room_below": "True", "objection": ""}),
        (WatchdogStatus(alarm=Cause("frozen", Code.CAMERA_FROZEN)), "frozen", {}),
        (Reply(progress=Progress.MOVING), "", {"progress": "moving", "mode": "", "cause": ""}),
        (
            Reply(progress=Progress.ENDED, mode=Mode.STOPPED, cause=DOUBT),
            str(DOUBT),
            {"mode": "stopped", "cause_code": "doubt", "cause_reason": "too_wide"},
        ),
    ],
)
def test_a_status_comes_back_as_it_was_sent(record, text, released):
    message = messages.status(record, 0)
    assert type(record).read(message) == record
    assert message.status[0].message == text
    assert values_of(message.status[0]).items() >= released.items()


@pytest.mark.parametrize("cause", [DOUBT, Cause("no [fault]\nhere", Code.NO_FAULT)])
def test_a_services_refusal_carries_its_codes(cause):
    assert read_refusal(refusal_text(cause)) == cause
    assert read_refusal(cause.sentence) == Cause(cause.sentence, Code.OTHER)


def test_the_last_releases_statuses_have_no_codes_and_still_count(running):
    old = sent(ArmStatus.name, mode="fault", cause="a push", waiting="", dry_run=False)
    assert ArmStatus.find(old).causes == [Cause("a push", Code.OTHER)]
    assert PolicyStatus.read(sent(done=False)).doubt == NO_CAUSE
    running.arm.on_policy(PolicyStatus.read(sent(text="lost", done=False)))
    assert running.arm.cause == Cause("doubt: lost", Code.OTHER)


EMPTY = sent()
EMPTY.status.clear()
MALFORMED = {
    "no status": EMPTY,
    "a bad flag": sent(done="perhaps", room_below="perhaps"),
    "an unknown code": sent(doubt_code="new", alarm_code="new", room_below=True),
    "an error without a cause": sent(level=ERROR, room_below=True, done=True),
}


@pytest.mark.parametrize("message", MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_status_holds_the_arm(running, message):
    running.arm.on_policy(PolicyStatus.read(message))
    assert (running.arm.mode, running.arm.cause.code) == (Mode.STOPPED, Code.MALFORMED_STATUS)
    running.arm.on_policy(PolicyStatus())
    running.go_home()
    running.start()
    running.step()
    running.arm.on_watchdog(status := WatchdogStatus.read(message))
    assert (running.arm.mode, running.arm.cause.code) == (Mode.FAULT, Code.MALFORMED_STATUS)
    assert (running.sent[-1][0], status.room_below) == ("hold", False)
    assert Reply.read(message).progress == Progress.REFUSED


def test_a_malformed_report_of_the_arm_counts_as_silence():
    monitor = StatusMonitor()
    monitor.hear(sent(ArmStatus.name, mode="ready"))
    assert monitor.why_not(names.HOME) is None
    monitor.hear(sent(ArmStatus.name, mode="dancing"))
    assert monitor.why_not(names.HOME) == "the graph is not running"
