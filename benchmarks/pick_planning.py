"""Does the policy node keep its rate while it plans? The graph runs in real time. Nothing moves.

A step is missed when a control period has a frame and no action. `idle` is the same graph with
nothing selected. The first request in words loads the model, and is timed apart.
"""

import time
from collections import defaultdict
from typing import Any

import numpy as np
from sensor_msgs.msg import CameraInfo, Joy

from benchmarks.reporting import main
from benchmarks.simulated_cells import simulated_cell, true_centres
from cggt_robot import names
from cggt_robot.client.graph_backend import GraphBackend
from policy_core.pick.request import Request
from policy_core.sensing.images import nanoseconds
from policy_core.sensing.pairing import control_slot

_IDLE_SECONDS = 0.7


def measure(seed: int, scenes: int) -> dict[str, Any]:
    frames: set[int] = set()
    delays: dict[int, float] = {}
    spans: dict[str, list[tuple[int, int]]] = defaultdict(list)

    def hear(action: Joy) -> None:
        stamp = nanoseconds(action)
        delays[control_slot(stamp)] = (time.time_ns() - stamp) / 1e6

    with simulated_cell("Pick", seed, things="") as operator:
        client, backend = operator.client, GraphBackend(operator.client, patience=120)
        client.watch(Joy, names.ACTION, hear, 50)
        client.watch(
            CameraInfo, names.COLOUR_INFO, lambda info: frames.add(control_slot(nanoseconds(info)))
        )
        for number in range(scenes):
            operator.prepare()
            targets = {"point": true_centres(operator)[0], "anything": "anything"}
            targets["words" if number else "first words"] = "the mug"
            for name, target in targets.items():
                began = time.time_ns()
                backend.select(Request.of(target))
                spans[name].append((began, time.time_ns()))
                backend.withdraw()
            time.sleep(_IDLE_SECONDS)
            spans["idle"].append((time.time_ns() - int(_IDLE_SECONDS * 5e8), time.time_ns()))
        time.sleep(_IDLE_SECONDS)

    def summary(times: list[tuple[int, int]]) -> dict[str, float]:
        steps = frames & {slot for span in times for slot in range(*map(control_slot, span))}
        seconds = np.diff(times) / 1e9
        return {
            "median_seconds": round(float(np.median(seconds)), 2),
            "most_seconds": round(float(seconds.max()), 2),
            "steps": len(steps),
            "missed_steps": len(steps - set(delays)),
            "slowest_answer_ms": round(max(delays.get(each, 0) for each in steps)),
        }

    return {name: summary(times) for name, times in spans.items()}


if __name__ == "__main__":
    main(measure, seed=1000, scenes=10)
