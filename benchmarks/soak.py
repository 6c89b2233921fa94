"""Episode after episode in lockstep: each node's memory, and the watchdog's false stops."""

import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.reporting import main
from benchmarks.simulated_cells import resident_megabytes
from cggt_robot.watchdog.checks import ALARMS
from cggt_sim.episodes import operate
from cggt_sim.graph import sim_graph


def measure(minutes: int, seed: int) -> dict[str, Any]:
    results, memory = [], []
    nodes = sim_graph(lockstep=True, seed=seed)
    with tempfile.TemporaryDirectory() as logs, operate(nodes, Path(logs)) as operator:
        processes, end = operator.graph.processes, time.monotonic() + 60 * minutes
        while time.monotonic() < end:
            results.append(operator.run_episode())
            memory.append([resident_megabytes(process.pid) for process in processes.values()])
    quarters = np.array([part.mean(0) for part in np.array_split(np.array(memory), 4)]).round(1)
    return {
        "episodes": len(results),
        "successes": sum(result.success for result in results),
        "watchdog_stops": sum(result.code in ALARMS for result in results),
        "faults": dict(Counter(result.fault for result in results if result.fault)),
        "megabytes_by_quarter": dict(zip(processes, quarters.T.tolist(), strict=True)),
    }


if __name__ == "__main__":
    main(measure, minutes=20, seed=100)
