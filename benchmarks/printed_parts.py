"""The shipped policies with the files of `cggt parts` in place of robosuite's shapes.

Each file is read back, drawn as it is, and collided as convex pieces of printed plastic. Both
columns play the same seeds in the fast simulator, in the look `deploy`. A free checkpoint has a
new camera in each episode.
"""

import contextlib
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import trimesh

from benchmarks.reporting import main
from policy_core import load_policy
from policy_core.intervals import describe_rate
from policy_core.io.checkpoint import FREE
from sim_training import cli
from sim_training.envs.env import TaskEnv
from sim_training.evaluation.evaluator import evaluator_class, play
from sim_training.parts.solids import MM
from sim_training.simulator.things import Things
from sim_training.tasks import find_task

TASKS = ("Lift", "Stack", "NutAssemblyRound", "NutAssemblySquare")
_PLASTIC = {"density": "450", "friction": "0.5 0.005 0.0001"}  # PLA with a third of infill.


def _text(values: np.ndarray) -> str:
    return " ".join(f"{value:.7g}" for value in values.ravel())


def _prisms(mesh: trimesh.Trimesh, is_fixed: bool) -> list[np.ndarray]:
    """One under each triangle that faces up. A peg and its base are each convex, but for holes."""
    tops = mesh.triangles[mesh.face_normals[:, 2] > 0.99]
    if is_fixed:
        heights = tops[:, 0, 2].round(4)
        tops = [tops[heights == each].reshape(-1, 3) for each in np.unique(heights)]
    return [np.vstack([top, top * (1, 1, 0) + (0, 0, mesh.bounds[0, 2])]) for top in tops]


@dataclass(frozen=True)
class PrintedParts(Things):
    folder: Path
    table_z: float

    def add_to(self, root: Element) -> None:
        assets = root.findall("asset")[0]
        for body in list(root.iter("body")):
            file = self.folder / f"{body.attrib['name'].removesuffix('_main')}.stl"
            if file.exists():
                self._replace(body, trimesh.load_mesh(file).apply_scale(1 / MM), assets)

    def _replace(self, body: Element, mesh: trimesh.Trimesh, assets: Element) -> None:
        name, is_fixed = body.attrib["name"], body.find("joint") is None
        height = float(body.get("pos", "0 0 0").split()[2]) - self.table_z
        mesh.apply_translation((0, 0, -height if is_fixed else -mesh.extents[2] / 2))
        SubElement(assets, "mesh", name=name, vertex=_text(mesh.vertices), face=_text(mesh.faces))
        pieces = [mesh.vertices] if mesh.is_convex else _prisms(mesh, is_fixed)
        for number, piece in enumerate(pieces):
            SubElement(assets, "mesh", name=f"{name}_{number}", vertex=_text(piece))
        # robosuite knows its geoms by name, so they stay, and take the new shapes in turn.
        felt = [each for each in body.findall("geom") if each.get("group") == "0"]
        drawn = [each for each in body.findall("geom") if each not in felt]
        unnamed = {key: value for key, value in felt[0].items() if key != "name"}
        felt += [SubElement(body, "geom", unnamed) for _ in pieces[len(felt) :]]
        for number, geom in enumerate(felt):
            geom.attrib |= _PLASTIC | {"mesh": f"{name}_{number}"}
        for geom in drawn:
            geom.set("mesh", name)
        for geom in (*felt, *drawn):
            geom.attrib = {
                k: v for k, v in geom.items() if k not in ("pos", "size", "axisangle", "quat")
            }
            geom.set("type", "mesh")


def successes(name: str, folder: Path | None, seeds: range) -> int:
    policy = load_policy(name)
    task = find_task(policy.spec.task).as_trained(policy.spec)
    if folder is not None:
        assert policy.spec.mounting is not None
        parts = PrintedParts(folder, policy.spec.mounting.table_z)
        task = replace(task, things=(parts,), box_sizes={})
    rig = evaluator_class(task, policy.spec.view)().make_rig()
    env: Any = TaskEnv(
        task, image_size=policy.spec.image_size, spawn=task.taught.get("spawn"), rig=rig
    )
    return sum(play(env, policy, "deploy", seed, until_success=True).success for seed in seeds)


def measure(seed: int, episodes: int) -> dict[str, Any]:
    report, seeds = {}, range(seed, seed + episodes)
    for name in TASKS:
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
            cli.main(["parts", name, "--out", folder])
            for checkpoint in (name, name + FREE):
                report[checkpoint] = {
                    shapes: describe_rate(successes(checkpoint, source, seeds), episodes)
                    for shapes, source in (("robosuite", None), ("printed", Path(folder)))
                }
    return report


if __name__ == "__main__":
    main(measure, seed=1000, episodes=10)
