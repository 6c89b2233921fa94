"""`cggt-demo --idle`: a simulated cell that waits for whoever opens its view."""

from __future__ import annotations

import math
import shlex
import threading
from collections.abc import Callable
from pathlib import Path

from std_srvs.srv import Trigger

from cggt_robot.status.records import ViewHealth
from cggt_sim import names as sim_names
from cggt_sim.episodes import Operator

_READ_THE_CELL = ("cggt_cell", "cggt_policy", "cggt_watchdog", "cggt_arm")


def idle(
    operator: Operator, checkpoint: str, faults: Path, move_camera: Callable[[], object] | None
) -> None:
    """Until Ctrl-C. `move_camera` rewrites the cell file, which the nodes then start again with."""
    client, is_asked = operator.client, threading.Event()
    bags = f"{shlex.quote(str(faults))}/fault-*"

    def ask(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        is_asked.set()
        response.success = True
        return response

    if move_camera is not None:
        client.node.create_service(Trigger, sim_names.MOVE_CAMERA, ask)
    operator.prepare()

    def own_view() -> ViewHealth | None:
        view = client.status.latest(ViewHealth)
        return view if view and view.pid == operator.graph.processes[ViewHealth.name].pid else None

    address, domain = client.wait_for("the view", own_view, 120).address, client.node.context
    print(f"Open {address}. Ctrl-C ends the cell.")
    print(f"Other programs reach it with ROS_DOMAIN_ID={domain.get_domain_id()}.")
    print(f"To explain a fault: cggt inspect {shlex.quote(checkpoint)} --trial {bags}", flush=True)
    while client.wait_for("Ctrl-C", is_asked.is_set, math.inf) and move_camera is not None:
        operator.graph.end(_READ_THE_CELL)
        move_camera()
        client.status.clear()
        for name in _READ_THE_CELL:
            operator.graph.start(name)
        operator.wait_until_up()
        operator.prepare()
        is_asked.clear()
