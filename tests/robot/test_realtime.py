import os
import subprocess
import sys

import pytest

from cggt_robot.arm import realtime
from cggt_robot.commands import checks
from policy_core import CggtError

MAINLINE = "#1 SMP PREEMPT_RT Debian 6.12.38-1 (2025-07-16)"
PATCHED = "#1 SMP PREEMPT RT Mon Nov 19 10:00:00 CET 2018"
ORDINARY = "#51-Ubuntu SMP PREEMPT_DYNAMIC Thu Dec  5 13:09:44 UTC 2024"


@pytest.fixture
def computer(monkeypatch, tmp_path):
    def become(version, flag=None, may_schedule=True):
        def set_scheduler(*_):
            if not may_schedule:
                raise PermissionError

        if flag is not None:
            (tmp_path / "realtime").write_text(flag)
        uname = os.uname_result(("Linux", "cell", "6.12.0", version, "x86_64"))
        monkeypatch.setattr(os, "uname", lambda: uname)
        monkeypatch.setattr(os, "sched_setscheduler", set_scheduler)
        monkeypatch.setattr(realtime, "_KERNEL_FLAG", tmp_path / "realtime")

    return become


@pytest.mark.parametrize(("version", "flag"), [(MAINLINE, None), (PATCHED, "1\n")])
def test_mainline_and_patched_kernels_are_recognised(computer, version, flag):
    computer(version, flag)
    realtime.require_realtime()
    assert [finding.passed for finding in checks.check_realtime()] == [True, True]


@pytest.mark.parametrize(
    ("state", "passed", "cause"),
    [
        ((ORDINARY,), [False, True], "not PREEMPT_RT"),
        ((ORDINARY, "0\n"), [False, True], "not PREEMPT_RT"),
        ((MAINLINE, None, False), [True, False], "rtprio 99"),
        ((ORDINARY, None, False), [False, False], "not PREEMPT_RT.*rtprio 99"),
    ],
)
def test_the_node_and_the_doctor_name_what_is_missing(computer, state, passed, cause):
    computer(*state)
    with pytest.raises(CggtError, match=cause):
        realtime.require_realtime()
    assert [finding.passed for finding in checks.check_realtime()] == passed


def test_the_priority_check_agrees_with_the_kernel_and_leaves_the_caller_as_it_was():
    program = "import os; os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(99))"
    allowed = subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0
    before = os.sched_getscheduler(0)
    assert realtime.may_use_realtime_priority() == allowed
    assert os.sched_getscheduler(0) == before
