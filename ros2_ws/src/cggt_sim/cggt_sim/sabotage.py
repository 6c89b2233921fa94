"""Ways to break a running graph, for the fault tests and the fault benchmark."""

from __future__ import annotations

import contextlib
import math
import time

from sensor_msgs.msg import Joy

from cggt_robot import messages, names
from cggt_sim.episodes import Operator
from policy_core.errors import CggtError

_SENDINGS = 5
_BAD_ACTIONS = {"nan_action": math.nan, "huge_action": 1e6}
SABOTAGES = {
    "dead_camera": "stale",
    "frozen_camera": "frozen",
    "covered_lens": "covered",
    "push": "external force",
    "link_loss": "link",
    "nan_action": "NaN",
    "huge_action": "[-1, 1]",
    "kill_depth": "stale",
    "kill_watchdog": "watchdog",
    "kill_policy": "policy",
}
"""Each with a word that the arm's diagnostics should then hold."""


def sabotage(operator: Operator, name: str) -> float:
    """Returns the moment of the fault, on the monotonic clock."""
    client = operator.client
    if name.startswith("kill_"):
        client.check, began = lambda: None, time.monotonic()
        operator.graph.processes[name.replace("kill_", "cggt_")].kill()
    elif name in _BAD_ACTIONS:
        began = _send_until_heard(operator, _BAD_ACTIONS[name])
    else:
        operator.inject(name)
        began = float(operator.cell["fault_since"])
    return began


def _send_until_heard(operator: Operator, value: float) -> float:
    """The arm ignores actions until the policy has reset, and a busy one may drop a message."""
    client, publisher = operator.client, operator.publisher(Joy, names.ACTION)
    began = time.monotonic()
    for _ in range(_SENDINGS):
        stamp = int(operator.cell["stamp"])
        publisher.publish(Joy(header=messages.header(stamp), axes=[value] * 7))
        with contextlib.suppress(CggtError):
            client.wait_for("the hold", lambda: client.arm["mode"] != "running", 1)
            break
    return began


def mend(operator: Operator) -> None:
    """End the fault, and start again whichever node has died. The arm is left as it is."""
    graph, client = operator.graph, operator.client
    for name, process in graph.processes.items():
        if process.poll() is not None:
            graph.start(name)
            client.status.pop(name, None)
            client.wait_for(name, lambda name=name: name in client.status, 120)  # type: ignore[misc]
    client.check = graph.check
    operator.inject("none")
    operator.wait_until_up()
