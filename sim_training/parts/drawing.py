"""Draws a layout from above, and each of its parts, with their dimensions."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon, Rectangle
from numpy.typing import ArrayLike

from sim_training.parts.layout import Layout, Part
from sim_training.parts.solids import BASE_THICKNESS, SCREW_HOLE, bounds

_A4 = (11.69, 8.27)  # Inches, on its side.
_BASE_RADIUS = 100
_STEP = 45  # Millimetres between two dimension lines of the plan.
_ROOM_FOR_TEXT = 150
_AREA_COLOUR, _WORKSPACE_COLOUR = "tab:blue", "0.45"


def draw(layout: Layout) -> Figure:
    figure = Figure(_A4, layout="constrained")
    figure.suptitle(f"{layout.task}: millimetres from the axis of the robot's base. Not to scale")
    grid = figure.add_gridspec(len(layout.parts), 2, width_ratios=(2.4, 1))
    _plan(figure.add_subplot(grid[:, 0]), layout)
    for row, part in enumerate(layout.parts):
        _part(figure.add_subplot(grid[row, 1]), part)
    for axes in figure.axes:
        axes.set(aspect="equal", xticks=[], yticks=[], frame_on=False)
        axes.autoscale_view()
    return figure


def _plan(axes: Axes, layout: Layout) -> None:
    (low, high), (x, y, z) = layout.workspace, layout.camera
    axes.set_title(
        "x is ahead of the robot, and y to its left. Places are of each part's middle", fontsize=10
    )
    axes.add_patch(Circle((0, 0), _BASE_RADIUS, color="0.85"))
    axes.text(0, 12, "base", ha="center")
    axes.plot((0, x), (0, 0), "k-.", linewidth=0.4)
    _box(axes, layout.workspace[:, :2], edgecolor=_WORKSPACE_COLOUR, fill=False, linestyle="--")
    words = f"keep clear: x {_range(low[0], high[0])}, y {_range(low[1], high[1])}"
    axes.text(low[0], high[1] + 8, f"{words}, {high[2]:.0f} high", color=_WORKSPACE_COLOUR, size=8)
    axes.plot(x, y, "k<", markersize=9)
    axes.text(x, y + 18, f"fixed camera\nx {x:.0f}, y {y:.0f}\n{z:.0f} high", ha="center", size=8)
    areas: dict[tuple[float, ...], list[Part]] = {}
    for part in layout.parts:
        areas.setdefault(tuple(part.area.flat), []).append(part)
    for number, parts in enumerate(areas.values(), 1):
        _standing(axes, parts)
        middle, line = parts[0].area.mean(0), low[1] - number * _STEP
        _dimension(axes, (0, 0), middle, 0, line)
        if abs(middle[1]) >= 1:
            _dimension(axes, (0, 0), middle, 1, -_BASE_RADIUS - number * _STEP)


def _standing(axes: Axes, parts: list[Part]) -> None:
    """Those that share an area."""
    (low, high), middle = parts[0].area, parts[0].area.mean(0)
    names, reach = ", ".join(each.name for each in parts), parts[0].size[1] / 2
    if parts[0].is_fixed:
        _outline(axes, parts[0], middle)
        text = f"{names}, fixed"
    else:
        _box(axes, parts[0].area, color=_AREA_COLOUR, alpha=0.35)
        ranges = (f"{name} {_range(*ends)}" for name, *ends in zip("xy", low, high, strict=True))
        text, reach = "\n".join([names, *ranges]), 0
    is_roomy = (high - low).min() > _ROOM_FOR_TEXT
    at = middle[1] + _STEP / 4 if is_roomy else high[1] + reach + 6
    axes.text(middle[0], at, text, ha="center", size=8)


def _part(axes: Axes, part: Part) -> None:
    (low, high), gap = bounds(part.solid), 0.12 * part.size.max()
    title = f"{part.name}.stl" if part.is_printable else f"{part.name}, too large to print"
    title += f", {high[2]:.0f} high"
    if part.is_printable and part.is_fixed:
        title += f"\nIts base is {BASE_THICKNESS:g} thick, with holes of {SCREW_HOLE:g}"
    axes.set_title(title, fontsize=10)
    _outline(axes, part, np.zeros(2))
    _dimension(axes, low, (high[0], low[1]), 0, low[1] - gap)
    _dimension(axes, low, (low[0], high[1]), 1, low[0] - gap)
    # A nut's hole and a peg's post are what must fit each other.
    inner = min(part.solid.slice(high[2] / 2).to_polygons(), key=lambda each: np.ptp(each[:, 0]))
    if np.ptp(inner[:, 0]) < part.size[0] - 1:
        _dimension(axes, (inner[:, 0].min(), 0), (inner[:, 0].max(), 0), 0, high[1] + gap)


def _outline(axes: Axes, part: Part, at: np.ndarray) -> None:
    for share in (0.005, 0.5):
        for ring in part.solid.slice(share * part.size[2]).to_polygons():
            axes.add_patch(Polygon(ring + at, fill=False, linewidth=0.8))


def _box(axes: Axes, corners: np.ndarray, **style: Any) -> None:
    width, height = np.ptp(corners, axis=0)
    axes.add_patch(Rectangle(tuple(corners[0]), width, height, **style))


def _dimension(axes: Axes, start: ArrayLike, end: ArrayLike, along: int, line: float) -> None:
    """Between two points, along x or y. The line is drawn at this value of the other."""
    points = np.array([np.asarray(start)[:2], np.asarray(end)[:2]], float)
    ends = points.copy()
    ends[:, 1 - along] = line
    for point, foot in zip(points, ends, strict=True):
        axes.plot(*np.transpose([point, foot]), color="0.6", linewidth=0.4)
    arrows = {"arrowstyle": "<->", "linewidth": 0.6, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", tuple(ends[0]), tuple(ends[1]), arrowprops=arrows)
    label, box = f"{round(np.ptp(ends[:, along]), 1):g}", {"color": "white", "pad": 1}
    x, y = ends.mean(0)
    axes.text(x, y, label, ha="center", va="center", rotation=90 * along, size=8, bbox=box)


def _range(low: float, high: float) -> str:
    return f"{low + 0:.0f} to {high + 0:.0f}"
