"""Tables of six objects, cleared into a tray by `Robot.clear` through the graph and real franky.

Each cell has a real lab's camera, and a plant with a bias of 5 N in its estimate of force. With
`--shapes 1` the objects are boxes and cylinders, on which settings may be chosen.
"""

import itertools
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.reporting import main
from benchmarks.simulated_cells import simulated_cell, true_centres, unseen_objects
from benchmarks.tables import IN_TRAY, OBJECTS, TRAY, plain_shapes, write_table
from cggt_robot import Outcome, Robot
from cggt_robot.status.selections import LOOKING
from cggt_sim.episodes import Operator
from policy_core.force import GRAVITY
from policy_core.intervals import describe_rate

_MOST_FALL = 0.03


class Stage(NamedTuple):
    """As it began, by the simulator."""

    name: str
    seconds: float
    in_tray: int
    peak_fall_speed: float


def in_tray(operator: Operator) -> int:
    return int((TRAY.outside(true_centres(operator)) < 0).sum())


def _cycles(stages: list[Stage]) -> list[tuple[Stage, Stage]]:
    """From the look before each pick that set off, to the look after it."""
    looks = [number for number, each in enumerate(stages) if each.name == LOOKING]
    cycles: list[tuple[Stage, Stage]] = []
    for first, last in itertools.pairwise([*looks, len(stages) - 1]):
        if any(each.name == "reaching" for each in stages[first:last]):
            cycles.append((stages[first], stages[last]))
    return cycles


def _table(seed: int, shapes: list[str]) -> dict[str, Any]:
    stages: list[Stage] = []
    with tempfile.TemporaryDirectory() as folder:
        write_table(file := Path(folder, "table.yaml"), shapes, seed)
        options: dict[str, Any] = {"arm": "franky", "plant": "random", "things": ""}
        with simulated_cell("Pick", seed, scene=str(file), **options) as operator:

            def note(stage: str) -> None:
                count = in_tray(operator) if stage in (LOOKING, "end") else -1
                now = operator.cell
                stages.append(Stage(stage, now.stamp / 1e9, count, now.peak_fall_speed))

            with Robot(on_stage=note, patience=60) as robot:
                result = robot.clear(IN_TRAY)
            note("end")
            cell = operator.cell
    arrivals = [(first, last) for first, last in _cycles(stages) if last.in_tray > first.in_tray]
    arrived, left = stages[-1].in_tray, len(result.left)
    report = {
        "seed": seed,
        "in_tray": arrived,
        "report": str(result),
        "failed_tries": [
            str(each.reason) for each in result.picks if each.outcome != Outcome.PLACED
        ],
        "claims_too_much": result.moved > arrived
        or (
            not (result.interruption or result.unseen)
            and left + len(result.dropped) < OBJECTS - arrived
        ),
        "is_exact": result.moved == arrived
        and not result.interruption
        and left == OBJECTS - arrived,
        "fall_mm": round(1000 * cell.peak_fall_speed**2 / (2 * GRAVITY)),
        "stages_before_fall": [
            each.name for each in stages if each.peak_fall_speed < cell.peak_fall_speed
        ][-3:],
        "peak_newtons": round(cell.peak_contact_force),
        "cycle_seconds": [round(last.seconds - first.seconds, 1) for first, last in arrivals],
    }
    print(report, file=sys.stderr)
    return report


def measure(seed: int, tables: int, shapes: int) -> dict[str, Any]:
    seeds = range(seed, seed + tables)
    results = [_table(each, plain_shapes(each) if shapes else unseen_objects()) for each in seeds]
    cycles = [seconds for each in results for seconds in each["cycle_seconds"]]
    return {
        "in_tray": describe_rate(sum(each["in_tray"] for each in results), OBJECTS * tables),
        "tables_with_a_fall": sum(each["fall_mm"] > 1000 * _MOST_FALL for each in results),
        "reports_that_claim_too_much": sum(each["claims_too_much"] for each in results),
        "exact_reports": sum(each["is_exact"] for each in results),
        "cycle_seconds_quartiles": np.percentile(cycles or [0], (25, 50, 75)).round(1).tolist(),
        "results": results,
    }


if __name__ == "__main__":
    main(measure, seed=1000, tables=10, shapes=0)
