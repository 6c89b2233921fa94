"""What RViz shows: the concepts, Pick's plan, the workspace, the camera and the mode."""

from __future__ import annotations

import itertools
import textwrap

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from cggt_robot import messages
from cggt_robot.status.records import ArmStatus
from cggt_robot.viz import outlines, plan_lines
from policy_core.io.cell import Cell

_ABOVE_THE_ARM = np.array([0.35, 0, 0.9])


def cell_markers(cell: Cell, low: np.ndarray, high: np.ndarray) -> MarkerArray:
    """The box that targets stay in, and the frustum."""
    frustum = _line_marker("camera", outlines.frustum(cell.camera), outlines.CAMERA_COLOUR)
    box = _line_marker("workspace", outlines.box(low, high), outlines.WORKSPACE_COLOUR)
    return MarkerArray(markers=[box, frustum])


def plan_markers(lines: dict[str, np.ndarray]) -> MarkerArray:
    """Of `plan_lines`. They go with a dead policy node."""
    markers = [_line_marker(name, each, plan_lines.COLOURS[name]) for name, each in lines.items()]
    for marker in markers:
        marker.action = Marker.ADD if marker.points else Marker.DELETE
        marker.lifetime = Duration(sec=2)
    return MarkerArray(markers=markers)


def mode_markers(arm: ArmStatus) -> MarkerArray:
    """It goes with a dead arm node. RViz takes the width of a space from the scale's x."""
    red, green, blue = (min(1.0, each / 128) for each in outlines.MODE_COLOURS[arm.mode])
    marker = Marker(
        header=messages.header(0),
        ns="mode",
        type=Marker.TEXT_VIEW_FACING,
        text=textwrap.fill(arm.message, 45),
        scale=Vector3(x=0.015, z=0.045),
        color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
        lifetime=Duration(sec=2),
    )
    marker.pose.position = messages.point(_ABOVE_THE_ARM)
    return MarkerArray(markers=[marker])


def concept_markers(concepts: dict[str, np.ndarray], stamp_ns: int) -> MarkerArray:
    """A sphere for each concept, whose namespace is the concept's name."""
    markers = []
    for (name, position), colour in zip(
        concepts.items(), itertools.cycle(outlines.CONCEPT_COLOURS)
    ):
        marker = Marker(
            header=messages.header(stamp_ns),
            ns=name,
            type=Marker.SPHERE,
            scale=Vector3(x=0.02, y=0.02, z=0.02),
            lifetime=Duration(sec=1),
        )
        marker.pose.position = messages.point(position)
        marker.color = _colour(colour)
        markers.append(marker)
    return MarkerArray(markers=markers)


def to_concepts(message: MarkerArray) -> dict[str, np.ndarray]:
    return {marker.ns: messages.xyz(marker.pose.position) for marker in message.markers}


def _line_marker(name: str, lines: np.ndarray, colour: tuple[int, int, int]) -> Marker:
    marker = Marker(
        header=messages.header(0), ns=name, type=Marker.LINE_LIST, scale=Vector3(x=0.003)
    )
    marker.points, marker.color = (
        [messages.point(end) for end in lines.reshape(-1, 3)],
        _colour(colour),
    )
    return marker


def _colour(colour: tuple[int, int, int]) -> ColorRGBA:
    return ColorRGBA(r=colour[0] / 255, g=colour[1] / 255, b=colour[2] / 255, a=1.0)
