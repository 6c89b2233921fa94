"""Fills the tables of docs/task-results.md from the raw results, and draws its picture."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.pages import DOCS, fill
from policy_core.intervals import describe_rate
from sim_training.looks import BENCHMARK
from sim_training.report.pages import table
from sim_training.simulator.env import TaskEnv
from sim_training.tasks import TASKS

_RESULTS = Path(__file__).with_name("results") / "tasks"
_PAPER_RETURNS = ("310", "263", "220", "203", "-")
_SIDE, _MARGIN, _HEADING = 126, 130, 20


def _read(name: str) -> Any:
    file = _RESULTS / f"{name}.json"
    return json.loads(file.read_text()) if file.exists() else None


def _rate(result: dict[str, Any]) -> str:
    return describe_rate(result["successes"], result["episodes"])


def _success() -> str:
    rows = []
    for name, teacher in _read("teachers")["tasks"].items():
        cells = ["no checkpoint", "-", "-", "-"]
        if report := _read(f"{name}-stock"):
            result, training = report["looks"]["train"], report["training"]
            cost = f"{training['steps']:,} steps, {training['seconds'] / 60:.0f} min"
            error = f"{np.mean(result['mean_errors_mm']):.0f}"
            cells = [_rate(result), result["mask_iou"], error, cost]
        rows.append([name, _rate(teacher), *cells])
    return table(
        ["Task", "Teacher", "Taught policy", "Mask IoU", "Concept error, mm", "Training"], rows
    )


def _returns() -> str:
    rows, means = [], []
    for name in TASKS:
        if report := _read(f"{name}-looks"):
            results = [report["looks"][look] for look in BENCHMARK]
            errors, returns = (
                np.ravel([r[key] for r in results]) for key in ("mean_errors_mm", "returns")
            )
            cells = (f"{r['return']:.0f} ({r['successes']}/{r['episodes']})" for r in results)
            rows.append([name, *cells, f"{np.corrcoef(errors, returns)[0, 1]:.2f}"])
            means.append([result["return"] for result in results])
    rows.append(
        [f"**Mean of these {len(means)}**", *(f"**{x:.0f}**" for x in np.mean(means, 0)), ""]
    )
    rows.append(["*Paper, mean of all 11*", *_PAPER_RETURNS, "-0.61"])
    return table(["Taught policy", *BENCHMARK, "Correlation"], rows)


def _draw_looks() -> None:
    sheet = Image.new(
        "RGB", (_MARGIN + _SIDE * len(BENCHMARK), _HEADING + _SIDE * len(TASKS)), "white"
    )
    pen = ImageDraw.Draw(sheet)
    for column, look in enumerate(BENCHMARK):
        pen.text((_MARGIN + _SIDE * column + 4, 3), look, "black", font_size=13)
    for row, name in enumerate(TASKS):
        env, top = TaskEnv(name), _HEADING + _SIDE * row
        pen.text((2, top + _SIDE // 2 - 8), name, "black", font_size=13)
        for column, look in enumerate(BENCHMARK):
            picture = Image.fromarray(env.reset(seed=row, options={"look": look})[0]["rgb"])
            sheet.paste(picture.resize((_SIDE - 2, _SIDE - 2)), (_MARGIN + _SIDE * column, top))
    sheet.save(DOCS / "images" / "looks.jpg", quality=88)


if __name__ == "__main__":
    fill("task-results.md", {"success": _success(), "returns": _returns()})
    _draw_looks()
