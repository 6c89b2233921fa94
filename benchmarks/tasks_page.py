"""Fills the tables of docs/results/tasks.md from the raw results, and draws its pictures."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.pages import DOCS, fill
from benchmarks.task_doubts import TASKS as _REAL
from policy_core import load_policy
from policy_core.intervals import describe_rate
from policy_core.io.cell_camera import aimed
from policy_core.io.checkpoint import FREE
from sim_training.envs.env import TaskEnv
from sim_training.evaluation.evaluator import env_for
from sim_training.randomisation import BENCHMARK, find_look
from sim_training.studies.report.claims import PAPER_RETURNS
from sim_training.studies.report.pages import table
from sim_training.studies.report.rows import bootstrap
from sim_training.tasks import TASKS

_RESULTS = Path(__file__).with_name("results") / "tasks"
_IN_STOCK = ("train", "clutter")
_ROOMS = {
    "robosuite": "robosuite's room",
    "wall": "A wall 40 cm behind the base",
    "no_background": "No background",
    "half_table": "Half of the table's depth",
}
_DOUBTS = {
    "doubted_in_time": "Made to fail, and doubted within 3 s",
    "doubted": "Or at all",
    "own_doubted": "Failed by itself, and doubted",
    "false_doubts": "Would have succeeded, but doubted",
    "falsely_done": "Done, but not solved",
}
_SHAPES = {"robosuite": "robosuite's shapes", "printed": "Printed parts"}
_MASKED = np.array([255, 60, 200], np.uint8)
_SIDE, _MARGIN, _HEADING = 126, 130, 20


def _read(name: str) -> Any:
    return json.loads((_RESULTS / f"{name}.json").read_text())


def _rate(result: dict[str, Any]) -> str:
    return describe_rate(result["successes"], result["episodes"])


def _core_minutes(training: dict[str, Any]) -> float:
    """A run that kept no count is charged for two busy cores."""
    return training.get("core_seconds", 2 * training["seconds"]) / 60


def _training() -> str:
    rows = []
    for name in TASKS:
        chain = [_read(f"{name}-stock")["training"]]
        while chain[-1].get("started_from"):
            chain.append(chain[-1]["started_from"])
        minutes = [_core_minutes(run) for run in chain]
        rows.append([name, f"{chain[0]['steps']:,}", round(minutes[0]), round(sum(minutes))])
    return table(["Task", "Steps", "Core-minutes", "With its parents"], rows)


def _success() -> str:
    rows, stock = [], {name: _read(f"{name}-stock")["looks"] for name in TASKS}
    for name, teacher in _read("teachers")["tasks"].items():
        both = [stock[name][look] for look in _IN_STOCK]
        returns = (f"{result['return']:.0f}" for result in both)
        rows.append([name, _rate(teacher), *map(_rate, both), *returns, both[1]["mask_iou"]])
    means = [
        bootstrap([[looks[look]["returns"]] for looks in stock.values()], 0) for look in _IN_STOCK
    ]
    rows.append(["**Mean**", "", "", "", *(f"**{mean.describe()}**" for mean in means), ""])
    returns = (f"Return in {look}" for look in _IN_STOCK)
    return table(["Task", "Teacher", *_IN_STOCK, *returns, "Mask IoU in clutter"], rows)


def _flat() -> str:
    names = [name for name in _REAL if name.startswith("Nut")]
    rows = [[name, _rate(_read(f"{name}-flat")["looks"]["flat"])] for name in names]
    return table(["Task", "Success"], rows)


def _free() -> str:
    rows = []
    for name in (task + FREE for task in _REAL):
        stock = _read(f"{name}-stock")
        result, minutes = stock["looks"]["deploy"], round(_core_minutes(stock["training"]))
        rows.append([f"`{name}`", _read(f"{name}-franky")["successes"], _rate(result), minutes])
    return table(["Checkpoint", "Through franky", "In stock robosuite", "Core-minutes"], rows)


def _by_checkpoint(name: str, columns: dict[str, str]) -> str:
    rates = {task: each for task, each in _read(name).items() if isinstance(each, dict)}
    rows = [[task, *(each[key] for key in columns)] for task, each in rates.items()]
    return table(["Task", *columns.values()], rows)


def _returns() -> str:
    rows, by_task, correlations = [], [], []
    for name in TASKS:
        looks = _read(f"{name}-looks")["looks"]
        results = [looks[look] for look in BENCHMARK]
        errors, returns = (
            np.ravel([r[key] for r in results]) for key in ("mean_errors_mm", "returns")
        )
        correlations.append(np.corrcoef(errors, returns)[0, 1])
        cells = (f"{r['return']:.0f} ({r['successes']}/{r['episodes']})" for r in results)
        rows.append([name, *cells, f"{correlations[-1]:.2f}"])
        by_task.append([result["returns"] for result in results])
    overall = (
        bootstrap([[each] for each in look], 0).describe() for look in zip(*by_task, strict=True)
    )
    rows.append([f"**{cell}**" for cell in ("Mean", *overall, f"{np.mean(correlations):.2f}")])
    rows.append(["*The paper's mean*", *map(str, PAPER_RETURNS["cggt"]), "-", "-0.61"])
    return table(["Taught policy", *BENCHMARK, "Correlation"], rows)


def _through_ros() -> str:
    rows: list[list[object]] = []
    for name in ("Stack", "NutAssemblyRound", "NutAssemblySquare", "PickPlaceCan"):
        report = _read(f"{name}-demo")
        causes = Counter(r["reason"] or r["code"] for r in report["results"] if not r["success"])
        unfinished = causes.pop("time_limit", 0)
        held = ", ".join(f"{count} `{cause}`" for cause, count in causes.most_common()) or 0
        rows.append([name, _rate(report), unfinished, held])
    return table(["Taught policy", "Success", "Out of time", "Held, by cause"], rows)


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


def _draw_tracking() -> None:
    policy, columns = load_policy("NutAssemblySquare" + FREE), list[np.ndarray]()
    env: Any = env_for(policy.spec)
    for eye, steps in (((0.7, 0.4, 1.3), 10), ((0.2, 0.75, 1.2), 80), ((0.55, 0.45, 1.5), 120)):
        env.rig.cameras = [aimed(eye, (0, 0.1, 0.88))]
        env.begin(0, replace(find_look("deploy"), paint="stock"))
        policy.reset()
        for _ in range(steps):
            out = policy.answer(frame := env.frame())
            env.advance(out.action)
        pairs = ((frame.rgb, out.camera_mask), (out.frame.rgb, out.mask))
        seen, above = (np.where(mask[..., None] > 0.5, _MASKED, rgb) for rgb, mask in pairs)
        enlarged = Image.fromarray(above).resize((seen.shape[1],) * 2, Image.Resampling.NEAREST)
        columns.append(
            np.pad(np.vstack([seen, np.asarray(enlarged)]), ((0,), (2,), (0,)), constant_values=255)
        )
    Image.fromarray(np.hstack(columns)).quantize(128).save(DOCS / "images" / "tracking.png")


if __name__ == "__main__":
    tables: dict[str, Callable[[], str]] = {
        "success": _success,
        "flat": _flat,
        "returns": _returns,
        "doubts": partial(_by_checkpoint, "doubts", _DOUBTS),
        "free-doubts": partial(_by_checkpoint, "free-doubts", _DOUBTS),
        "free": _free,
        "rooms": partial(_by_checkpoint, "free-rooms", _ROOMS),
        "printed": partial(_by_checkpoint, "printed-parts", _SHAPES),
        "ros": _through_ros,
        "training": _training,
    }
    fill("results/tasks.md", {name: make() for name, make in tables.items()})
    _draw_looks()
    _draw_tracking()
