"""What an open live view adds to the time from a frame to its action. Run it on a quiet machine.

The view is open and shut by turns, in one graph. Its reader only takes the stream, as over ssh: a
browser on a laptop draws with the laptop's processor. The helpers drive a real browser, for tests.
"""

import contextlib
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import viser
from numpy.typing import ArrayLike
from playwright.sync_api import Browser, Page
from sensor_msgs.msg import Joy
from websockets import Origin, Subprotocol
from websockets.sync.client import connect

from benchmarks.reporting import main, milliseconds
from cggt_robot import names
from cggt_robot.camera.images import nanoseconds
from cggt_robot.launching.graph import recorder_node, view_node
from cggt_robot.status.records import ViewHealth
from cggt_robot.viz.live.scene import FIELD_OF_VIEW, viewpoint
from cggt_sim.episodes import operate
from cggt_sim.graph import sim_graph
from policy_core.io.cell import Cell
from policy_core.io.cell_camera import aimed

CHROMIUM: dict[str, Any] = {
    "executable_path": shutil.which("chromium"),
    "args": ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"],
}
_SLOW_FRAMES = """
requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 1000);
cancelAnimationFrame = (request) => clearTimeout(request);
"""
_TURN_SECONDS = 5
# viser counts a viewer only once it has told of its camera.
_GREETING = {"type": "ViewerCameraMessage", "wxyz": (1, 0, 0, 0), "position": (1, 1, 1), "fov": 1}
_GREETING |= {"near": 0.01, "far": 100, "image_height": 720, "image_width": 1280}
_GREETING |= {"look_at": (0, 0, 0), "up_direction": (0, 0, 1)}


def open_view(browser: Browser, address: str, width: int, height: int, scale: float = 0.5) -> Page:
    """It draws once a second, since drawing without a GPU would take most of the machine."""
    page = browser.new_page(viewport={"width": width, "height": height}, device_scale_factor=scale)
    page.add_init_script(_SLOW_FRAMES)
    page.set_default_timeout(120_000)
    page.goto(address)
    page.locator(".mantine-Notification-closeButton").click()  # It warns of having no GPU.
    page.locator("meter").wait_for(state="attached")
    return page


def click_on(page: Page, cell: Cell, point: ArrayLike) -> None:
    """Click where the scene, as it opens, shows this point."""
    eye, middle = viewpoint(cell)
    x, y, z = aimed(tuple(eye), tuple(middle)).inverse().apply(point)
    box = page.locator("canvas").first.bounding_box()
    assert box is not None
    scale = box["height"] / 2 / np.tan(FIELD_OF_VIEW / 2) / z
    page.mouse.click(
        box["x"] + box["width"] / 2 + x * scale, box["y"] + box["height"] / 2 + y * scale
    )


@contextlib.contextmanager
def _reading(address: str, sizes: list[int]) -> Iterator[None]:
    protocol, url = Subprotocol(f"viser-v{viser.__version__}"), address.replace("http", "ws")
    with connect(
        url, origin=Origin(address), subprotocols=[protocol], proxy=None, max_size=None
    ) as socket:
        socket.send(msgspec.msgpack.encode(_GREETING))
        threading.Thread(target=lambda: sizes.extend(map(len, socket))).start()
        yield


def measure(turns: int) -> dict[str, Any]:
    arrivals: list[float] = []
    seconds: dict[str, list[float]] = {"shut": [], "open": []}
    sizes: list[int] = []
    with tempfile.TemporaryDirectory() as logs:
        nodes = [*sim_graph(), recorder_node(logs), view_node("cggt_robot", 0, control=False)]
        with operate(nodes, Path(logs)) as operator:
            client = operator.client
            client.watch(
                Joy,
                names.ACTION,
                lambda m: arrivals.append((time.time_ns() - nanoseconds(m)) / 1e9),
            )
            address = client.report(ViewHealth, 60).address
            for state in list(seconds) * turns:
                with _reading(address, sizes) if state == "open" else contextlib.nullcontext():
                    time.sleep(1)
                    arrivals.clear()
                    time.sleep(_TURN_SECONDS)
                    seconds[state] += arrivals
    if len(sizes) < turns * _TURN_SECONDS * 2:
        raise RuntimeError("the open view sent next to nothing, so its cost was not measured")
    ratio = np.median(seconds["open"]) / np.median(seconds["shut"])
    return {state: milliseconds(times) for state, times in seconds.items()} | {
        "ratio_of_medians": round(float(ratio), 3),
        "ratio_of_means": round(float(np.mean(seconds["open"]) / np.mean(seconds["shut"])), 3),
        "megabytes_a_second": round(sum(sizes) / 1e6 / turns / (_TURN_SECONDS + 1), 2),
    }


if __name__ == "__main__":
    main(measure, turns=6)
