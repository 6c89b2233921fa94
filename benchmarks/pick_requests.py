"""`cggt-robot pick` against the simulator's true poses. Every second request has a bad place.

Each cell has another camera, and takes ten requests: five good ones, and one of each bad kind.
"""

import itertools
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.reporting import main
from benchmarks.simulated_cells import simulated_cell
from cggt_robot.status.codes import Mode
from cggt_sim import names as sim_names
from cggt_sim.episodes import Operator
from policy_core.errors import CggtError
from sim_training.pick.objects.tabletop import LIFTED, PLACED

_GOALS = ("place", "tray", "stack")
_BAD = ("in the air", "on a rim", "inside an object", "under the table", "in another frame")
_GOOD = ("good", "good", "no place", "good", "good")
_DROP_SPEED = 0.44  # Metres a second, after a fall of 1 cm.


def _objects(operator: Operator) -> list[dict[str, Any]]:
    return json.loads(operator.client.call(sim_names.OBJECTS))


def _foot(body: dict[str, Any]) -> np.ndarray:
    return np.append(body["centre"][:2], np.min(body["corners"], 0)[2])


def _place(kind: str, operator: Operator, rng: np.random.Generator) -> np.ndarray | None:
    good, others = np.array(operator.cell.place), _objects(operator)[1:]
    other = min(others, key=lambda body: float(np.linalg.norm(_foot(body) - good)))
    corners = np.array(other["corners"])
    top = corners[corners[:, 2] > corners[:, 2].max() - 0.003]
    solids = [body for body in others if body["name"] != "tray"]
    solid = min(solids, key=lambda body: float(np.linalg.norm(_foot(body) - good)))
    return {
        "good": good,
        "no place": None,
        "in the air": good + np.array([0, 0, rng.uniform(0.04, 0.25)]),
        "on a rim": top[np.linalg.norm(top[:, :2] - other["centre"][:2], axis=1).argmax()],
        "inside an object": _foot(solid),
        "under the table": np.append(good[:2], -rng.uniform(0.03, 0.09)),
        "in another frame": good + np.array([rng.choice([0, -0.56]), 0, 0.8]),
    }[kind]


def _request(kind: str, operator: Operator, rng: np.random.Generator) -> dict[str, Any]:
    operator.prepare()
    operator.wait_seconds(0.3)
    place, before = _place(kind, operator, rng), _foot(_objects(operator)[0])
    words = [f"{each:.4f}" for each in operator.cell.target or ()]
    words += [] if place is None else ["--place", *(f"{each:.4f}" for each in place)]
    program = Path(sys.executable).with_name("cggt-robot")
    done = subprocess.run([program, "pick", *words], capture_output=True, text=True, check=False)
    operator.wait_seconds(1.0)
    foot, client = _foot(_objects(operator)[0]), operator.client
    is_holding, has_moved = client.arm.holding, client.arm.mode != Mode.READY
    if place is None:
        is_true = foot[2] > before[2] + LIFTED
    else:
        is_true = not is_holding and np.linalg.norm(foot - place) < PLACED
    put_back: str | None = None
    if is_holding:
        try:
            put_back = client.put_back().mode
        except CggtError as error:
            put_back = str(error)
    result = {
        "kind": kind,
        "object": operator.cell.object_name,
        "exit": done.returncode,
        "said": (done.stdout + done.stderr).strip(),
        "is_true": bool(is_true),
        "has_moved": has_moved,
        "put_back": put_back,
        "peak_force": round(operator.cell.peak_contact_force, 1),
        "peak_fall_speed": round(operator.cell.peak_fall_speed, 2),
    }
    print(result, file=sys.stderr)
    return result


def _summary(results: list[dict[str, Any]]) -> dict[str, Any]:
    counts: Counter[str] = Counter()
    for each in results:
        counts.update(
            requests=1,
            exit_0=each["exit"] == 0,
            false_success=each["exit"] == 0 and not each["is_true"],
            false_failure=each["exit"] != 0 and each["is_true"],
            refused_before_moving=not each["has_moved"],
            dropped=each["peak_fall_speed"] > _DROP_SPEED,
        )
    return {k: int(v) for k, v in counts.items()} | {
        "peak_force": max(each["peak_force"] for each in results)
    }


def measure(seed: int, cells: int) -> dict[str, Any]:
    rng, results = np.random.default_rng(seed), []
    for number, goal in zip(range(cells), itertools.cycle(_GOALS)):
        with simulated_cell("Pick", seed + 11 * number, goal=goal, lockstep=True) as operator:
            for kind in itertools.chain(*zip(_GOOD, _BAD, strict=True)):
                results.append(_request(kind, operator, rng))
    return {
        "good": _summary([each for each in results if each["kind"] in _GOOD]),
        "bad": _summary([each for each in results if each["kind"] in _BAD]),
        "results": results,
    }


if __name__ == "__main__":
    main(measure, seed=600, cells=6)
