"""`cggt-demo --idle`: a simulated cell that waits for whoever opens its view."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable

from std_srvs.srv import Trigger

from cggt_robot.status.records import ViewHealth
from cggt_sim import names as sim_names
from cggt_sim.episodes import Operator

_READ_THE_CELL = ("cggt_cell", "cggt_policy", "cggt_watchdog", "cggt_arm")


def idle(operator: Operator, move_camera: Callable[[], object] | None) -> None:
    """Until Ctrl-C. `move_camera` rewrites the cell file, which the nodes then start again with."""
    client, is_asked = operator.client, threading.Event()

    def ask(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        is_asked.set()
        response.success = True
        return response

    if move_camera is not None:
        client.node.create_service(Trigger, sim_names.MOVE_CAMERA, ask)
    operator.prepare()
    view = client.report(ViewHealth, 120)
    print(f"Open {view.address}. Ctrl-C ends the cell.", flush=True)
    while client.wait_for("Ctrl-C", is_asked.is_set, math.inf) and move_camera is not None:
        operator.graph.end(_READ_THE_CELL)
        move_camera()
        client.status.clear()
        for name in _READ_THE_CELL:
            operator.graph.start(name)
        operator.wait_until_up()
        operator.prepare()
        is_asked.clear()
