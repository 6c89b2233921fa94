"""Lift and Pick through the ROS graph, on a table that is higher or lower than the cell says."""

import sys
from collections import Counter
from typing import Any

from benchmarks.reporting import main
from benchmarks.simulated_cells import simulated_cell
from cggt_robot.status.codes import RefusedError
from cggt_sim.episodes import Operator

_MILLIMETRES = (-40, -30, -20, -10, 10, 20, 30, 40)


def _episode(operator: Operator) -> dict[str, Any]:
    operator.prepare()
    operator.wait_seconds(0.5)
    try:
        if doubt := operator.select():
            raise RefusedError(*doubt)
        operator.start()
    except RefusedError as error:
        return {"outcome": "refused", "cause": str(error), "peak_force": 0.0}
    result = operator.finish()
    outcome = "lifted" if result.success else "failed"
    return {"outcome": outcome, "cause": result.ended_by, "peak_force": result.peak_contact_force}


def measure(seed: int, episodes: int) -> dict[str, Any]:
    report = {}
    for checkpoint in ("Lift", "Pick"):
        for number, error in enumerate(_MILLIMETRES):
            hidden = {"table_error": error / 1000}
            with simulated_cell(
                checkpoint, seed + 11 * number, hidden=hidden, lockstep=True
            ) as cell:
                results = [_episode(cell) for _ in range(episodes)]
            print(checkpoint, error, results, file=sys.stderr)
            report[f"{checkpoint} {error:+} mm"] = {
                **Counter(each["outcome"] for each in results),
                "peak_force": max(each["peak_force"] for each in results),
                "causes": [each["cause"] for each in results],
            }
    return report


if __name__ == "__main__":
    main(measure, seed=800, episodes=3)
