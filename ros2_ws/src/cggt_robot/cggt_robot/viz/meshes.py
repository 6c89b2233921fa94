"""Finds the meshes of a Panda or an FR3 in the packages that are installed. cggt ships none."""

from __future__ import annotations

import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

LINKS = ("base", *(f"link{number}" for number in range(1, 8)), "hand", "finger1", "finger2")


class MeshFile(NamedTuple):
    path: Path
    rgba: str | None = None
    """For a file that has no colours of its own."""


Meshes = list[list[MeshFile]]
"""The files of links 0 to 7, of the hand, and of a finger."""


def find_meshes(robot: str) -> dict[str, list[MeshFile]]:
    """By link, or empty. The two arms differ only in their shells, so one may stand in."""
    simulated = (
        (_of_robosuite, _of_franky_sim) if robot == "panda" else (_of_franky_sim, _of_robosuite)
    )
    for meshes in (*_of_franka_description(robot), *(source() for source in simulated)):
        if meshes and all(files and all(each.path.is_file() for each in files) for files in meshes):
            return dict(zip(LINKS, [*meshes, meshes[-1]], strict=True))
    return {}


def _of_franka_description(robot: str) -> Iterator[Meshes]:
    """Franka's ROS package calls the Panda `fer`, and has renamed its folder of arms."""
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        root = Path(prefix, "share/franka_description/meshes")
        hand = root / "robot_ee/franka_hand_white/visual"
        for arm in root.glob(f"robot*/{'fer' if robot == 'panda' else robot}/visual"):
            links = [arm / f"link{number}.dae" for number in range(8)]
            yield [[MeshFile(path)] for path in (*links, hand / "hand.dae", hand / "finger.dae")]


def _of_franky_sim() -> Meshes:
    if (root := _folder_of("franky_sim")) is None:
        return []
    names = (*(f"link{number}" for number in range(8)), "hand", "finger")
    return [[MeshFile(root / f"assets/meshes/{name}_vis.dae")] for name in names]


def _of_robosuite() -> Meshes:
    if (root := _folder_of("robosuite")) is None:
        return []
    arm, hand = root / "models/assets/robots/panda", root / "models/assets/grippers/meshes"
    model = ElementTree.parse(arm / "robot.xml")
    colours = {each.get("name"): each.get("rgba") for each in model.iter("material")}
    files = {each.get("name"): arm / each.attrib["file"] for each in model.iter("mesh")}
    links = [
        [
            MeshFile(files[geom.get("mesh")], colours[geom.get("material")])
            for geom in model.findall(f".//body[@name='link{number}']/geom[@group='1']")
        ]
        for number in range(8)
    ]
    return links + [[MeshFile(hand / f"panda_gripper/{n}_vis.dae")] for n in ("hand", "finger")]


def _folder_of(package: str) -> Path | None:
    """Without importing it."""
    spec = find_spec(package)
    return Path(spec.origin).parent if spec and spec.origin else None
