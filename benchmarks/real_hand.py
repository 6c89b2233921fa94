"""Lift through franky, on arms with the real Hand and a biased estimate of force.

Each of five cells draws a plant with a bias of 5 N, and grips with 30, 40, 50, 60 or 70 N. Then
a cube of 1.5 kg is tried, with the gentlest grip. Whatever is lifted is put back.
"""

import dataclasses
import sys
from typing import Any

from benchmarks.reporting import main
from benchmarks.simulated_cells import simulated_cell
from cggt_sim.episodes import Operator
from policy_core.errors import CggtError
from policy_core.intervals import describe_rate

_GRIPS = (30, 40, 50, 60, 70)
_FRANKY: dict[str, Any] = {"arm": "franky", "plant": "random"}


def _episode(operator: Operator) -> dict[str, Any]:
    result, client = dataclasses.asdict(operator.run_episode()), operator.client
    if client.arm.holding and not result["fault"]:
        try:
            result["put_back"] = client.put_back().mode
        except CggtError as error:
            result["put_back"] = str(error)
        for name in ("peak_contact_force", "peak_fall_speed"):
            result[f"{name}_with_put_back"] = round(getattr(operator.cell, name), 2)
    print(result, file=sys.stderr)
    return result


def _summary(results: list[dict[str, Any]]) -> dict[str, Any]:
    successes = describe_rate(sum(each["success"] for each in results), len(results))
    faults = sum(bool(each["fault"]) for each in results)
    return {"successes": successes, "faults": faults, "results": results}


def measure(seed: int, episodes: int, heavy: int) -> dict[str, Any]:
    results = []
    for number, grip in enumerate(_GRIPS):
        # A cell's episodes take the seeds that follow its own.
        with simulated_cell("Lift", seed + 11 * number, grasp_force=grip, **_FRANKY) as cell:
            results += [{"grasp_force": grip} | _episode(cell) for _ in range(episodes)]
    with simulated_cell("Lift", seed + 100, hidden={"object_mass": 1.5}, **_FRANKY) as cell:
        loaded = [_episode(cell) for _ in range(heavy)]
    return {"Lift": _summary(results), "Lift, 1.5 kg": _summary(loaded)}


if __name__ == "__main__":
    main(measure, seed=400, episodes=4, heavy=4)
