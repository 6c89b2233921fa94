"""Starts the simulated graphs that the benchmarks of safety share."""

import contextlib
import os
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cggt_sim.episodes import Operator, operate
from cggt_sim.graph import sim_graph
from cggt_sim.processes import private_domain
from cggt_sim.scenery import cell_with_any_camera
from policy_core.errors import InputError
from policy_core.io.cell import Cell, Dynamics
from policy_core.io.checkpoint import Checkpoint
from policy_core.runtime.parts import policy_class


def public_data() -> Path:
    if "CGGT_DATA" not in os.environ:
        raise InputError("set CGGT_DATA to the folder that holds meshes/ and cameras.json")
    return Path(os.environ["CGGT_DATA"])


@contextlib.contextmanager
def simulated_cell(
    checkpoint: str,
    seed: int,
    *,
    grasp_force: float = 30,
    hidden: dict[str, float] | None = None,
    **options: Any,
) -> Iterator[Operator]:
    """Pick gets scanned objects and a real lab's camera. Only the simulator is told `hidden`.

    `cggt-robot` reaches the graph from this process and from its children.
    """
    spec = Checkpoint.read(checkpoint).spec
    cell = Cell.trained_for(spec)
    if "target" in policy_class(spec).needs:
        cell = cell_with_any_camera(spec, seed, public_data() / "cameras.json")
        scans = sorted(map(str, public_data().glob("meshes/*.stl")))
        options.setdefault("things", shlex.join([*scans, "robosuite"]))
    domain = private_domain()
    os.environ["ROS_DOMAIN_ID"] = str(domain)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cell.yaml")
        cell.model_copy(update={"dynamics": Dynamics(grasp_force=grasp_force)}).write(file)
        nodes = sim_graph(checkpoint=checkpoint, cell=str(file), seed=seed, **options)
        nodes[0].parameters.update(hidden or {})
        with operate(nodes, Path(folder, "logs"), domain) as operator:
            yield operator
