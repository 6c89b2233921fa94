"""Ways to break a running graph, for the fault tests and the fault benchmark."""

from __future__ import annotations

import time

from sensor_msgs.msg import Joy

from cggt_robot import names
from cggt_sim.episodes import Operator

SABOTAGES = {
    "dead_camera": "stale",
    "frozen_camera": "frozen",
    "covered_lens": "covered",
    "push": "external force",
    "link_loss": "link",
    "second_policy": "2 policies",
    "kill_depth": "stale",
    "kill_watchdog": "watchdog",
    "kill_policy": "policy",
}
"""Each with a word that the arm's diagnostics should then hold."""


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
        began = float(operator.cell["fault_since"])
    return began


def clear_fault(operator: Operator) -> None:
    """End the fault, and start again whichever node has died. The arm is left as it is."""
    graph, client = operator.graph, operator.client
    for name, process in graph.processes.items():
        if process.poll() is not None:
            graph.start(name)
            client.status.pop(name, None)
            client.wait_for(name, lambda name=name: name in client.status, 120)  # type: ignore[misc]
    client.check = graph.check
    for topic in (names.ACTION, names.WATCHDOG):
        operator.withdraw(topic)
    operator.inject("none")
    operator.wait_until_up()
