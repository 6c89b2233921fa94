"""Time from a fault to the hold that answers it, in real time, on the monotonic clock."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.reporting import main
from cggt_robot.status.codes import Mode
from cggt_sim.episodes import Operator, operate
from cggt_sim.fault_injection import EXPECTED_CODES, clear_fault, inject_fault
from cggt_sim.graph import sim_graph


def _hold_seconds(operator: Operator, name: str, lead: float) -> tuple[float, str]:
    client = operator.client
    operator.prepare()
    operator.start()
    time.sleep(lead)
    began = inject_fault(operator, name)
    client.wait_for("the hold", lambda: client.arm.mode == Mode.FAULT, 10)
    result = client.arm.since - began, client.arm.cause.sentence
    clear_fault(operator)
    return result


def measure(tries: int) -> dict[str, Any]:
    rng, report = np.random.default_rng(0), {}
    with tempfile.TemporaryDirectory() as logs, operate(sim_graph(), Path(logs)) as operator:
        for name in EXPECTED_CODES:
            seconds, causes = zip(
                *(_hold_seconds(operator, name, rng.uniform(0.2, 0.6)) for _ in range(tries)),
                strict=True,
            )
            report[name] = {
                "hold_ms": [round(each * 1000) for each in seconds],
                "cause": causes[-1],
            }
    return report


if __name__ == "__main__":
    main(measure, tries=2)
