"""Pick after pick in one graph, each with a place: by how much does each node's memory grow?

One box goes to and fro. The speed limits are raised, so that the run is short.
"""

import sys
from collections import Counter
from typing import Any

import numpy as np

from benchmarks.reporting import main
from benchmarks.simulated_cells import one_box_cell, resident_megabytes
from cggt_robot import Robot
from policy_core.safety import Limits

_PLACES = ((0.54, 0.08, 0), (0.47, 0.08, 0))
_WARMING_PICKS = 5


def measure(picks: int) -> dict[str, Any]:
    outcomes: Counter[str] = Counter()
    memory = []
    limits = Limits(max_speed=0.4, max_descent_speed=0.2, landing_speed=0.15)
    with one_box_cell(limits) as operator, Robot(patience=60) as robot:
        processes = operator.graph.processes
        for number in range(picks):
            result = robot.pick("anything", _PLACES[number % 2])
            outcomes[str(result.reason)] += 1
            if not result:
                operator.prepare()
            memory.append([resident_megabytes(each.pid) for each in processes.values()])
            print(number, result, np.round(memory[-1]), file=sys.stderr)
    table = np.array(memory)
    after = {"after_1": table[0], f"after_{_WARMING_PICKS}": table[_WARMING_PICKS - 1]}
    figures = after | {"last": table[-1], "most": table.max(0)}
    return {
        "outcomes": dict(outcomes),
        "megabytes": {
            node: {name: round(float(row[column]), 1) for name, row in figures.items()}
            for column, node in enumerate(processes)
        },
    }


if __name__ == "__main__":
    main(measure, picks=200)
