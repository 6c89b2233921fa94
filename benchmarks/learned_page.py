"""Fills the tables of docs/results/learned-teachers.md from the raw results, with its curves."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.pages import DOCS, fill
from policy_core.intervals import describe_rate
from sim_training.runs.teachers import recent_success
from sim_training.studies.report.claims import PAPER_LOOKS, PAPER_RETURNS
from sim_training.studies.report.pages import table
from sim_training.studies.report.rows import bootstrap
from sim_training.tasks import TASKS

_RESULTS = Path(__file__).with_name("results") / "learned"
_COLOURS = 10  # Then matplotlib repeats them.


def _results(kind: str) -> dict[str, Any]:
    files = {name: _RESULTS / f"{name}-{kind}.json" for name in (*TASKS, "Stack-demos")}
    return {name: json.loads(file.read_text()) for name, file in files.items() if file.exists()}


def _curve(name: str) -> np.ndarray:
    return np.genfromtxt(_RESULTS / f"{name}-teacher.csv", delimiter=",", names=True)


def _success() -> str:
    rows = []
    for name, result in _results("stock").items():
        student, judged = result["training"], result["looks"]["train"]
        stages = (student["teacher"], student)
        rows.append(
            [
                name.replace("-demos", ", with 30 demonstrations"),
                describe_rate(judged["successes"], judged["episodes"]),
                f"{recent_success(list(_curve(name))):.0%}",
                " + ".join(f"{stage['steps']:,}" for stage in stages),
                " + ".join(f"{stage['core_seconds'] / 60:.0f}" for stage in stages),
            ]
        )
    heads = ["Student's success", "Teacher's last trials", "Steps", "Core-minutes"]
    return table(["Task", *heads], rows)


def _returns() -> str:
    results = {
        name: [result["looks"][look] for look in PAPER_LOOKS]
        for name, result in _results("looks").items()
    }
    rows = [
        [name, *(f"{r['return']:.0f} ({r['successes']}/{r['episodes']})" for r in looks)]
        for name, looks in results.items()
    ]
    means = (
        bootstrap([[task["returns"]] for task in look], 0).describe()
        for look in zip(*results.values(), strict=True)
    )
    rows.append([f"**{cell}**" for cell in (f"Mean of {len(results)}", *means)])
    rows.append(["*The paper's mean of 11*", *map(str, PAPER_RETURNS["cggt"])])
    return table(["Task", *PAPER_LOOKS], rows)


def _draw_curves() -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes = figure.subplots()
    for index, name in enumerate(_results("stock")):
        rows = _curve(name)
        trials = [recent_success(list(rows[: last + 1])) for last in range(len(rows))]
        axes.plot(rows["steps"] / 1000, trials, "-" if index < _COLOURS else "--", label=name)
    axes.set(xlabel="thousands of control steps", ylabel="success of the latest 40 trials")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(DOCS / "images" / "teachers.png", dpi=110)


if __name__ == "__main__":
    fill("results/learned-teachers.md", {"success": _success(), "returns": _returns()})
    _draw_curves()
