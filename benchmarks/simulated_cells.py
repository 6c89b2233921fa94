"""Starts the simulated graphs that the benchmarks of safety share."""

import contextlib
import json
import os
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cggt_robot.launching.graph import NodeSpec
from cggt_sim import names as sim_names
from cggt_sim.episodes import Operator, operate
from cggt_sim.graph import sim_graph
from cggt_sim.processes import private_domain
from cggt_sim.scenery import cell_with_any_camera
from policy_core.errors import InputError
from policy_core.geometry.camera import D435I_COLOUR
from policy_core.geometry.region import Region
from policy_core.io.cell import Cell, Dynamics
from policy_core.io.cell_camera import CellCamera, aimed
from policy_core.io.checkpoint import Checkpoint
from policy_core.runtime.parts import policy_class
from policy_core.safety import Limits
from sim_training.pick.objects.files import groceries

ONE_BOX_TRAY = Region.box((0.42, -0.18), (0.58, -0.04))
_ONE_BOX = """
objects: [{shape: "box:40x50x40", at: [0.5, 0.06]}]
tray: {at: [0.5, -0.11], size: [0.18, 0.16, 0.015]}
"""


def public_data() -> Path:
    if "CGGT_DATA" not in os.environ:
        raise InputError("set CGGT_DATA to the folder that holds meshes/ and cameras.json")
    return Path(os.environ["CGGT_DATA"])


def unseen_objects() -> list[str]:
    """Five scans, and robosuite's six groceries."""
    return [*sorted(map(str, public_data().glob("meshes/*.stl"))), *groceries()]


@contextlib.contextmanager
def running(nodes: list[NodeSpec]) -> Iterator[Operator]:
    """`Robot` and `cggt-robot` reach the graph from this process and from its children."""
    domain = private_domain()
    os.environ["ROS_DOMAIN_ID"] = str(domain)
    with tempfile.TemporaryDirectory() as logs, operate(nodes, Path(logs), domain) as operator:
        yield operator


def small_camera_cell() -> Cell:
    """Pick's, with a camera that has few pixels to draw."""
    pose = aimed((0.95, 0.3, 0.5), (0.5, 0, -0.03))
    camera = CellCamera.at(pose, D435I_COLOUR.resized(212, 160))
    return Cell.trained_for(Checkpoint.read("Pick").spec).model_copy(update={"camera": camera})


@contextlib.contextmanager
def one_box_cell(limits: Limits, **options: Any) -> Iterator[Operator]:
    """Pick in lockstep, with a box beside a tray."""
    with tempfile.TemporaryDirectory() as folder:
        file, scene = Path(folder, "cell.yaml"), Path(folder, "scene.yaml")
        small_camera_cell().model_copy(update={"limits": limits}).write(file)
        scene.write_text(_ONE_BOX)
        options |= {"cell": str(file), "scene": str(scene)}
        with running(sim_graph(checkpoint="Pick", lockstep=True, **options)) as operator:
            yield operator


def true_centres(operator: Operator) -> np.ndarray:
    """Of the objects, without the tray."""
    bodies = json.loads(operator.client.call(sim_names.OBJECTS))
    return np.array([each["centre"] for each in bodies if each["name"] != "tray"])


def resident_megabytes(pid: int) -> float:
    """Without shared pages: Fast DDS's segments are touched bit by bit, and are of fixed size."""
    _, resident, shared, *_ = map(int, Path(f"/proc/{pid}/statm").read_text().split())
    return (resident - shared) * os.sysconf("SC_PAGE_SIZE") / 2**20


@contextlib.contextmanager
def simulated_cell(
    checkpoint: str,
    seed: int,
    *,
    grasp_force: float = 30,
    hidden: dict[str, float] | None = None,
    **options: Any,
) -> Iterator[Operator]:
    """A free camera is a real lab's, and Pick gets scanned objects. Only the simulator is told
    `hidden`."""
    spec = Checkpoint.read(checkpoint).spec
    cell = Cell.trained_for(spec)
    if "camera_pose" in policy_class(spec).needs:
        cell = cell_with_any_camera(spec, seed, public_data() / "cameras.json")
    if "target" in policy_class(spec).needs:
        options.setdefault("things", shlex.join(unseen_objects()))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cell.yaml")
        cell.model_copy(update={"dynamics": Dynamics(grasp_force=grasp_force)}).write(file)
        nodes = sim_graph(checkpoint=checkpoint, cell=str(file), seed=seed, **options)
        nodes[0].parameters.update(hidden or {})
        with running(nodes) as operator:
            yield operator
