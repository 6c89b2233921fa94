"""What RViz shows beside the concepts: the grasp, the camera's frustum and the mode."""

from __future__ import annotations

import textwrap

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from cggt_robot import messages, outlines
from policy_core.io.cell import Cell

_ABOVE_THE_ARM = np.array([0.35, 0, 0.9])


def cell_markers(cell: Cell, low: np.ndarray, high: np.ndarray) -> MarkerArray:
    """The box that targets stay in, and the frustum."""
    frustum = messages.line_marker("camera", outlines.frustum(cell.camera), outlines.CAMERA_COLOUR)
    return MarkerArray(markers=[*messages.box_marker(low, high).markers, frustum])


def grasp_markers(concepts: dict[str, np.ndarray]) -> MarkerArray:
    marker = messages.line_marker("grasp", outlines.grasp(concepts), outlines.GRASP_COLOUR)
    marker.action, marker.lifetime = Marker.ADD if marker.points else Marker.DELETE, Duration(sec=1)
    return MarkerArray(markers=[marker])


def mode_markers(mode: str, text: str) -> MarkerArray:
    """It goes with a dead arm node. RViz takes the width of a space from the scale's x."""
    red, green, blue = (min(1.0, each / 128) for each in outlines.MODE_COLOURS[mode])
    marker = Marker(
        header=messages.header(0),
        ns="mode",
        type=Marker.TEXT_VIEW_FACING,
        text=textwrap.fill(text, 45),
        scale=Vector3(x=0.015, z=0.045),
        color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
        lifetime=Duration(sec=2),
    )
    marker.pose.position = messages.point(_ABOVE_THE_ARM)
    return MarkerArray(markers=[marker])
