"""A variant's learning curves and returns, as pictures."""

from __future__ import annotations

import io

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from sim_training.studies.report.rows import Row
from sim_training.studies.sweeps.job import Result

_POINTS = 16
_COLOURS = [colormaps["tab20"](index) for index in (*range(0, 20, 2), *range(1, 20, 2))]


def _png(figure: Figure) -> bytes:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside right upper", frameon=False)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110)
    return file.getvalue()


def _smoothed(result: Result) -> np.ndarray:
    """Steps, success and reward, as the means of equal stretches of the run."""
    curve = np.array(result.curve)
    parts = np.array_split(curve, min(_POINTS, len(curve)))
    return np.array([part.mean(0) for part in parts])


def learning_curves(rows: list[Row]) -> bytes:
    tasks = sorted({task for row in rows for task in row.tasks})
    figure = Figure(figsize=(10, 1 + 2.6 * len(tasks)), layout="constrained")
    for task, panels in zip(tasks, figure.subplots(len(tasks), 2, squeeze=False), strict=True):
        for index, row in enumerate(rows):
            colour, curve = _COLOURS[index % len(_COLOURS)], None
            if task in row.tasks:
                curve = row.of_task(task).estimate(lambda result: _smoothed(result)[None])
            for column, axes in enumerate(panels, 1):
                if curve is None:
                    axes.plot([], [], color=colour, label=row.method)
                    continue
                steps, (low, high) = curve.mean[:, 0], curve.interval[..., column]
                axes.plot(steps, curve.mean[:, column], color=colour, label=row.method)
                axes.fill_between(steps, low, high, color=colour, alpha=0.15, lw=0)
        for axes, what in zip(panels, ("success", "reward a step"), strict=True):
            axes.set(title=task, xlabel="control steps", ylabel=what)
            axes.set_ylim(bottom=0)
    return _png(figure)


def returns_by_look(rows: list[Row]) -> bytes:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    axes, looks, width = figure.subplots(), rows[0].evaluation.looks, 0.84 / len(rows)
    for index, row in enumerate(rows):
        estimates = [row.returns([look]) for look in looks]
        places = np.arange(len(looks)) + (index - (len(rows) - 1) / 2) * width
        colour = _COLOURS[index % len(_COLOURS)]
        axes.bar(places, [each.mean for each in estimates], width, color=colour, label=row.method)
        low, high = np.transpose([each.interval for each in estimates])
        axes.vlines(places, low, high, "black", lw=1)
    axes.set(xticks=range(len(looks)), xticklabels=looks, ylabel="return")
    return _png(figure)
