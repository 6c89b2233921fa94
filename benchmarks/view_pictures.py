"""Makes the pictures of the live view in docs/images: a laptop's, a phone's, and the animation."""

import io
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from benchmarks.simulated_cells import running, true_centres
from benchmarks.view_page import CHROMIUM, LAPTOP, PHONE, ViewPage
from cggt_robot.launching.graph import view_node
from cggt_robot.status.records import ViewHealth
from cggt_sim.episodes import Operator
from cggt_sim.graph import sim_graph
from policy_core.geometry.camera import D435I_COLOUR
from policy_core.io.cell import Cell
from policy_core.io.checkpoint import Checkpoint

_ROOT = Path(__file__).parents[1]
_IMAGES, _IN_TRAY = _ROOT / "docs/images", (0.5, -0.16, 0)
_FRAME_SECONDS, _FRAME_MS, _HELD_MS = 0.6, 100, 1500  # So it plays six times as fast as the robot.
_SIZE = (960, 540)


def _film(view: ViewPage, operator: Operator) -> None:
    def shot() -> Image.Image:
        picture = Image.open(io.BytesIO(view.page.screenshot(type="jpeg", quality=95)))
        return picture.resize(_SIZE, Image.Resampling.LANCZOS)

    frames, due = [shot()], operator.cell.stamp
    view.press("Clear the table")
    while "leared" not in view.page.locator("#title").inner_text():
        due += round(_FRAME_SECONDS * 1e9)
        operator.wait_seconds((due - operator.cell.stamp) / 1e9)
        frames.append(shot())
    view.says("Cleared")
    durations = [_HELD_MS, *[_FRAME_MS] * (len(frames) - 1), _HELD_MS]
    rest = [*frames[1:], shot()]
    frames[0].save(_IMAGES / "clear.webp", append_images=rest, duration=durations, quality=60)


def main() -> None:
    with tempfile.NamedTemporaryFile(suffix=".yaml") as file:
        cell = Cell.trained_for(Checkpoint.read("Pick").spec)
        camera = cell.camera.model_copy(update={"intrinsics": D435I_COLOUR.resized(640, 400)})
        cell.model_copy(update={"camera": camera}).write(Path(file.name))
        scene = str(_ROOT / "examples/table.yaml")
        nodes = sim_graph(checkpoint="Pick", lockstep=True, cell=file.name, scene=scene)
    cell = Cell.read(Path(nodes[0].parameters["cell"]))
    with (
        running([*nodes, view_node("cggt_sim", 0, control=True)]) as operator,
        sync_playwright() as playwright,
        playwright.chromium.launch(**CHROMIUM) as browser,
    ):
        operator.prepare()
        address = operator.client.report(ViewHealth, 120).address
        laptop = ViewPage(browser, address, 300, **LAPTOP)
        laptop.page.locator("#marks .object").first.wait_for()
        laptop.point_at(cell, true_centres(operator)[2])
        laptop.press("Choose a place")
        laptop.point_at(cell, _IN_TRAY)
        laptop.says("Ready")
        phone = ViewPage(browser, address, 300, **PHONE, device_scale_factor=1.5)
        phone.says("Ready")
        phone.page.wait_for_timeout(3000)
        laptop.page.screenshot(path=_IMAGES / "view.png")
        phone.page.screenshot(path=_IMAGES / "view-phone.png")
        phone.page.close()
        _film(laptop, operator)


if __name__ == "__main__":
    main()
