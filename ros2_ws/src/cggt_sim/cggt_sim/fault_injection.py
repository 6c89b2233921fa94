"""Ways to break a running graph, for the fault tests and the fault benchmark."""

from __future__ import annotations

import functools
import time

from sensor_msgs.msg import Joy

from cggt_robot import names
from cggt_robot.status.codes import Code
from cggt_sim.episodes import Operator

EXPECTED_CODES = {
    "dead_camera": Code.NODE_SILENT,
    "frozen_camera": Code.CAMERA_FROZEN,
    "covered_lens": Code.LENS_COVERED,
    "push": Code.TOO_MUCH_FORCE,
    "link_loss": Code.ARM_SILENT,
    "second_policy": Code.NOT_EXCLUSIVE,
    "kill_depth": Code.NODE_SILENT,
    "kill_watchdog": Code.NODE_SILENT,
    "kill_policy": Code.NODE_SILENT,
}
"""Each fault that can be injected beside robosuite's arm, and the code that the arm then gives."""


def inject_fault(operator: Operator, name: str) -> float:
    """Returns the moment of the fault, on the monotonic clock."""
    client = operator.client
    if name.startswith("kill_"):
        client.check, began = lambda: None, time.monotonic()
        operator.graph.processes[name.replace("kill_", "cggt_")].kill()
    elif name == "second_policy":
        began = time.monotonic()
        operator.publisher(Joy, names.ACTION)
    else:
        operator.inject(name)
        began = operator.cell.fault_since
    return began


def clear_fault(operator: Operator) -> None:
    """End the fault, and start again whichever node has died. The arm is left as it is."""
    graph, client = operator.graph, operator.client
    for name, process in graph.processes.items():
        if process.poll() is not None:
            graph.start(name)
            client.status.heard.pop(name, None)
            client.wait_for(name, functools.partial(client.status.heard.get, name), 120)
    client.check = graph.check
    for topic in (names.ACTION, names.WATCHDOG):
        operator.withdraw(topic)
    operator.inject("none")
    operator.wait_until_up()
