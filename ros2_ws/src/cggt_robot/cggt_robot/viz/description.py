"""The URDF of a cell."""

from __future__ import annotations

from pathlib import Path

import xacro
from scipy.spatial.transform import Rotation

from policy_core.io.cell import Cell

_XACRO = Path(__file__).parents[1] / "urdf/cell.urdf.xacro"


def robot_description(cell: Cell, xacro_file: Path = _XACRO) -> str:
    camera = cell.camera.pose
    mappings = {
        "robot": cell.robot,
        "table_height": str(cell.table_height),
        "camera_xyz": " ".join(map(str, camera.position)),
        "camera_rpy": " ".join(map(str, Rotation.from_matrix(camera.rotation).as_euler("xyz"))),
    }
    return xacro.process_file(str(xacro_file), mappings=mappings).toxml()
