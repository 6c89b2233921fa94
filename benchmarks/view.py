"""What an open live view adds to the time from a frame to its action. Run it on a quiet machine.

The view is open and shut by turns, in one graph. Its reader only asks for what a page asks for, as
over ssh: a browser on a laptop draws with the laptop's processor.
"""

import contextlib
import http.client
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sensor_msgs.msg import Joy

from benchmarks.reporting import main, milliseconds
from cggt_robot import names
from cggt_robot.launching.graph import view_node
from cggt_robot.live_view.server import FROM_THE_PAGE
from cggt_robot.status.records import ViewHealth
from cggt_sim.episodes import operate
from cggt_sim.graph import sim_graph
from policy_core.sensing.images import nanoseconds

_TURN_SECONDS = 5
_SETTLING_SECONDS = {"open": 1, "shut": 6}  # The view listens for 5 s after its last reader.
_PAUSES = {"state": 0.12, "colour": 0.12, "cloud": 0.12}
"""Seconds after each answer, as in page.js."""


@contextlib.contextmanager
def _reading(address: str, sizes: list[int]) -> Iterator[None]:
    is_over = threading.Event()

    def poll(source: str) -> None:
        with contextlib.closing(http.client.HTTPConnection(address.partition("//")[2])) as link:
            while not is_over.wait(_PAUSES[source]):
                link.request("GET", f"/{source}", headers={FROM_THE_PAGE: "benchmark"})
                sizes.append(len(link.getresponse().read()))

    for source in _PAUSES:
        threading.Thread(target=poll, args=(source,)).start()
    yield
    is_over.set()


def measure(turns: int, pick: int) -> dict[str, Any]:
    arrivals: list[float] = []
    seconds: dict[str, list[float]] = {"shut": [], "open": []}
    sizes: list[int] = []
    with tempfile.TemporaryDirectory() as logs:
        nodes = sim_graph(checkpoint="Pick" if pick else "Lift")
        with operate([*nodes, view_node("cggt_robot", 0, control=True)], Path(logs)) as operator:
            client = operator.client
            client.watch(
                Joy,
                names.ACTION,
                lambda m: arrivals.append((time.time_ns() - nanoseconds(m)) / 1e9),
            )
            address = client.report(ViewHealth, 60).address
            operator.select()
            for state in list(seconds) * turns:
                with _reading(address, sizes) if state == "open" else contextlib.nullcontext():
                    time.sleep(_SETTLING_SECONDS[state])
                    arrivals.clear()
                    time.sleep(_TURN_SECONDS)
                    seconds[state] += arrivals
    megabytes = sum(sizes) / 1e6 / turns / (_TURN_SECONDS + _SETTLING_SECONDS["open"])
    if megabytes < 0.1:
        raise RuntimeError("the open view sent next to nothing, so its cost was not measured")
    ratio = np.median(seconds["open"]) / np.median(seconds["shut"])
    return {state: milliseconds(times) for state, times in seconds.items()} | {
        "ratio_of_medians": round(float(ratio), 3),
        "ratio_of_means": round(float(np.mean(seconds["open"]) / np.mean(seconds["shut"])), 3),
        "megabytes_a_second": round(megabytes, 2),
    }


if __name__ == "__main__":
    main(measure, turns=5, pick=0)
