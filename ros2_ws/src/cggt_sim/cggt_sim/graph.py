"""The simulated graph: the robot's own nodes around a simulated cell."""

from __future__ import annotations

import shlex
import tempfile
from pathlib import Path
from typing import Any

from cggt_robot.launching.graph import NodeSpec, load_cell, perception_nodes
from cggt_sim.plants import DEFAULT_PLANT, PLANTS
from policy_core.errors import InputError, choose
from policy_core.io.cell import Cell
from policy_core.runtime.parts import check_fits, policy_class
from policy_core.spec import PolicySpec
from sim_training.pick.objects import GOALS, SCENES

ARMS = ("sim", "franky")
REPLICATED_TASKS = (
    *("Stack", "NutAssemblyRound", "NutAssemblySquare"),
    *(f"PickPlace{item}" for item in ("Can", "Bread", "Cereal", "Milk")),
)
"""franky-sim gets a replica of robosuite's scene for these, and has its own for the rest."""
_FRANKY_TASKS = ("Lift", "Pick", *REPLICATED_TASKS)
FRANKY_SIM_ADDRESS = "127.0.0.1"
# Only a cell in real time keeps to the wall clock. The others wait for a slow machine.
_LONG_STALE_SECONDS = 5.0


def sim_graph(
    *,
    checkpoint: str = "Lift",
    cell: str = "",
    arm: str = "sim",
    lockstep: bool = False,
    spawn: float = 0.1,
    seed: int = 0,
    stale_seconds: float | None = None,
    plant: str = DEFAULT_PLANT,
    things: str = "",
    goal: str = "lift",
    scene: str = "",
    paced: bool = False,
) -> list[NodeSpec]:
    """`things` are Pick's objects, as words of a command line."""
    arm, plant = choose("arm", arm, ARMS), choose("plant", plant, PLANTS)
    spec, layout = load_cell(checkpoint, cell)
    if arm != "franky" and plant != DEFAULT_PLANT:
        raise InputError(f"the plant {plant} is only for franky-sim. Choose 'franky' as the arm")
    if arm != "franky" and layout.fingers.extra_length:
        raise InputError(
            "robosuite's arm lacks the cell's custom fingers. Choose 'franky' as the arm"
        )
    if arm == "franky" and spec.task not in _FRANKY_TASKS:
        raise InputError(f"franky-sim's cell holds only cggt's own tasks, and this is {spec.task}")
    objects = {"things": things, "goal": choose("goal", goal, GOALS)}
    if is_scene_file(scene):
        objects["scene"] = str(Path(scene).expanduser().absolute())
    else:
        objects["scene"] = scene and choose("scene", scene, (*SCENES, "FILE.yaml"))
    if objects["scene"] not in ("", "spaced") and objects["goal"] != "lift":
        raise InputError(
            f"the goal '{goal}' needs the scene 'spaced', which leaves room for a place"
        )
    if "target" not in policy_class(spec).needs and (things or scene or objects["goal"] != "lift"):
        raise InputError(
            f"objects, a scene and a goal are for Pick, and the checkpoint is for {spec.task}"
        )
    if is_scene_file(scene):
        if things:
            raise InputError("a scene file lists its own objects. Leave out --things")
        cell = _cell_for_scene(Path(objects["scene"]), spec, layout) or cell
    if things:
        _check_objects(things)
    shared: dict[str, Any] = {"checkpoint": checkpoint, "cell": cell}
    timed = shared | {"use_sim_time": lockstep or arm == "franky"}
    if stale_seconds is None and timed["use_sim_time"]:
        stale_seconds = _LONG_STALE_SECONDS
    timing = {} if stale_seconds is None else {"stale_seconds": stale_seconds}
    world = {"arm": arm, "lockstep": lockstep, "spawn": float(spawn), "seed": seed, "paced": paced}
    return [
        NodeSpec("cggt_sim", "cell", "cggt_cell", shared | world | objects | {"plant": plant}),
        *perception_nodes(timed),
        NodeSpec("cggt_sim", "arm", "cggt_arm", timed | timing | {"arm": arm}),
    ]


def is_scene_file(scene: str) -> bool:
    return scene.lower().endswith((".yaml", ".yml"))


def _cell_for_scene(path: Path, spec: PolicySpec, cell: Cell) -> str | None:
    """It checks the file. If that has a camera, every node needs a cell file that has it too."""
    from cggt_sim.scene_file import SceneFile
    from cggt_sim.scenery import task_of_file

    task_of_file(path, spec, cell)
    if (moved := SceneFile(path).cell_with_camera(cell)) is None:
        return None
    check_fits(moved, spec)
    moved.write(file := Path(tempfile.mkdtemp(prefix="cggt-scene-"), "cell.yaml"))
    return str(file)


def _check_objects(words: str) -> None:
    from sim_training.pick.objects.files import read_objects

    try:
        names = shlex.split(words)
    except ValueError as error:
        raise InputError(f"things: {error}") from None
    read_objects(names)
