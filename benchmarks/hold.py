"""How well franky-sim's arm holds a target, on each plant, with a cell file of format 1.

The arm is stopped at full speed in several places, and then homed. Each hold is watched from one
second after it began, on the robot's clock.
"""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.reporting import main
from cggt_robot.arm.franka import Franka
from cggt_robot.arm.liveness import Timing
from cggt_robot.arm.supervisor import Supervisor
from cggt_robot.status.codes import FaultError, Mode
from cggt_robot.status.records import WatchdogStatus
from cggt_sim.graph import FRANKY_SIM_ADDRESS
from cggt_sim.plants import PLANTS, Plant, find_plant
from cggt_sim.worlds.franky_world import FrankyWorld
from policy_core.io.cell import Cell, mounting_of
from policy_core.io.checkpoint import Checkpoint

CELL = Path(__file__).parents[1] / "tests/fixtures/cell-1.yaml"
_STEP = 0.05


def _run(world: FrankyWorld, arm: Supervisor, seconds: float, action: np.ndarray) -> list[Any]:
    states = []
    for _ in range(round(seconds / _STEP)):
        world.advance(_STEP, None)
        arm.on_watchdog(WatchdogStatus())
        arm.on_action(action, 0.0)
        states.append(arm.state)
    if arm.mode == Mode.FAULT:
        raise FaultError(*arm.cause)
    return states


def _watch(world: FrankyWorld, arm: Supervisor, seconds: int) -> tuple[float, float]:
    """The hand's greatest distance from its target, and the widest range of a joint."""
    _run(world, arm, 1, np.zeros(7))
    states = _run(world, arm, seconds, np.zeros(7))
    assert arm.target is not None
    metres = max(arm.target.pose.distance_to(state.grip)[0] for state in states)
    radians = np.ptp([state.joints for state in states], axis=0).max()
    return round(metres * 1000, 2), round(float(np.degrees(radians)), 2)


def _hold(plant: Plant, stops: int, seconds: int, seed: int) -> dict[str, Any]:
    spec, cell, rng = Checkpoint.read("Lift").spec, Cell.read(CELL), np.random.default_rng(seed)
    home, holds = cell.world_in_base(mounting_of(spec)) @ mounting_of(spec).home, []
    with (
        contextlib.closing(FrankyWorld(spec, cell, 0.0, plant)) as world,
        contextlib.closing(Franka(FRANKY_SIM_ADDRESS, cell, realtime=False)) as driver,
    ):
        arm = Supervisor(driver, cell, home, Timing(stale_seconds=5))
        for stop in range(stops + 1):
            arm.home()
            while arm.mode == Mode.HOMING:
                _run(world, arm, _STEP, np.zeros(7))
            if stop < stops:
                arm.start()
                arm.policy_was_reset()
                action = rng.uniform((0, -1, -1, 0, 0, -0.3, -1), (1, 1, 0, 0, 0, 0.3, -1))
                _run(world, arm, rng.uniform(0.6, 1.4), action)
                arm.stop()
            holds.append(_watch(world, arm, seconds))
    millimetres, degrees = zip(*holds, strict=True)
    return {"plant": vars(plant), "hand_mm": millimetres, "joint_degrees": degrees}


def measure(stops: int, seconds: int, seed: int, drawn: int) -> dict[str, Any]:
    plants = {name: find_plant(name) for name in PLANTS if name != "random"}
    plants |= {f"random {n}": find_plant("random", n) for n in range(seed, seed + drawn)}
    return {name: _hold(plant, stops, seconds, seed) for name, plant in plants.items()}


if __name__ == "__main__":
    main(measure, stops=2, seconds=4, seed=0, drawn=1)
