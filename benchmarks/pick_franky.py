"""Pick among household objects, through the ROS graph and real franky.

Each cell has a real lab's camera, and draws a plant with a bias of 5 N in its estimate of force.
The last has objects of 1.5 kg.
"""

import dataclasses
import re
import sys
from pathlib import Path
from typing import Any

from benchmarks.reporting import main
from benchmarks.simulated_cells import simulated_cell
from policy_core.intervals import describe_rate


def _peak_megabytes(process: int) -> int:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[0]) >> 10


def _cell(seed: int, episodes: int, **hidden: float) -> list[dict[str, Any]]:
    options: dict[str, Any] = {"arm": "franky", "plant": "random", "things": ""}
    results = []
    with simulated_cell("Pick", seed, hidden=hidden, **options) as operator:
        for _ in range(episodes):
            result = dataclasses.asdict(operator.run_episode())
            result |= {"object": operator.cell.object_name, "is_held": operator.client.arm.holding}
            result["policy_mb"] = _peak_megabytes(operator.graph.processes["cggt_policy"].pid)
            print(result, file=sys.stderr)
            results.append(result)
    return results


def _summary(results: list[dict[str, Any]]) -> dict[str, Any]:
    successes = sum(each["success"] and each["is_held"] for each in results)
    return {"successes": describe_rate(successes, len(results)), "results": results}


def measure(seed: int, cells: int, episodes: int, heavy: int) -> dict[str, Any]:
    # A cell's episodes take the seeds that follow its own.
    usual = [each for number in range(cells) for each in _cell(seed + 11 * number, episodes)]
    report = {"household": _summary(usual)}
    if heavy:
        report["1.5 kg"] = _summary(_cell(seed + 100, heavy, object_mass=1.5))
    return report


if __name__ == "__main__":
    main(measure, seed=1000, cells=4, episodes=5, heavy=4)
