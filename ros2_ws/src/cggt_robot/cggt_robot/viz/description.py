"""The URDF of a cell, which RViz and the live view both draw."""

from __future__ import annotations

import math
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import xacro
from scipy.spatial.transform import Rotation

from cggt_robot.viz.meshes import MeshFile, find_meshes
from policy_core.io.cell import Cell

_XACRO = Path(__file__).parents[1] / "urdf/cell.urdf.xacro"


def robot_description(cell: Cell, xacro_file: Path = _XACRO) -> str:
    """The arm has its real meshes if a package brings them, and otherwise plain shapes."""
    camera = cell.camera.pose
    mappings = {
        "robot": cell.robot,
        "extra_length": str(cell.fingers.extra_length),
        "table_height": str(cell.table_height),
        "camera_xyz": " ".join(map(str, camera.position)),
        "camera_rpy": " ".join(map(str, Rotation.from_matrix(camera.rotation).as_euler("xyz"))),
    }
    root = ElementTree.fromstring(xacro.process_file(str(xacro_file), mappings=mappings).toxml())
    meshes = find_meshes(cell.robot)
    for link in root.findall("link"):
        if files := meshes.get(name := link.attrib["name"]):
            link[:] = [_visual(each, is_turned=name == "finger2") for each in files]
    return ElementTree.tostring(root, encoding="unicode")


def _visual(file: MeshFile, is_turned: bool) -> Element:
    visual = Element("visual")
    SubElement(visual, "origin", xyz="0 0 0", rpy=f"0 0 {math.pi * is_turned}")
    SubElement(SubElement(visual, "geometry"), "mesh", filename=f"file://{file.path}")
    if file.rgba:
        SubElement(SubElement(visual, "material", name=file.path.stem), "color", rgba=file.rgba)
    return visual
