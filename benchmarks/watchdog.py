"""How soon the watchdog stops the arm, in lockstep and in simulated time.

Each fault comes at a random moment of an episode. The soak counts false stops.
"""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray

from benchmarks.reporting import main
from cggt_robot import names
from cggt_robot.status.records import WatchdogStatus
from cggt_robot.watchdog.checks import ALARMS
from cggt_sim.episodes import Operator, operate
from cggt_sim.graph import sim_graph
from policy_core.sensing.images import nanoseconds

_IN_TIME = 0.5


def _delay(operator: Operator, fault: str, lead: float, alarms: list[int]) -> float | None:
    """None for a fault that did not stop the arm."""
    operator.prepare()
    operator.start()
    operator.wait_seconds(lead)
    alarms.clear()
    operator.inject(fault)
    began = operator.cell.fault_stamp
    operator.wait_seconds(_IN_TIME + 0.1)
    caught = bool(alarms) and alarms[0] > began and operator.client.arm.cause.code in ALARMS
    operator.client.call(names.STOP)
    operator.inject("none")
    operator.wait_seconds(0.5)  # Until then, the arm as a shifted camera saw it is an obstacle.
    return round((alarms[0] - began) / 1e9, 3) if caught else None


def measure(tries: int, seed: int) -> dict[str, Any]:
    rng, report = np.random.default_rng(seed), {}
    alarms: list[int] = []

    def note(message: DiagnosticArray) -> None:
        if WatchdogStatus.read(message).alarm:
            alarms.append(nanoseconds(message))

    nodes = sim_graph(lockstep=True, seed=seed)
    with tempfile.TemporaryDirectory() as logs, operate(nodes, Path(logs)) as operator:
        operator.client.watch(DiagnosticArray, names.WATCHDOG, note)
        for fault in ("shifted_camera", "covered_lens"):
            delays = [_delay(operator, fault, rng.uniform(0, 2.5), alarms) for _ in range(tries)]
            caught = sum(delay is not None and delay <= _IN_TIME for delay in delays)
            report[fault] = {"caught_in_time": caught, "seconds": delays}
    return report


if __name__ == "__main__":
    main(measure, tries=20, seed=0)
