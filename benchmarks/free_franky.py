"""A task's free checkpoint through the ROS graph and real franky, from each of ten real cameras.

Each cell has another simulated arm, depth that lacks 9 to 49% of its readings, and a camera that
stands 10 mm and 0.7 degrees from its calibration. The graph is told of none of these.
"""

import dataclasses
import sys
from typing import Any

from benchmarks.reporting import main
from benchmarks.simulated_cells import simulated_cell
from policy_core.intervals import describe_rate

_CALIBRATION_ERROR = 0.01


def _cell(task: str, seed: int, episodes: int) -> list[dict[str, Any]]:
    hidden, results = {"calibration_error": _CALIBRATION_ERROR}, []
    with simulated_cell(f"{task}-free", seed, hidden=hidden, arm="franky", plant="random") as cell:
        for _ in range(episodes):
            results.append({"cell": seed} | dataclasses.asdict(cell.run_episode()))
            print(results[-1], file=sys.stderr)
    return results


def measure(task: str, seed: int, cells: int, episodes: int) -> dict[str, Any]:
    # A cell's episodes take the seeds that follow its own, and seed n takes camera n modulo ten.
    results = [each for n in range(cells) for each in _cell(task, seed + 11 * n, episodes)]
    successes = sum(each["success"] for each in results)
    return {"successes": describe_rate(successes, len(results)), "results": results}


if __name__ == "__main__":
    main(measure, task="Stack", seed=1000, cells=10, episodes=3)
