"""A pick is cancelled, its client is killed, or a node is, as each stage begins.

The arm must stop and keep what it holds. Once the node is back, `clear` must finish the job.
"""

import itertools
import math
import subprocess
import sys
from typing import Any

from sensor_msgs.msg import JointState

from benchmarks.reporting import main
from benchmarks.simulated_cells import ONE_BOX_TRAY, one_box_cell, true_centres
from cggt_robot import Robot, names
from cggt_robot.status.codes import Mode
from cggt_sim import names as sim_names
from cggt_sim import wire
from cggt_sim.episodes import Operator
from policy_core.safety import Limits

STAGES = ("reaching", "grasping", "lifting", "carrying", "releasing", "verifying")
NODES = {
    "cggt_policy": names.ACTION,
    "cggt_watchdog": names.WATCHDOG,
    "cggt_arm": names.EE_POSE,
}
"""Each with a topic that it alone publishes. Pick does not read the depth node's frames."""
ENDS = ("cancel", "client", *NODES)
_STILL, _GENTLE = 0.003, 0.44  # Metres in half a second, and metres a second after 1 cm of fall.
_CLIENT = """
import os, signal, sys
from cggt_robot import Robot
die = lambda stage: stage == sys.argv[1] and os.kill(os.getpid(), signal.SIGKILL)
Robot(on_stage=die, patience=60).pick("anything", (0.5, -0.11, 0))
"""


def _pick_until(operator: Operator, stage: str, end: str) -> None:
    if end == "client":
        subprocess.run([sys.executable, "-c", _CLIENT, stage], check=False, timeout=300)
        return

    def interrupt(begun: str) -> None:
        if begun == stage and end == "cancel":
            robot.cancel()
        elif begun == stage:
            operator.graph.processes[end].kill()

    with Robot(on_stage=interrupt, patience=60) as robot:
        robot.pick("anything", (0.5, -0.11, 0))


def _hand(operator: Operator) -> Any:
    """By the simulator, since the arm's node may be dead."""
    return wire.to_state(operator.client.latest[sim_names.STATE]).grip.position


def interrupt(operator: Operator, stage: str, end: str) -> dict[str, Any]:
    client, graph = operator.client, operator.graph
    operator.prepare()
    check, client.check = client.check, lambda: None
    _pick_until(operator, stage, end)
    if end in NODES:
        graph.processes[end].wait(10)
        graph.start(end)
        operator.withdraw(NODES[end])
        operator.wait_until_up()
    client.check = check
    client.wait_for("a stop", lambda: not client.arm.mode.is_moving, 30)
    code = client.arm.cause.code
    operator.wait_seconds(0.3)
    before = _hand(operator)
    operator.wait_seconds(0.5)
    drift = math.dist(before, _hand(operator))
    if client.arm.mode is Mode.FAULT:
        operator.retry(client.recover)
    with Robot(patience=60) as robot:
        result = robot.clear(ONE_BOX_TRAY)
    return {
        "stage": stage,
        "end": end,
        "code": str(code),
        "stopped": drift < _STILL,
        "nothing_fell": operator.cell.peak_fall_speed < _GENTLE,
        "finished": bool(result) and bool((ONE_BOX_TRAY.outside(true_centres(operator)) < 0).all()),
        "report": str(result),
    }


def measure(first: int, last: int) -> dict[str, Any]:
    results = []
    with one_box_cell(Limits(), stale_seconds=2.0) as operator:
        operator.client.watch(JointState, sim_names.STATE)
        for end, stage in list(itertools.product(ENDS, STAGES))[first:last]:
            results.append(interrupt(operator, stage, end))
            print(results[-1], file=sys.stderr)
    checks = ("stopped", "nothing_fell", "finished")
    totals = {name: sum(each[name] for each in results) for name in checks}
    return {"trials": len(results), **totals, "results": results}


if __name__ == "__main__":
    main(measure, first=0, last=len(ENDS) * len(STAGES))
