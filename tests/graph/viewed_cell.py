"""A simulated cell with Pick and the live view, open on a laptop and on a phone."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from benchmarks.simulated_cells import running, small_camera_cell
from benchmarks.view_page import LAPTOP, PHONE, ViewPage
from cggt_robot.launching.graph import recorder_node, view_node
from cggt_robot.status.records import ViewHealth
from cggt_sim.episodes import Operator
from cggt_sim.graph import sim_graph
from policy_core.io.cell import Cell
from policy_core.safety import Limits

BOX, CAN, IN_TRAY = (0.46, 0.08, 0.04), (0.57, 0.08, 0.04), (0.5, -0.09, 0)
BRISK = Limits(max_speed=0.35, max_descent_speed=0.2, landing_speed=0.08)
SCENE = """
objects:
  - {shape: "box:40x50x40", at: [0.46, 0.08]}
  - {shape: "cylinder:45x40", at: [0.57, 0.08]}
tray: {at: [0.52, -0.09], size: [0.28, 0.18, 0.025]}
"""


@dataclass
class ViewedCell:
    operator: Operator
    cell: Cell
    address: str
    laptop: ViewPage
    phone: ViewPage
    faults: Path


@contextlib.contextmanager
def viewed_cell(browser, folder, *, records=False, **options):
    cell, file, scene = small_camera_cell(), folder / "cell.yaml", folder / "scene.yaml"
    cell.model_copy(update={"limits": BRISK}).write(file)
    scene.write_text(SCENE)
    nodes = sim_graph(checkpoint="Pick", cell=str(file), scene=str(scene), **options)
    nodes += [view_node("cggt_sim", 0, control=True), *[recorder_node(str(folder))] * records]
    with running(nodes) as operator:
        operator.prepare()
        address = operator.client.report(ViewHealth, 120).address
        laptop = ViewPage(browser, address, **LAPTOP, device_scale_factor=0.5)
        phone = ViewPage(browser, address, **PHONE)
        yield ViewedCell(operator, cell, address, laptop, phone, folder)
        assert laptop.errors == phone.errors == []
        laptop.page.close()
        phone.page.close()
